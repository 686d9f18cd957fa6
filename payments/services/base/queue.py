"""Telling a worker that a row is due. A lost wake-up only delays the row until the next sweep."""

from celery import current_app
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from payments.models import Operation
from payments.states import OperationStatus


def enqueue(task: str, *arguments: object, queue: str = "celery") -> None:
    """Send the task once the present transaction, if any, has committed."""

    def publish() -> None:
        current_app.send_task(task, arguments, queue=queue, ignore_result=True)

    transaction.on_commit(publish, robust=True)


def reconsider(operations: QuerySet[Operation]) -> int:
    """Have the next sweep decide the unsent ones again, since what they depend on has changed."""
    unsent = operations.filter(status=OperationStatus.QUEUED, due_at__isnull=False)
    return unsent.update(due_at=Now(), tries=0)
