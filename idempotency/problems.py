"""Errors as RFC 9457 problems."""

import json
import math
from http.client import responses
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import InterfaceError, InternalError, OperationalError
from django.http import HttpResponse

# A transaction ended for being idle, and a write to a demoted primary, are InternalErrors.
DATABASE_DOWN = (OperationalError, InterfaceError, InternalError)


def problem(
    status: int, code: str, detail: str, *, retry_after: float | None = None, **extra: Any
) -> HttpResponse:
    members = {
        "type": "about:blank",
        "title": responses.get(status, "Error"),
        "status": status,
        "code": code,
        "detail": detail,
        **extra,
    }
    response = HttpResponse(
        json.dumps(members, cls=DjangoJSONEncoder),
        status=status,
        content_type="application/problem+json",
    )
    if retry_after is not None:
        response["Retry-After"] = max(1, math.ceil(retry_after))
    return response


def unavailable() -> HttpResponse:
    detail = "The request could not be finished just now. Send it again with the same key."
    return problem(503, "service_unavailable", detail, retry_after=2)


class KeyProblem(Exception):
    """A request that is turned away before its view runs. It uses up no key."""

    def __init__(self, outcome: str, status: int, code: str, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.outcome = outcome
        self.response = problem(status, code, detail, **extra)


def caller_unknown() -> KeyProblem:
    detail = "A key belongs to its caller. Authenticate, or start a session, and send it again."
    return KeyProblem("anonymous", 403, "idempotency_caller_unknown", detail)


def key_reused() -> KeyProblem:
    detail = (
        "This Idempotency-Key was already used for a different request. "
        "Send the first request unchanged, or this one under a new key."
    )
    return KeyProblem("reused", 422, "idempotency_key_reused", detail)


def in_progress() -> KeyProblem:
    detail = "A request with this Idempotency-Key is still running. Send it again shortly."
    return KeyProblem("in_progress", 409, "request_in_progress", detail, retry_after=1)


def already_processed(reason: str, status: int | None = None) -> KeyProblem:
    """For a repeat that must not run, and cannot be given the first answer."""
    detail = f"A request with this Idempotency-Key has run, and is not run again. {reason}"
    extra = {"original_status": status} if status else {}
    return KeyProblem("withheld", 409, "request_already_processed", detail, **extra)
