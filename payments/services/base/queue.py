"""Telling a worker that a row is due. A lost wake-up only delays the row until the next sweep."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from celery import current_app
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from payments.models import Operation
from payments.states import OperationStatus

_wakes_workers: ContextVar[bool] = ContextVar("wakes_workers", default=True)
_run_here: ContextVar[Mapping[str, Callable[[], None]]] = ContextVar(
    "run_here", default=MappingProxyType({})
)


@contextmanager
def waking_no_worker() -> Iterator[None]:
    """For a caller that does the work itself. Should it die, the next sweep finds the rows."""
    token = _wakes_workers.set(False)
    try:
        yield
    finally:
        _wakes_workers.reset(token)


@contextmanager
def running_here(task: str, work: Callable[[], None]) -> Iterator[None]:
    """For a worker that does a quick task itself, in place of sending a message for it."""
    token = _run_here.set({task: work})
    try:
        yield
    finally:
        _run_here.reset(token)


def enqueue(task: str, *arguments: object, queue: str = "celery") -> None:
    """Send the task once the present transaction, if any, has committed."""

    def publish() -> None:
        current_app.send_task(task, arguments, queue=queue, ignore_result=True)

    if _wakes_workers.get():
        transaction.on_commit(_run_here.get().get(task, publish), robust=True)


def reconsider(operations: QuerySet[Operation]) -> int:
    """Have the next sweep decide the unsent ones again, since what they depend on has changed."""
    unsent = operations.filter(status=OperationStatus.QUEUED, due_at__isnull=False)
    return unsent.update(due_at=Now(), tries=0)
