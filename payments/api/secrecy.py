"""Keeping tokens and secrets from a key that may see an order, but not have it paid.

It works on the finished answer, so it also covers events, and any call that is added later.
"""

import json
import re
from typing import Any

from idempotency.redaction import HIDDEN, SECRET_TEXT

_SECRET_FIELDS = ("client_token", "pay_url", "secret")
# A shop may have copied a client token or a page's address into its own text.
_OUR_TOKENS = re.compile(r"(ord_[0-9a-f]{32}(?:_|/|%2F))[0-9a-f]{32}", re.IGNORECASE)


def without_secrets(body: bytes) -> Any:
    return _hide(json.loads(body), is_ours=True)


def _hide(value: Any, *, is_ours: bool) -> Any:
    if isinstance(value, str):
        return SECRET_TEXT.sub(HIDDEN, _OUR_TOKENS.sub(rf"\1{HIDDEN}", value))
    if isinstance(value, list):
        return [_hide(item, is_ours=is_ours) for item in value]
    if not isinstance(value, dict):
        return value
    if is_ours:
        value = {name: member for name, member in value.items() if name not in _SECRET_FIELDS}
        if "client_secret" in value:  # an attempt
            value |= {"url": None, "client_secret": None}
    return {
        # A cursor can be any reference, and one that was altered would lead to another page.
        name: member
        if is_ours and name == "next"
        else _hide(member, is_ours=is_ours and name != "metadata")
        for name, member in value.items()
    }
