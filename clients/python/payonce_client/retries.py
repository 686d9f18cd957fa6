"""One request, sent until it has a final answer or its time is up."""

import json
import random
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx

from payonce_client.errors import ApiError, OutcomeUnknown, Unavailable, api_error
from payonce_client.reading import Json

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 8
_NOT_PAYONCE = "unexpected_answer"


@dataclass(frozen=True)
class _NotYet:
    error: Exception
    retry_after_seconds: float = 0


def send(
    http: httpx.Client, request: httpx.Request, timeout_seconds: float, max_wait_seconds: float
) -> Json:
    """Every try is the same request, so it has the same key and the same bytes."""
    deadline = time.monotonic() + max_wait_seconds
    pause, is_retry = _FIRST_PAUSE_SECONDS, False
    while True:
        seconds = max(min(timeout_seconds, deadline - time.monotonic()), 0.001)
        request.extensions["timeout"] = httpx.Timeout(seconds).as_dict()
        try:
            outcome = _try(http, request, deadline)
        except ApiError as error:
            # Turned away before its key was read, so this says nothing of the earlier tries.
            at_the_door = error.status in (401, 403) or error.code == _NOT_PAYONCE
            if is_retry and at_the_door and request.method == "POST":
                raise _no_answer(request, error) from error
            raise
        if not isinstance(outcome, _NotYet):
            return outcome
        # At random, so that the clients of a service that restarts do not all come back at once.
        wait = max(outcome.retry_after_seconds, pause * random.uniform(0.5, 1))
        if time.monotonic() + wait >= deadline:
            raise _no_answer(request, outcome.error) from outcome.error
        time.sleep(wait)
        pause, is_retry = min(pause * 2, _LONGEST_PAUSE_SECONDS), True


def _try(http: httpx.Client, request: httpx.Request, deadline: float) -> Json | _NotYet:
    try:
        with closing(http.send(request, stream=True)) as response:
            answer = _json_of(response, deadline)
    except httpx.RequestError as error:
        return _NotYet(error)
    status = response.status_code
    if response.is_success and answer:
        return answer
    if not isinstance(answer.get("code"), str):
        detail = "This is not an answer of PayOnce's. Check its address, and any proxy before it."
        answer = {"code": _NOT_PAYONCE, "detail": detail}
    refusal = api_error(status, answer)
    retry_after = response.headers.get("Retry-After")
    if response.is_success or status >= 500 or status in (408, 429) or retry_after is not None:
        return _NotYet(refusal, _seconds_in(retry_after or ""))
    raise refusal


def _json_of(response: httpx.Response, deadline: float) -> Json:
    """Empty unless the body is a JSON object."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        # httpx times each read, so a trickle would outlast any timeout.
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("The answer came too slowly.")
    with suppress(ValueError):
        if isinstance(answer := json.loads(body), dict):
            return answer
    return {}


def _seconds_in(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


def _no_answer(request: httpx.Request, error: Exception) -> OutcomeUnknown | Unavailable:
    call = f"{request.method} {request.url.path}"
    cause = str(error) if isinstance(error, ApiError) else f"{type(error).__name__}: {error}"
    if request.method == "POST":
        return OutcomeUnknown(call, request.headers["Idempotency-Key"], cause)
    return Unavailable(f"{call} got no answer in time. The last try ended in {cause}")
