"""Whose key it is, for which endpoint."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from uuid import UUID

from django.http import HttpRequest
from django.utils.encoding import escape_uri_path

from idempotency.callers import Caller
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
    # The same key under the caller's other names.
    former_id: UUID | None = None
    cookieless_id: UUID | None = None

    @classmethod
    def of(cls, source: str, caller: str, endpoint: str, key: str) -> "Identity":
        digest = hashlib.sha256(json.dumps([source, caller, endpoint, key]).encode()).digest()
        return cls(UUID(bytes=digest[:16]), source, caller, endpoint, key)


def identify(request: HttpRequest, caller: Caller, key: str) -> Identity:
    endpoint = f"{request.method} {escape_uri_path(request.path)}"
    identity = Identity.of(Source.HTTP.value, caller.name, endpoint, key)

    def id_as(name: str | None) -> UUID | None:
        if name is None or name == caller.name:
            return None
        return Identity.of(identity.source, name, endpoint, key).id

    return replace(
        identity, former_id=id_as(caller.former_name), cookieless_id=id_as(caller.cookieless_name)
    )


def key_of(request: HttpRequest) -> str:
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
