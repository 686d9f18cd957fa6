"""Keeps sweeps from queueing a row whose last wake-up is still waiting.

Otherwise each sweep would add every due row again, and once workers fell behind, the repeats
would crowd out the work for good. The mark lives in Redis beside its message, so losing Redis
loses both; and it lapses with the lease, in case the message dies with a worker.
"""

from contextlib import suppress
from typing import Any

from celery import Celery, signals
from django.conf import settings
from redis import RedisError

from payments.broker import redis_client


class SweepingApp(Celery):
    def send_task(self, name: str, args: Any = None, *more: Any, **options: Any) -> Any:
        sender = self.current_task
        if sender and sender.name.endswith(".sweep"):
            mark = ":".join(["payonce:woken", name, *map(str, args or ())])
            lease_ms = int(settings.PAYONCE_LEASE_SECONDS * 1000)
            # A repeat is harmless, and work that is never woken is not.
            with suppress(RedisError):
                if not redis_client().set(mark, 1, nx=True, px=lease_ms):
                    return None
            options.update(headers={"mark": mark}, expires=None)
        return super().send_task(name, args, *more, **options)


@signals.task_prerun.connect
def _unmark(task: Any, **_: Any) -> None:
    if mark := task.request.get("mark"):
        with suppress(RedisError):
            redis_client().delete(mark)
