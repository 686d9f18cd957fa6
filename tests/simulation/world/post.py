"""The providers' webhooks on their way to the inbox: lost, doubled, late and in any order."""

import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

from django.utils.datastructures import CaseInsensitiveMapping

from payments.providers.registry import get_provider
from tests.simulation.service.processes import Processes
from tests.simulation.story import Chronicle
from tests.simulation.world.providers import Providers
from webhooks.inbox.receiving import receive

_DELAYS_SECONDS = (5, 90, 1000, 4000)


class Webhook(NamedTuple):
    due_at: float
    provider: str
    body: bytes


class Post:
    def __init__(self, chronicle: Chronicle, providers: Providers, processes: Processes) -> None:
        # The chance of each fate.
        self.lost = self.doubled = self.late = 0.0
        self.is_silent = False
        self.dice = random.Random(0)
        self.waiting: list[Webhook] = []
        self._chronicle, self._providers, self._processes = chronicle, providers, processes
        providers.fakes.outbox.emit = self._emit

    @contextmanager
    def losing_all(self, is_silent: bool) -> Iterator[None]:
        with patch.object(self, "is_silent", self.is_silent or is_silent):
            yield

    def due(self) -> list[Webhook]:
        return [each for each in self.waiting if each.due_at <= self._chronicle.clock.now()]

    def deliver(self, webhook: Webhook) -> None:
        self.waiting.remove(webhook)
        signature = self._providers[webhook.provider].webhook_policy().sign(webhook.body)
        adapter, headers = get_provider(webhook.provider), CaseInsensitiveMapping(signature)
        answer = self._processes.run("webhook", lambda: receive(adapter, webhook.body, headers))
        if answer.refusal == "killed":
            self.waiting.append(webhook)

    def _emit(self, provider: str, type: str, subject: str, payload: object) -> None:
        chronicle, chance = self._chronicle, self.dice.random
        if self.is_silent or chance() < self.lost:
            chronicle.fault("webhook_lost")
            return
        copies = 2 if chance() < self.doubled else 1
        chronicle.faults["webhook_duplicated"] += copies - 1
        for _ in range(copies):
            delay = self.dice.choice(_DELAYS_SECONDS) if chance() < self.late else 0
            chronicle.faults["webhook_delayed"] += delay > 0
            body = json.dumps(payload).encode()
            self.waiting.append(Webhook(chronicle.clock.now() + delay, provider, body))
