"""The part of a request that calls outside: it runs after the commit, and can be run again."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse

from idempotency.notes import notes_of
from idempotency.registry import Registry


@dataclass(frozen=True)
class Run:
    age_seconds: float
    last_chance: bool


Finisher = Callable[[dict[str, Any], Run], HttpResponse]

FINISHERS: Registry[Finisher] = Registry("finisher")


def finisher(name: str) -> Callable[[Finisher], Finisher]:
    """Register a function that is safe to repeat and to overlap. Keep its name across releases."""
    return FINISHERS.register(name)


def finish_later(
    request: HttpRequest, name: str, argument: dict[str, Any], *, queue: str = ""
) -> HttpResponse:
    """Return this from a view: the client gets the finisher's answer in its place.

    `queue` is the Celery queue for the sweeper's runs, to keep a slow service's keys apart.
    """
    FINISHERS.find(name)
    notes = notes_of(request)
    if notes is None:
        raise ImproperlyConfigured(
            "finish_later() needs a request with a key: give the view Policy(required=True) "
            "and install IdempotencyMiddleware."
        )
    notes.finisher_argument = json.dumps(argument, allow_nan=False)
    notes.finisher, notes.queue = name, queue
    return HttpResponse(status=202)
