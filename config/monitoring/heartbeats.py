"""Whether the workers and beat are doing their jobs. Each tells PostgreSQL by itself.

A living process is not enough: a worker must finish tasks, and beat must publish them. So without
Redis both count as stopped, while either one stopping alone says nothing of the other.
"""

import threading
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from celery import current_app, signals
from django.conf import settings
from django.db.models.functions import Now

from config.models import Heartbeat
from config.monitoring.background import repeat

PARTS = ("worker", "beat")


def silence_seconds() -> float:
    return float(3 * settings.PAYONCE_SWEEP_SECONDS + 5)


def stopped_parts() -> list[str]:
    """Those that have been silent for `silence_seconds`, or have never run."""
    limit = timedelta(seconds=silence_seconds())
    running = set(Heartbeat.objects.filter(seen_at__gt=Now() - limit).values_list("pk", flat=True))
    return [part for part in PARTS if part not in running]


def record_heartbeat(part: str) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(part=part, seen_at=Now())],
        update_conflicts=True,
        unique_fields=["part"],
        update_fields=["seen_at"],
    )


def watch_worker(**_: Any) -> None:
    _watch("worker", signals.task_postrun, when_idle=_ping)


def watch_beat(**_: Any) -> None:
    _watch("beat", signals.after_task_publish, when_idle=lambda: None)


def _ping() -> None:
    """With beat stopped no task comes, and a healthy worker would look stopped too."""
    current_app.send_task("monitoring.ping", expires=3 * settings.PAYONCE_SWEEP_SECONDS)


def _watch(part: str, job_done: Any, when_idle: Callable[[], None]) -> None:
    worked = threading.Event()
    worked.set()
    job_done.connect(lambda **_: worked.set(), weak=False)

    def heartbeat() -> None:
        if worked.is_set():
            record_heartbeat(part)
            worked.clear()
        else:
            when_idle()

    repeat(heartbeat, settings.PAYONCE_SWEEP_SECONDS / 2)
