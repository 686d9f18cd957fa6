"""Input fields that take values as people write them, or say why they cannot."""

import json
import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.fields import empty

from payments.countries import COUNTRIES
from payments.money import MAX_AMOUNT
from payments.phones import dialable
from payments.providers.registry import account_names
from payments.services.base.references import RESERVED_PREFIX

# A browser runs or reads these itself, and would do so from the payment page.
_BROWSER_SCHEMES = (
    *("javascript", "vbscript", "data", "blob", "file", "filesystem"),
    *("about", "view-source", "jar", "content", "chrome"),
)


class Input(serializers.Serializer[Any]):
    """Refuses unknown fields: a misspelt `amount` must not become a full refund."""

    def run_validation(self, data: Any = empty) -> Any:
        """Only the fields that matter are run. DRF raises and catches for each absent one."""
        if not isinstance(data, Mapping):
            self.validate_empty_values(data)
            raise ValidationError({"non_field_errors": ["It must be a JSON object."]})
        if unknown := [name for name in data if name not in self._known]:
            raise ValidationError({name[:100]: [self._unknown(name)] for name in unknown[:20]})
        values, faults = {}, {}
        for name, field in self._known.items():
            # Null stands for absent only where the field says that this is harmless.
            absent = name not in data or (data[name] is None and field.allow_null)
            if not absent or field.required or field.default is not empty:
                try:
                    values[name] = field.run_validation(empty if absent else data[name])
                except ValidationError as error:
                    faults[name] = error.detail
        if faults:
            raise ValidationError(faults)
        return values

    @cached_property
    def _known(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        return dict(self.fields)

    def _unknown(self, name: str) -> str:
        close = get_close_matches(name[:100].lower(), list(self.fields), 1)
        return "There is no such field." + (f" Did you mean `{close[0]}`?" if close else "")


class WholeNumber(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if isinstance(data, bool) or not isinstance(data, int | Decimal):
            raise ValidationError("It must be a JSON number, without quotes.")
        # Before int(), which would spell out 1e999999.
        self.run_validators(data)
        if data != int(data):
            raise ValidationError(self.error_messages["invalid"])
        return int(data)


class Amount(WholeNumber):
    def __init__(self, **options: Any) -> None:
        whole = "It must be a whole number of minor units: 19.99 EUR is 1999, 500 XOF is 500."
        messages = {"invalid": whole, "min_value": f"It must be above zero. {whole}"}
        super().__init__(min_value=1, max_value=MAX_AMOUNT, error_messages=messages, **options)


class Flag(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            raise ValidationError("It must be true or false, without quotes.")
        return data


class Text(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        # An accent typed on a Mac and one typed elsewhere must name the same order.
        return unicodedata.normalize("NFC", super().to_internal_value(data))


class Name(Text):
    """An id or a reference."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=255, **options)

    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data)
        if hidden := [c for c in name if unicodedata.category(c) in ("Cc", "Cf")]:
            raise ValidationError(f"It holds an invisible character, U+{ord(hidden[0]):04X}.")
        return name


class NewReference(Name):
    def to_internal_value(self, data: Any) -> str:
        reference = super().to_internal_value(data)
        if reference.lower().startswith(RESERVED_PREFIX):
            raise ValidationError(f"References that start with `{RESERVED_PREFIX}` are ours.")
        return reference


class OneOf(serializers.ChoiceField):
    """A choice, in any case."""

    def to_internal_value(self, data: Any) -> Any:
        for choice in self.choices:
            if isinstance(data, str) and data.strip().lower() == choice.lower():
                return choice
        raise ValidationError(f"It must be one of {', '.join(self.choices)}.")


class AccountName(OneOf):
    def __init__(self, **options: Any) -> None:
        super().__init__(account_names(), **options)


class Country(Text):
    def to_internal_value(self, data: Any) -> str:
        code = super().to_internal_value(data).upper()
        if code not in COUNTRIES:
            raise ValidationError("It must be a two-letter ISO 3166 code, such as SN or CI.")
        return code


class ContactPhone(Text):
    """Never refused: a number that nobody can dial is no reason to lose an order."""

    def to_internal_value(self, data: Any) -> str:
        typed = super().to_internal_value(data)
        return dialable(typed) or typed


class ReturnAddress(serializers.CharField):
    """A web page, or a link that opens an app."""

    def to_internal_value(self, data: Any) -> str:
        address = super().to_internal_value(data)
        try:
            parts = urlsplit(address)
        except ValueError as error:
            raise ValidationError(f"It is not a URL: {error}.") from error
        if parts.scheme in ("http", "https"):
            is_whole = bool(parts.hostname)
        else:
            # The slash tells an app's scheme from a host with a port, as in localhost:8000/paid.
            is_whole = bool(parts.scheme) and address.partition(":")[2].startswith("/")
        if not is_whole or parts.scheme in _BROWSER_SCHEMES or not address.isprintable():
            raise ValidationError(
                "It must be a whole URL that starts with https://, with http:// "
                "or with your app's scheme, as in exampleshop://orders/paid."
            )
        return address


class Moment(serializers.DateTimeField):
    def to_internal_value(self, value: Any) -> datetime:
        try:
            moment = datetime.fromisoformat(value.strip().upper())
            if moment.tzinfo and moment.year < 9999:
                return moment.astimezone(UTC)
        except (AttributeError, ValueError, OverflowError):
            pass
        raise ValidationError("It must be a time with its zone, such as 2027-01-31T18:00:00Z.")


@extend_schema_field(
    {"anyOf": [{"type": "string", "format": "date"}, {"type": "string", "format": "date-time"}]}
)
class DayOrMoment(Moment):
    def to_internal_value(self, value: Any) -> Any:
        # A "+" that was not percent-encoded arrives as a space.
        text = re.sub(r"(:[0-9.]+) ([0-9]{2}(:?[0-9]{2})?)$", r"\1+\2", value.strip())
        try:
            is_day = re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text)
            return date.fromisoformat(text) if is_day else super().to_internal_value(text)
        except (ValueError, ValidationError):
            raise ValidationError(
                "It must be a day that exists, such as 2027-01-31, "
                "or a time with its zone, such as 2027-01-31T18:00:00Z."
            ) from None


class Metadata(serializers.DictField):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        try:
            text = json.dumps(
                super().to_internal_value(data), default=float, allow_nan=False, ensure_ascii=False
            )
        except ValueError as error:
            raise ValidationError("It holds a number that is too large to store.") from error
        plain: dict[str, Any] = json.loads(text)
        return plain
