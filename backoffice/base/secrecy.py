"""What staff must not see: whatever would let them pay, read or sign as someone else."""

import re
from typing import Any

from idempotency.redaction import HIDDEN, SECRET_TEXT, redact

_OUR_SECRETS = re.compile(
    r"(?:ct_)?ord_[0-9a-f]{32}(?:_|\\*/|%2F)[0-9a-f]{32}"  # a client token, a page's address
    r"|\bpo_[0-9a-f]{64}"
    r"|\b(?:whsec|[sr]k_(?:test|live)|wave_[a-z]{2}|FLWSECK)[_-][\w+/=-]+"
    r"|(?<=://)[^/\s@]+(?=@)",  # a password in an address
    re.IGNORECASE,
)
# A link that we left may still take money, and a saved payment method can be charged again.
_HIDDEN_NAMES = re.compile(r"(url|link|payment_method)$", re.IGNORECASE)


def safe_text(text: str) -> str:
    return SECRET_TEXT.sub(HIDDEN, _OUR_SECRETS.sub(HIDDEN, text))


def safe_document(document: Any) -> Any:
    """A JSON value, or its bytes, without its secrets."""
    return _hide(redact(document))


def _hide(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            safe_text(name): HIDDEN if member and _HIDDEN_NAMES.search(name) else _hide(member)
            for name, member in value.items()
        }
    if isinstance(value, list):
        return [_hide(item) for item in value]
    return safe_text(value) if isinstance(value, str) else value
