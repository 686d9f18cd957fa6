"""What PayOnce says to people: kept as a code and values, and put into words when it is read.

Declare a sentence at the top of the module that says it, and call it with its values:

    _DISPUTED = Sentence("dispute.opened", "%(amount)s is disputed at %(provider)s.")
    said = _DISPUTED(amount=money(5000, "XOF"), provider=account("paystack"))

`said` is a `str` in plain English, for the API, commands and logs. A `SentenceField` stores it with
its code and values, and `in_words(said)` writes it in the reader's language and time zone.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from babel.dates import format_date
from django.utils import timezone
from django.utils.translation import get_language, pgettext

from payments.money import format_amount

Json = dict[str, Any]
Value = str | int | datetime | Json

_DECLARED: dict[str, "Sentence"] = {}
# How a stored sentence begins. Any other text in its column is just text.
_STORED = '{"sentence": '


class Said(str):
    """A sentence with its values. An f-string keeps only its English, so nest it as a value."""

    parts: Json


@dataclass(frozen=True)
class Sentence:
    """The code and the names of the values are stored data. The words can change at any time."""

    code: str
    english: str
    # What the API and commands say, where a developer needs other words than staff do.
    plain: str = ""

    def __post_init__(self) -> None:
        if _DECLARED.setdefault(self.code, self) != self:
            raise ValueError(f"Two sentences have the code {self.code}.")

    def __call__(self, /, **values: Value) -> Said:
        stored = {name: to_json(value) for name, value in values.items()}
        # A slip in a message must not roll back the money that it tells of.
        words = defaultdict(lambda: "?", {name: _plain(value) for name, value in stored.items()})
        english = (self.plain or self.english) % words
        return _said({"sentence": self.code, "values": stored, "english": english})


_QUOTED = Sentence("quoted", "“%(text)s”", plain="%(text)s")
_JOINED = Sentence("joined", "%(parts)s")


# Values, besides text, whole numbers, times and other sentences.


def money(amount: int, currency: str) -> Json:
    return {"amount": amount, "currency": currency}


def account(name: str) -> Json:
    """Staff read its provider's title, with its name if it is not the default one."""
    return {"account": name}


def bilingual(en: str, fr: str, plain: str = "") -> Json:
    """An adapter's words, which are in no catalogue. Commands read `plain`, or else the English."""
    return {"en": en, "fr": fr, "english": plain or en}


def quoted(text: str) -> Said:
    """Somebody else's words, which stay in their language. A sentence of ours is left as it is."""
    return text if isinstance(text, Said) else _QUOTED(text=text)


def joined(parts: Iterable[Value], by: str = " ") -> Said:
    return _JOINED(parts={"each": [to_json(part) for part in parts], "by": by})


def label(family: str, code: str) -> Said:
    """A code, which staff read as the sentence `family.code`. One that has none is quoted."""
    if (name := f"{family}.{code}") not in _DECLARED:
        return quoted(str(code))
    return _said({"sentence": name, "values": {}, "english": str(code)})


# Reading


def in_words(text: str) -> str:
    """In the active language and time zone. Text that is no sentence comes back as it is."""
    return _for_staff(text.parts) if isinstance(text, Said) else text


def day_in_words(day: date) -> str:
    """Not by Django, whose French writes June and July as “Jui” and “Jul”."""
    return format_date(day, "d\xa0MMM\xa0y", locale=get_language() or "en")


def hour_in_words(local: datetime, form: str = "%H:%M:%S") -> str:
    # Some zones have no letters, only an offset such as +01.
    zone = f"{local:%Z}" if f"{local:%Z}".isalpha() else f"UTC{local:%Z}"
    return f"{local:{form}}\xa0{zone}"


def moment_in_words(local: datetime) -> str:
    """A narrow column may break it only between the day and the hour."""
    return f"{day_in_words(local)}, {hour_in_words(local)}"


def _for_staff(value: Any) -> str:
    match value:
        case {"sentence": code, "english": english}:
            # Another release may have stored a code, or values, that this one does not know.
            with suppress(LookupError, TypeError, ValueError, ArithmeticError, AttributeError):
                words = {name: _for_staff(each) for name, each in value["values"].items()}
                return pgettext(code, _DECLARED[code].english) % words
            return str(english)
        case {"amount": amount, "currency": currency}:
            return format_amount(amount, currency, get_language() or "en")
        case {"en": en, "fr": fr}:
            return str(fr if (get_language() or "").startswith("fr") else en)
        case {"account": name}:
            return _title(name)
        case {"time": time}:
            return moment_in_words(timezone.localtime(datetime.fromisoformat(time)))
        case {"each": parts, "by": by}:
            return str(by).join(map(_for_staff, parts))
        case str() | int():
            return str(value)
    raise TypeError(f"{value!r} is not a sentence's value.")


def _plain(value: Any) -> str:
    match value:
        case {"english": text} | {"account": text}:
            return str(text)
        case {"amount": amount, "currency": currency}:
            return format_amount(amount, currency, "en")
        case {"time": time}:
            return f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M} UTC"
        case {"each": parts, "by": by}:
            return str(by).join(map(_plain, parts))
    return str(value)


def _title(name: str) -> str:
    # Imported here, so that the adapters can declare sentences too.
    from payments.providers.registry import title_of

    return title_of(name)


# Storing


def to_json(value: Value) -> Any:
    if isinstance(value, datetime):
        return {"time": value.astimezone(UTC).isoformat()}
    return value.parts if isinstance(value, Said) else value


def from_json(value: str | Json) -> str:
    return value if isinstance(value, str) else _said(value)


def to_column(text: str) -> str:
    if not isinstance(text, Said) and not text.startswith(_STORED):
        return text
    # What a person typed must not pass for a sentence of ours.
    parts = text.parts if isinstance(text, Said) else {"sentence": "", "english": text}
    # The code goes first again, since PostgreSQL sorts the keys of what it has held as JSON.
    return json.dumps({"sentence": parts["sentence"], **parts}, ensure_ascii=False)


def from_column(text: str) -> str:
    if text.startswith(_STORED):
        with suppress(ValueError, KeyError):
            return _said(json.loads(text))
    return text


def _said(parts: Json) -> Said:
    said = Said(parts["english"])
    said.parts = parts
    return said
