"""Reading a provider's JSON strictly: what is missing or misshapen is never guessed."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal
from typing import Any, TypeVar

from payments.money import DIGITS
from payments.providers.facts import Fee
from payments.providers.interface import Unavailable

T = TypeVar("T")

MAX_TEXT = 200
_MARKER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Unreadable(Unavailable):
    """A reply is not what the provider documents."""


class Document:
    """A JSON object. Required fields raise `Unreadable`; the others come back empty."""

    def __init__(self, fields: object) -> None:
        if not isinstance(fields, dict):
            raise Unreadable("The provider sent something other than a JSON object")
        self.fields: dict[str, Any] = fields

    @classmethod
    def parse(cls, text: bytes | str) -> "Document":
        try:
            return cls(json.loads(text, parse_float=Decimal))
        except (ValueError, ArithmeticError, RecursionError):
            raise Unreadable("The provider sent something other than JSON") from None

    def get(self, name: str) -> Any:
        return self.fields.get(name)

    def label(self, name: str) -> str:
        """A short printable string or an integer, as text that is safe to store; else ""."""
        value = self.get(name)
        text = str(value) if type(value) in (str, int) else ""
        return text if len(text) <= MAX_TEXT and text.isprintable() else ""

    def required(self, name: str) -> str:
        if text := self.label(name):
            return text
        raise _lacks(name)

    def prose(self, name: str) -> str:
        """Words for a person, cut to one short line."""
        value = self.get(name)
        text = value[:MAX_TEXT] if isinstance(value, str) else ""
        return "".join(letter if letter.isprintable() else " " for letter in text).strip()

    def url(self, name: str) -> str:
        value = self.get(name)
        if isinstance(value, str) and re.fullmatch(r"https?://[!-~]+", value):
            return value
        raise _lacks(name)

    def marker(self, name: str) -> str:
        return as_marker(self.label(name))

    def currency(self) -> str:
        code = self.label("currency").upper()
        if re.fullmatch("[A-Z]{3}", code):
            return code
        raise _lacks("currency")

    def number(self, name: str) -> Decimal:
        """A sum that is not negative, whether it came as a number or as a string."""
        value = self.get(name)
        if re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", str(value)):
            return Decimal(value)
        raise _lacks(name)

    def signed_number(self, name: str) -> Decimal:
        value = self.get(name)
        if re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]+)?", str(value)):
            return Decimal(value)
        raise _lacks(name)

    def optional_number(self, name: str) -> Decimal | None:
        return None if self.get(name) in (None, "") else self.number(name)

    def flag(self, name: str) -> bool | None:
        value = self.get(name)
        return value if isinstance(value, bool) else None

    def time(self, name: str) -> datetime | None:
        value = self.get(name)
        try:
            if isinstance(value, int):
                return datetime.fromtimestamp(value, UTC)
            moment = datetime.fromisoformat(value)
        except (TypeError, ValueError, OverflowError, OSError):
            return None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    def required_time(self, name: str) -> datetime:
        if moment := self.time(name):
            return moment
        raise _lacks(name)

    def child(self, name: str) -> "Document":
        """A nested object; an empty one where providers put null, "", 0 or an id."""
        value = self.get(name)
        return Document(value if isinstance(value, dict) else {})

    def id_of(self, name: str) -> str:
        """The id in a field that holds either an object or just its id."""
        return self.label(name) or self.child(name).label("id")

    def rows(self, name: str) -> list["Document"]:
        value = self.get(name)
        if not isinstance(value, list):
            raise _lacks(name)
        return [Document(row) for row in value]


def as_marker(text: str) -> str:
    """The text if it has the form of our markers, else ""."""
    return text if _MARKER.fullmatch(text) else ""


def _lacks(name: str) -> Unreadable:
    return Unreadable(f"The provider's reply has no readable `{name}`")


def minor_units(major: Decimal, currency: str) -> int:
    """Rounded down, so that a fraction short of the price is never taken for the price."""
    return int(major.scaleb(DIGITS.get(currency, 2)).to_integral_value(ROUND_DOWN))


def fee_of(major: Decimal | None, currency: str) -> Fee | None:
    """Providers work fees out to fractions of the smallest coin, such as 26.875."""
    if major is None:
        return None
    amount = int(major.scaleb(DIGITS.get(currency, 2)).to_integral_value(ROUND_HALF_UP))
    return Fee(max(amount, 0), currency)


def read_each(rows: Iterable[Document], read: Callable[[Document], T | None]) -> Iterator[T]:
    """Each row's fact. An unreadable row fails the list, but only after the others are out."""
    failure = None
    for row in rows:
        try:
            fact = read(row)
        except Unreadable as error:
            failure = Unreadable(f"{error} (row {row.label('id') or 'without an id'})")
        else:
            if fact is not None:
                yield fact
    if failure:
        raise failure
