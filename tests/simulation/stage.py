"""One world and one service, wired together. Steps act on this."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any
from unittest.mock import patch
from uuid import UUID

from payments.broker import redis_client
from payments.models import Merchant
from payments.providers import registry
from tests.simulation.audit.evidence import LEAST_PAYOUT
from tests.simulation.clock import Clock
from tests.simulation.plan import Step
from tests.simulation.service import database
from tests.simulation.service.processes import Answer, Processes
from tests.simulation.service.queue import Queue
from tests.simulation.story import Chronicle
from tests.simulation.world.network import Network
from tests.simulation.world.post import Post
from tests.simulation.world.providers import Providers
from tests.simulation.world.shop import Shop


class Stage:
    def __init__(self, plan: Sequence[Step], steps: Mapping[str, Callable[..., Any]]) -> None:
        self.clock = Clock()
        self.chronicle = Chronicle(self.clock)
        self.evidence, self.tell = self.chronicle.evidence, self.chronicle.tell
        self.dice = random.Random(0)
        self.acted: Counter[str] = Counter()
        self._plan, self._steps = iter(plan), steps

        self.processes = Processes(self.chronicle, self.play)
        self.queue = Queue(self.processes)

        self.shop = Shop()
        self.providers = Providers(self.chronicle)
        self.network = Network(self.chronicle, self.providers, self.processes)
        self.post = Post(self.chronicle, self.providers, self.processes)

    @contextmanager
    def running(self) -> Iterator[None]:
        database.empty()
        redis_client().flushall()
        with ExitStack() as stack:
            stack.callback(self.providers.close)
            stack.enter_context(self.clock.in_charge())
            stack.enter_context(self.processes.watching())
            stack.enter_context(self.queue.receiving())
            stack.enter_context(self.network.connected())
            # New adapters, since one remembers until when a provider asked it to wait.
            stack.enter_context(patch.object(registry, "_providers", {}))
            for adapter in registry.ADAPTERS.values():
                limits = replace(adapter.rules.payouts["XOF"], minimum=LEAST_PAYOUT)
                rules = replace(adapter.rules, payouts={"XOF": limits})
                stack.enter_context(patch.object(adapter, "rules", rules))
            self.merchant = Merchant.objects.create(name="Shop", namespace=UUID(int=1))
            yield

    def play(self, count: int | None = None) -> None:
        """The next steps of the plan. A frozen process comes back here for others to go on."""
        for step in islice(self._plan, count):
            self.dice.seed(step.seed)
            self.post.dice.seed(step.seed)
            self.processes.interruption = step.interruption
            self.providers.catch_up()
            self.acted[step.name] += bool(self._steps[step.name](self, **step.arguments))
            self.processes.interruption = None

    def ask(self, sentence: str, request: Callable[[], Any], *, calls_out: bool = False) -> Answer:
        """A request from the shop or from staff, who ask again if they get no answer.

        One that calls no provider is a single transaction, so freezing it would change nothing.
        """
        began_at = self.clock.tick()
        answer = self.processes.run("a request", request, may_freeze=calls_out)
        if answer.refusal == "killed":
            again = self.processes.run("a request", request, may_freeze=calls_out)
            answer = again._replace(committed=answer.committed or again.committed)
        refusal = f": refused ({answer.refusal})" if answer.refusal else ""
        self.tell(f"{sentence}{refusal}.", began_at)
        return answer

    def at_provider(
        self, sentence: str, change: Callable[[], Any], unannounced: bool = False
    ) -> Any:
        """Something that happens at a provider. None if the fake does not allow it."""
        with self.post.losing_all(unannounced):
            result = self.providers.change(change)
        if result:
            self.tell(f"{sentence}{', and no webhook arrives' if unannounced else ''}.")
        return result
