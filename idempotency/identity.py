"""Whose key it is, for which endpoint."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest
from django.utils.encoding import escape_uri_path

from idempotency.models import Source
from idempotency.problems import KeyProblem

HEADER = "HTTP_IDEMPOTENCY_KEY"
VALID_KEY = re.compile(r"[!-~]{1,255}")
QUOTED = re.compile(r'"((?:[^"\\]|\\["\\])*)"')


@dataclass(frozen=True)
class Identity:
    id: UUID
    source: str
    caller: str
    endpoint: str
    key: str

    @classmethod
    def of(cls, source: str, caller: str, endpoint: str, key: str) -> "Identity":
        digest = hashlib.sha256(json.dumps([source, caller, endpoint, key]).encode()).digest()
        return cls(UUID(bytes=digest[:16]), source, caller, endpoint, key)


def identify(request: HttpRequest, user: Any) -> Identity:
    key = _key(request)
    endpoint = f"{request.method} {escape_uri_path(request.path)}"
    return Identity.of(Source.HTTP.value, _caller(request, user), endpoint, key)


def _key(request: HttpRequest) -> str:
    if HEADER not in request.META:
        raise KeyProblem(
            "missing",
            400,
            "idempotency_key_missing",
            "Send an Idempotency-Key header: a new UUID for each action, the same on its retries.",
        )
    key: str = request.META[HEADER].strip(" \t")
    if quoted := QUOTED.fullmatch(key):
        key = re.sub(r"\\(.)", r"\1", quoted[1])
    if not VALID_KEY.fullmatch(key):
        raise KeyProblem(
            "invalid",
            400,
            "idempotency_key_invalid",
            "The Idempotency-Key header must be 1 to 255 visible ASCII characters, "
            "with no space or accent. A UUID is a good key.",
        )
    return key


def _caller(request: HttpRequest, user: Any) -> str:
    if (named := getattr(user, "idempotency_caller", None)) is not None:
        return str(named)
    if getattr(user, "is_authenticated", False):
        if getattr(user, "pk", None) is None:
            # Such users would all be one caller, and read each other's answers.
            raise ImproperlyConfigured("A user with no `pk` needs an `idempotency_caller`.")
        meta = getattr(user, "_meta", None)
        kind = meta.concrete_model._meta.label_lower if meta else user.__class__.__qualname__
        return f"{kind}:{user.pk}"
    session = getattr(request, "session", None)
    if session is not None:
        session.keys()  # Loading the session drops a cookie that names none.
        if session.session_key:
            # Hashed, because a session's key signs its holder in and operators see callers.
            return f"session:{hashlib.sha256(session.session_key.encode()).hexdigest()[:32]}"
    raise KeyProblem(
        "anonymous",
        403,
        "idempotency_caller_unknown",
        "A key belongs to its caller. Authenticate, or start a session, and send it again.",
    )
