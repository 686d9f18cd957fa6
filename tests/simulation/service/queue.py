"""Celery's messages, kept in a list, and the real tasks that they name."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple
from unittest.mock import patch

from config.celery import app
from payments import tasks
from payments.services.actions.runs import sending
from payments.services.dispatch import send_operation
from tests.simulation.service.processes import Answer, Processes
from tests.simulation.service.records import transfer_sent_by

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
        with (
            patch.object(app, "send_task", self._publish),
            patch.object(tasks, "send_operation", self._note_and_send),
            patch.object(sending, "send_operation", self._note_and_send),
        ):
            yield

    def perform(self, message: Message) -> Answer:
        task, arguments = app.tasks[message.task], message.arguments
        answer = self._processes.run(task.name, lambda: task.run(*arguments))
        self.has_swept |= message.task == "payments.sweep" and not answer.refusal
        return answer

    def _note_and_send(self, operation_id: object) -> None:
        if transfer := transfer_sent_by(str(operation_id)):
            self._processes.current.run.transfers.append(transfer)
        send_operation(operation_id)

    def _publish(self, task: str, arguments: Sequence[object] = (), **options: object) -> None:
        message = Message(task, json.loads(json.dumps(arguments)))
        # The shop polls for its events, so nothing is delivered to it.
        if options.get("queue") != "deliveries" and message not in self.messages:
            self.messages.append(message)
