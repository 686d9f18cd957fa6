"""What the web server must know of a request before Django has seen it."""

import re

from django.conf import settings

from payments.api.parsing import MAX_BODY_BYTES

# Anything that is not listed is taken to call one, which at worst makes it wait for a thread.
_CALLS_NO_PROVIDER = re.compile(
    r"(GET|HEAD) /(healthz|readyz|metrics|static/.*|api/.*|pay/\w+/\w+)"
    r"|POST /(webhooks/.*|api/orders)"
)


def may_call_provider(method: str, path: str) -> bool:
    return not _CALLS_NO_PROVIDER.fullmatch(f"{method} {path}")


def most_body_bytes(path: str) -> int:
    return MAX_BODY_BYTES if path.startswith("/api/") else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
