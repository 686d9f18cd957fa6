"""Answers, and the translation of every error into a problem with a stable code."""

import logging
from collections.abc import Iterator
from typing import Any

from django.http import Http404, HttpResponse, JsonResponse
from rest_framework import exceptions

from idempotency.problems import DATABASE_DOWN, problem, unavailable
from payments.services.base.errors import Invalid, Refusal

logger = logging.getLogger(__name__)

_COMPACT = {"separators": (",", ":"), "ensure_ascii": False}
_CODES = {401: "unauthenticated", 403: "forbidden", 429: "rate_limited"}


def json_answer(data: dict[str, Any], status: int = 200) -> HttpResponse:
    return JsonResponse(data, status=status, json_dumps_params=_COMPACT)


def refusal_answer(refusal: Refusal) -> HttpResponse:
    status = 503 if refusal.code == "provider_unavailable" else 409
    return problem(status, refusal.code, refusal.detail, retry_after=refusal.retry_after)


def not_found() -> HttpResponse:
    return problem(404, "not_found", "There is nothing here. Check the id; paths have no final /.")


def answer_error(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    """DRF's exception handler."""
    match error:
        case Refusal():
            return refusal_answer(error)
        case Invalid():
            return _invalid([(error.field, error.cause)])
        case exceptions.ValidationError():
            return _invalid(list(_faults(error.detail, ())))
        case Http404():
            return not_found()
        case _ if isinstance(error, DATABASE_DOWN):
            logger.warning("The database is unavailable or busy: %s", error)
            return unavailable()
        case exceptions.APIException():
            code = _CODES.get(error.status_code, error.default_code)
            wait = getattr(error, "wait", None)
            response = problem(error.status_code, code, str(error.detail), retry_after=wait)
            if error.status_code == 401:
                response["WWW-Authenticate"] = "Bearer"
            return response
    return None


def _invalid(faults: list[tuple[str, str]]) -> HttpResponse:
    detail = " ".join(f"{field}: {cause}" for field, cause in faults)
    errors = [{"field": field, "cause": cause} for field, cause in faults]
    return problem(400, "invalid_request", detail, errors=errors)


def _faults(detail: object, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _faults(inner, path if name == "non_field_errors" else (*path, str(name)))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _faults(inner, path if isinstance(inner, str) else (*path, str(index)))
    else:
        yield ".".join(path) or "body", str(detail)
