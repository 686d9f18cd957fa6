"""Celery and its schedule. A message only wakes work that is already a row with a due time."""

import os

from celery.schedules import crontab
from django.conf import settings
from kombu import Queue

from config.backlog import SweepingApp

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")


def _sweep(task: str) -> dict[str, object]:
    # A sweep that waited longer than its period is dropped: the next one does the same work.
    seconds = settings.PAYONCE_SWEEP_SECONDS
    return {"task": task, "schedule": seconds, "options": {"expires": seconds * 3}}


app = SweepingApp("payonce")
app.conf.update(
    broker_url=settings.REDIS_URL,
    # A request must not wait for a broker that is down: the sweeps find the row anyway.
    broker_connection_timeout=1,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    # A Redis that is full, or has become a replica, would otherwise end the worker.
    broker_channel_error_retry=True,
    broker_transport_options={
        "socket_connect_timeout": 1,
        "socket_timeout": 2,
        "max_retries": 0,
        # The sweeps make up for a dead worker's tasks. Were Redis to track them, acknowledging one
        # that came over a connection since lost would end the worker.
        "ack_emulation": False,
    },
    task_publish_retry=False,
    task_ignore_result=True,
    # Workers take from the queues in turn, so one provider's backlog delays no other's work.
    task_queues=[Queue(name) for name in ("celery", "deliveries", *settings.PAYONCE_PROVIDERS)],
    worker_hijack_root_logger=False,
    beat_schedule={
        "sweep payments": _sweep("payments.sweep"),
        "sweep keys": _sweep("idempotency.sweep"),
        "sweep webhooks": _sweep("webhooks.sweep"),
        "sweep reconciliations": _sweep("reconciliation.sweep"),
        "email cases": _sweep("payments.email_cases"),
        "store takings": {"task": "monitoring.store_takings", "schedule": crontab(minute=15)},
        "purge figures": {"task": "monitoring.purge", "schedule": crontab(hour=3, minute=45)},
        "purge sessions": {"task": "backoffice.purge", "schedule": crontab(hour=3, minute=50)},
        "purge keys": {"task": "idempotency.purge", "schedule": crontab(hour=3, minute=0)},
        "purge webhooks": {"task": "webhooks.purge", "schedule": crontab(hour=3, minute=30)},
    },
)
# Without this, a thread that Celery did not start would publish to Celery's own default broker.
app.set_default()
app.autodiscover_tasks()
