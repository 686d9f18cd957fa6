"""Celery's messages, kept in a list, and the real tasks that they name."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple
from unittest.mock import patch

from config.celery import app
from tests.simulation.service.processes import Answer, Processes
from tests.simulation.service.records import transfer_sent_by

import_module("payments.tasks")
import_module("webhooks.tasks")

# Whatever beat starts every few seconds, but for email and request keys, which are not played.
SWEEPS = [
    entry["task"]
    for entry in app.conf.beat_schedule.values()
    if isinstance(entry["schedule"], int | float)
    and entry["task"].startswith(("payments.", "webhooks."))
    and entry["task"] != "payments.email_cases"
]


class Message(NamedTuple):
    task: str
    arguments: Sequence[object] = ()


class Queue:
    def __init__(self, processes: Processes) -> None:
        self.messages: list[Message] = []
        self.has_swept = True  # since the database was last started
        self._processes = processes

    @contextmanager
    def receiving(self) -> Iterator[None]:
        with patch.object(app, "send_task", self._publish):
            yield

    def perform(self, message: Message) -> Answer:
        task, arguments = app.tasks[message.task], message.arguments
        transfer = transfer_sent_by(arguments[0]) if message.task == "payments.send" else ""
        answer = self._processes.run(task.name, lambda: task.run(*arguments), transfer=transfer)
        self.has_swept |= message.task == "payments.sweep" and not answer.refusal
        return answer

    def _publish(self, task: str, arguments: Sequence[object] = (), **options: object) -> None:
        message = Message(task, json.loads(json.dumps(arguments)))
        # The shop polls for its events, so nothing is delivered to it.
        if options.get("queue") != "deliveries" and message not in self.messages:
            self.messages.append(message)
