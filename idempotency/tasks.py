"""Celery's entrances. Only Celery imports this module, so the app works without it."""

from typing import Any
from uuid import UUID

from celery import shared_task

from idempotency import conf, upkeep


@shared_task(name="idempotency.sweep", ignore_result=True)
def sweep() -> None:
    # One task a key, so that a hanging finisher holds up no other. A message that waited for a
    # whole lease is dropped: its key is still due, and later sweeps have sent it again.
    expires = max(conf.lease_seconds(), 3 * conf.sweep_seconds())
    for key_id, queue in upkeep.due_keys():
        route: dict[str, Any] = {"queue": queue} if queue else {}
        finish.apply_async((str(key_id),), expires=expires, **route)


@shared_task(name="idempotency.finish", ignore_result=True)
def finish(key_id: str) -> None:
    upkeep.finish_due_key(UUID(key_id))


@shared_task(name="idempotency.purge", ignore_result=True)
def purge() -> None:
    upkeep.purge_keys()
