"""Webhooks from any sender: a view's writes commit once for each event."""

import hashlib
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial, wraps
from typing import Any, TypeVar, cast
from uuid import UUID

from asgiref.sync import async_to_sync, iscoroutinefunction, sync_to_async
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.csrf import csrf_exempt

from idempotency.answers import Answer
from idempotency.claims import Claim, brief_wait
from idempotency.codings import readable
from idempotency.identity import VALID_KEY, Identity
from idempotency.models import Source
from idempotency.notes import Notes
from idempotency.policy import Policy
from idempotency.problems import DATABASE_DOWN, problem, unavailable

logger = logging.getLogger(__name__)

View = TypeVar("View", bound=Callable[..., Any])

# A sender can deliver an event again at any time, so no purge may forget one.
FOR_EVER = timedelta(days=365_000)


def once_per_event(source: str, event_id: Callable[[HttpRequest], Any]) -> Callable[[View], View]:
    """Commit the view's writes once for each of the source's events, and only with a 2xx.

    `event_id(request)` authenticates the raw request. It returns the event's id, or None for a
    forgery. The source's name is stored, so keep it across releases.
    """

    def decorate(view: View) -> View:
        def receive(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            found = _synchronous(event_id)(request)
            if found is None or found is False:
                return problem(401, "webhook_not_authentic", "The request is not from its sender.")
            identity = _identity(source, found)
            if identity is None:
                return problem(400, "webhook_id_missing", "The event's id is empty.")
            try:
                run = partial(_synchronous(view), request, *args, **kwargs)
                return _process(identity, request, run)
            except DATABASE_DOWN:
                logger.exception("The database failed a webhook from %s", source)
                return unavailable()

        async def receive_async(*args: Any, **kwargs: Any) -> HttpResponseBase:
            return await sync_to_async(receive)(*args, **kwargs)

        entrance: Any = wraps(view)(receive_async if iscoroutinefunction(view) else receive)
        # The event's id is the only key, whatever Idempotency-Key the sender adds. Its transaction
        # stands in for ATOMIC_REQUESTS, so that a copy holds none while it waits.
        entrance = transaction.non_atomic_requests(Policy(exempt=True)(entrance))
        return cast(View, csrf_exempt(entrance))

    return decorate


def _synchronous(function: Callable[..., Any]) -> Callable[..., Any]:
    return async_to_sync(function) if iscoroutinefunction(function) else function


def _identity(source: str, event_id: object) -> Identity | None:
    # A function that only checks the signature returns True: every event would be the same one.
    if event_id is True or not isinstance(event_id, str | int | UUID):
        raise TypeError(f"An event's id is a string, an integer or a UUID, not {event_id!r:.50}.")
    text = str(event_id)
    if not text.strip():
        return None
    identity = Identity.of(Source.WEBHOOK.value, "sender", source, text)
    if VALID_KEY.fullmatch(text):
        return identity
    # PostgreSQL can index no huge text, and store no NUL. The row's own id has all of it.
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
    return identity._replace(key=f"sha256:{digest}")


def _process(
    identity: Identity, request: HttpRequest, run: Callable[[], HttpResponseBase]
) -> HttpResponseBase:
    # No fingerprint: a copy may have another timestamp in its body.
    claim = Claim(identity, b"", FOR_EVER)
    for pause in brief_wait():
        stored = claim.open()
        if claim.held:
            try:
                response = run()
                if 200 <= response.status_code < 300:
                    claim.store(Notes(identity.id), Answer.of(response))
                    claim.close()
                return response
            finally:
                claim.abandon()
        if stored and stored.answer:
            return readable(stored.answer.replay(), request)
        time.sleep(pause)
    # Not a 2xx: the copy that is running may yet fail, and the sender must then try again.
    detail = "This event is being processed. Send it again shortly."
    return problem(409, "request_in_progress", detail, retry_after=1)
