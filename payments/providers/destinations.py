"""Checks that every provider's payout destination shares."""

import re
from collections.abc import Mapping

from payments.phones import clean_phone, without_separators


def require_fields(
    destination: Mapping[str, str], *required: str, optional: tuple[str, ...] = ()
) -> None:
    expected = f"This provider's destination has {', '.join(required)}."
    for name, value in destination.items():
        if name not in required + optional:
            raise ValueError(f"{name}: Unknown field. {expected}")
        if not isinstance(value, str):
            raise ValueError(f"{name}: Send it as a string, because a number loses leading zeros.")
    for name in required:
        if not destination.get(name, "").strip():
            raise ValueError(f"{name}: This field is required. {expected}")


def clean_code(destination: Mapping[str, str], name: str) -> str:
    """An account number or a bank's code, without the spaces that people group it by."""
    code = without_separators(destination[name])
    if not re.fullmatch("[A-Za-z0-9_]{1,34}", code):
        raise ValueError(f"{name}: Use 1 to 34 letters and digits.")
    return code.upper()


def clean_mobile(name: str, text: str) -> str:
    try:
        return clean_phone(text)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def is_international(text: str) -> bool:
    return without_separators(text).startswith(("+", "00"))
