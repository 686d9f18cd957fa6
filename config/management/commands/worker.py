"""The worker. Every use of Celery's and Kombu's internals is in this module."""

import logging
import os
import socket
import sys
import time
from contextlib import suppress
from functools import partial
from typing import Any, cast

from celery import signals
from celery.apps.worker import install_worker_term_handler  # type: ignore[attr-defined]
from celery.concurrency.base import apply_target
from celery.concurrency.thread import ApplyResult, TaskPool  # type: ignore[attr-defined]
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from django.core.management.base import BaseCommand, CommandParser
from django.db import close_old_connections
from kombu.transport.redis import Channel
from redis import OutOfMemoryError, ResponseError

from config.celery import app
from config.collector import collect_less
from config.management.arguments import count
from payments.checks import claim_database
from payments.providers.threads import FEWEST_THREADS, Threads
from payments.services.base.queue import enqueue

logger = logging.getLogger(__name__)

# They pass the tasks that wait for a thread, so they run on time when every provider hangs.
CALLS_NO_PROVIDER = {
    *("payments.sweep", "idempotency.sweep", "webhooks.sweep", "reconciliation.sweep"),
    *("webhooks.announce", "webhooks.deliver", "monitoring.ping"),
}


class SharedPool(TaskPool):
    executor: Threads

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.executor = Threads(self.limit)

    def on_apply(
        self,
        target: Any,
        args: Any = None,
        kwargs: Any = None,
        callback: Any = None,
        accept_callback: Any = None,
        **_: Any,
    ) -> ApplyResult:
        task_name, threads = args[0], self.executor
        submit = threads.submit if task_name in CALLS_NO_PROVIDER else threads.submit_caller
        job = partial(apply_target, target, args, kwargs, callback, accept_callback)
        return ApplyResult(submit(job))


class DrainingChannel(Channel):
    """Only a worker can empty a full Redis, so it starts without the two steps that one refuses."""

    def _size(self, queue: str) -> Any:
        with suppress(OutOfMemoryError):
            return super()._size(queue)
        return 0

    def _queue_bind(self, *args: Any) -> None:
        # Nothing needs it: tasks go straight to their queue, and `doctor`'s questions to everyone.
        with suppress(OutOfMemoryError):
            super()._queue_bind(*args)  # type: ignore[misc]


class PromptConsumer(Consumer):
    def ensure_connected(self, conn: Any) -> Any:
        conn.transport.Channel = DrainingChannel
        # Celery's own pause grows to 30 s, during which payments would wait though Redis is back.
        conn.ensure_connection(
            self._report, interval_start=1, interval_step=0, interval_max=1, callback=maybe_shutdown
        )
        return super().ensure_connected(conn)

    def on_connection_error_after_connected(self, exc: Exception) -> None:
        # Closing would try to hand unstarted tasks back through the dead connection.
        for channel in cast(Any, self.connection).transport.channels:
            channel.do_restore = False
        super().on_connection_error_after_connected(exc)
        if isinstance(exc, ResponseError):
            logger.error("Redis refuses, so see `payonce doctor`. Trying again: %s", exc)
            # Connecting again would succeed, and then fail, at once.
            time.sleep(1)

    def _report(self, error: Exception, pause_seconds: float) -> None:
        logger.error("Cannot reach Redis, and trying again: %s", error)


class Command(BaseCommand):
    help = "Do the background work: webhooks, refunds, payouts and sweeps."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--threads", type=count, default=16, help="at least 4 are run (default: 16)"
        )

    def handle(self, *args: Any, threads: int, **options: Any) -> None:
        claim_database()
        # Celery would open a database connection for each task. Keep them as web requests do.
        app.conf["CELERY_DB_REUSE_MAX"] = sys.maxsize
        signals.task_prerun.connect(lambda **_: close_old_connections(), weak=False)
        signals.worker_ready.connect(self._announce)
        worker = app.Worker(
            hostname=f"payonce-{os.getpid()}@{socket.gethostname()}",
            pool_cls=SharedPool,
            concurrency=max(threads, FEWEST_THREADS),
            consumer_cls=PromptConsumer,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            quiet=True,
        )
        worker.start()
        sys.exit(worker.exitcode)

    def _announce(self, sender: Any, **_: Any) -> None:
        # Celery's own handler prints a line that is not JSON.
        install_worker_term_handler(sender.controller, verbose=False)
        collect_less()
        logger.info("The worker is ready.")
        # After a restart, the catch-up begins now and not a sweep later.
        enqueue("payments.sweep")
