"""What a key is about, and forgetting its answer once that has changed."""

import json
from collections.abc import Callable
from typing import Any

from django.db.models import Case, F, Q, When
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse

from idempotency.models import RequestKey, State
from idempotency.notes import notes_of
from idempotency.registry import Registry

Presenter = Callable[[dict[str, Any]], HttpResponse]

PRESENTERS: Registry[Presenter] = Registry("presenter")


def presenter(name: str) -> Callable[[Presenter], Presenter]:
    """Register a function that shows a subject's present state and writes nothing."""
    return PRESENTERS.register(name)


def attach(
    request: HttpRequest, subject: str, presenter: str = "", argument: dict[str, Any] | None = None
) -> None:
    """Record the request's subject. With a presenter, its key can be invalidated."""
    if presenter:
        PRESENTERS.find(presenter)
    if notes := notes_of(request):
        notes.subject, notes.presenter = subject, presenter
        notes.presenter_argument = json.dumps(argument or {}, allow_nan=False)


def invalidate(subject: str) -> int:
    """Drop the subject's successful responses and keep their keys. Returns how many.

    Call it under the lock that the subject's views take, or it misses a key not yet committed.
    """
    # Pending keys too: a finisher that is running would store a stale answer after us.
    answers = Q(state=State.PENDING) | Q(state=State.DONE, status__lt=400)
    # However long a key was pending, its retention starts only now.
    renewed = When(state=State.PENDING, then=Now() + (F("expires_at") - F("created_at")))
    return RequestKey.objects.filter(answers, subject=subject, presenter__gt="").update(
        state=State.INVALIDATED,
        status=None,
        headers=None,
        body=None,
        running_until=None,
        due_at=None,
        expires_at=Case(renewed, default=F("expires_at")),
    )
