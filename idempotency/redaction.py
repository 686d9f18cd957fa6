"""JSON bodies made safe to show to staff."""

import json
import re
from typing import Any

HIDDEN = "[redacted]"
MAX_DEPTH = 50

# Matches the end of a name, so `client_token`, `webhook_secret` and `apiKey` count too.
SECRET_NAME = re.compile(
    r"(secret|token|password|(api|secret|private)[_-]?key|(authorization|access)[_-]?code"
    r"|pay[_-]?url)s?$",
    re.IGNORECASE,
)
# The same secrets inside other text, such as a link's query or a provider's error message.
SECRET_TEXT = re.compile(
    r"(?:(?<=token=)|(?<=secret=))[^&#\s\"']+|(?<=_secret_)[A-Za-z0-9]+", re.IGNORECASE
)


def redact(body: Any) -> Any:
    """A copy of a JSON value with its secrets hidden. Bytes and text are parsed as JSON first.

    What is not JSON is withheld whole, because its secrets cannot be told from the rest.
    """
    if isinstance(body, memoryview | bytearray):
        body = bytes(body)
    if isinstance(body, bytes | str) and body:
        try:
            body = json.loads(body)
        except (ValueError, RecursionError):
            return f"[not shown: {len(body)} bytes that are not JSON]"
    return _redact(body, MAX_DEPTH) if body != b"" else ""


def _redact(value: Any, depth_left: int) -> Any:
    if isinstance(value, str):
        return SECRET_TEXT.sub(HIDDEN, value)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth_left == 0:
        return HIDDEN
    if not isinstance(value, dict):
        return [_redact(item, depth_left - 1) for item in value]
    return {
        name: HIDDEN
        if member not in (None, "") and SECRET_NAME.search(str(name))
        else _redact(member, depth_left - 1)
        for name, member in value.items()
    }
