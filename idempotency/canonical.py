"""JSON in RFC 8785 form, where that form keeps the text's meaning."""

import json
import re
import sys
from decimal import Decimal
from typing import Any

import rfc8785

# A fixed limit. Python's own depends on the stack, so a retry could get another fingerprint.
MAX_DEPTH = 100
# Python's encoder is several times quicker than the RFC's library, and gives the same bytes but for
# a fraction, an exponent, a huge integer, or the order of names that have a character past U+FFFF.
NEEDS_THE_LIBRARY = re.compile(rb"[:,[]\s*-?(?:\d+[.eE]|\d{16})|\\u[dD]|[\xf0-\xf4]")


def canonical(text: bytes) -> bytes | None:
    """None for what is not JSON, and for JSON that parsers may read in different ways."""
    try:
        value = _DECODER.decode(text.decode().removeprefix("\ufeff"))
        if text.count(b"[") + text.count(b"{") > MAX_DEPTH and _too_deep(value):
            return None
        if isinstance(value, dict) and not NEEDS_THE_LIBRARY.search(text):
            return _ENCODER.encode(value).encode()
        return rfc8785.dumps(value)
    except (ValueError, ArithmeticError, RecursionError):
        return None


def _number(text: str) -> float:
    """The double that `text` spells. Rounding any other would give two amounts one form."""
    number = float(text)
    written, kept = Decimal(text), Decimal(repr(number))
    # Many languages print a double with 17 digits, and the RFC reads those as that double.
    long_spelling = (
        len(written.as_tuple().digits) == 17
        and abs(number) >= sys.float_info.min
        and abs(written - kept) < Decimal("1e-7")
    )
    if written != kept and not long_spelling:
        raise ValueError("The number is not a double.")
    return number


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("A member is repeated.")
    return members


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return bool(level)


_DECODER = json.JSONDecoder(parse_float=_number, object_pairs_hook=_members)
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, sort_keys=True, separators=(",", ":")
)
