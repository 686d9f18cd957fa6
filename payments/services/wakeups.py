"""Telling a worker that a row is due. A lost wake-up only delays the row until the next sweep."""

from celery import current_app
from django.conf import settings
from django.db import transaction


def wake(task: str, *arguments: object, queue: str = "celery") -> None:
    """Send the task once the present transaction, if any, has committed."""

    def publish() -> None:
        # An old message is dropped, as sweeps have sent newer ones: a backlog cannot snowball.
        expires = max(settings.PAYONCE_SWEEP_SECONDS * 6, 10)
        current_app.send_task(task, arguments, queue=queue, expires=expires, ignore_result=True)

    transaction.on_commit(publish, robust=True)
