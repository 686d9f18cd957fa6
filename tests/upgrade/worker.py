"""Beat and a worker in this process, which know tasks only by their names."""

import contextlib
import threading
from collections import deque
from unittest import mock

from config.celery import app

SWEEPS = ["idempotency.sweep", "webhooks.sweep", "payments.sweep"]


class Worker:
    def __init__(self):
        self.waiting = deque()

    @contextlib.contextmanager
    def taking_messages(self):
        app.loader.import_default_modules()
        with mock.patch.object(app, "send_task", self._receive):
            yield self

    def sweep(self):
        self.run([(task, []) for task in SWEEPS])

    def run(self, messages):
        """Run these tasks, and all that they wake."""
        self.waiting.extend(messages)
        while self.waiting:
            task, arguments = self.waiting.popleft()
            before = set(threading.enumerate())
            app.tasks[task](*arguments)
            if task.startswith("webhooks."):
                _wait_for_couriers(set(threading.enumerate()) - before)

    def _receive(self, task, arguments=(), *_, **__):
        self.waiting.append((task, arguments))


def _wait_for_couriers(threads):
    # Their clerk, which holds the database connection, never ends.
    for thread in threads:
        if thread.daemon and not thread.name.startswith("clerk"):
            thread.join(60)
            assert not thread.is_alive()
