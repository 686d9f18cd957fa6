"""Keys for outside services, computed from facts, so that every retry sends the same one."""

import hmac
from uuid import UUID, uuid4

from django.http import HttpRequest

from idempotency.notes import notes_of


def derive(namespace: UUID, *parts: str | int) -> UUID:
    """Providers remember the results: changing this function would move money twice."""
    message = bytearray()
    for part in parts:
        if isinstance(part, str):
            kind, text = b"s", part.encode("utf-8", "surrogatepass")
        elif isinstance(part, int) and not isinstance(part, bool):
            kind, text = b"i", b"%d" % part
        else:
            raise TypeError(f"A key derives from strings and integers, not {type(part).__name__}.")
        # The length keeps ("ab", "c") apart from ("a", "bc"), and the kind 1 from "1".
        message += b"%s%d:%s" % (kind, len(text), text)
    # Version 4, because some services accept no other.
    return UUID(bytes=hmac.new(namespace.bytes, message, "sha256").digest()[:16], version=4)


def derived_key(request: HttpRequest, purpose: str) -> str:
    """The same for every try of one keyed request. Without a key, every request is a new one."""
    notes = notes_of(request)
    return str(derive(notes.key_id, purpose) if notes else uuid4())
