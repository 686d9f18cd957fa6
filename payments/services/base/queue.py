"""Telling a worker that a row is due. A lost wake-up only delays the row until the next sweep."""

from celery import current_app
from django.db import transaction


def enqueue(task: str, *arguments: object, queue: str = "celery") -> None:
    """Send the task once the present transaction, if any, has committed."""

    def publish() -> None:
        current_app.send_task(task, arguments, queue=queue, ignore_result=True)

    transaction.on_commit(publish, robust=True)
