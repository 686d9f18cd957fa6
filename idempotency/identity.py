"""Whose key it is, for which endpoint."""

import hashlib
import json
import re
from typing import NamedTuple
from uuid import UUID

from django.http import HttpRequest
from django.utils.encoding import escape_uri_path

from idempotency.callers import Caller
from idempotency.models import Source
from idempotency.problems import KeyProblem

HTTP = Source.HTTP.value
HEADER = "HTTP_IDEMPOTENCY_KEY"
VALID_KEY = re.compile(r"[!-~]{1,255}")
QUOTED = re.compile(r'"((?:[^"\\]|\\["\\])*)"')


class Identity(NamedTuple):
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
        return cls(_id(source, caller, endpoint, key), source, caller, endpoint, key)


def identify(request: HttpRequest, caller: Caller, key: str) -> Identity:
    endpoint = f"{request.method} {escape_uri_path(request.path)}"

    def id_of(name: str | None) -> UUID | None:
        return None if name in (None, caller.name) else _id(HTTP, name, endpoint, key)

    own = _id(HTTP, caller.name, endpoint, key)
    others = id_of(caller.former_name), id_of(caller.cookieless_name)
    return Identity(own, HTTP, caller.name, endpoint, key, *others)


def _id(*parts: str | None) -> UUID:
    return UUID(bytes=hashlib.sha256(json.dumps(parts).encode()).digest()[:16])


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
