"""One run: the plan is played under faults, the faults stop, and the stack is checked."""

import contextlib
import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sandbox.drill import checks
from sandbox.drill.api import Api, Unexpected
from sandbox.drill.checks import cases, ledger
from sandbox.drill.checks.rules import Violation
from sandbox.drill.clock import Clock, Stalled
from sandbox.drill.evidence import Evidence
from sandbox.drill.history import Request, Row, Story
from sandbox.drill.planning import ORDERS_A_ROUND, SCENARIOS
from sandbox.drill.play import Play
from sandbox.drill.provider_faults import ProviderFaults
from sandbox.drill.receiver import Receiver
from sandbox.drill.script import LEASE_SECONDS, SWEEP_SECONDS, OrderPlan, Plan
from sandbox.drill.stack_faults import StackFaults
from sandbox.launcher.stack import Stack
from sandbox.providers.client import Sandbox

# Each waits for its own answers, so the load fits itself to the machine.
ORDERS_AT_ONCE = 20
RECEIVER_FAILURE_RATE = 0.05
COMMAND_SECONDS = 3600


@dataclass
class Result:
    plan: Plan
    evidence: Evidence
    faults: Counter[str]
    cases: list[Row]
    violations: list[Violation]
    settle_seconds: float | None  # None if it never settled


def run_drill(
    plan: Plan, folder: Path, patience_seconds: float, say: Callable[[str], None], pgbouncer: bool
) -> Result:
    environment = {
        "PAYONCE_LEASE_SECONDS": str(LEASE_SECONDS),
        "PAYONCE_LIST_LAG_SECONDS": str(LEASE_SECONDS),
        "PAYONCE_SWEEP_SECONDS": str(SWEEP_SECONDS),
    }
    stack = Stack(
        folder,
        environment=environment,
        webs=2,
        web_processes=1,
        workers=2,
        restart=False,
        pgbouncer=pgbouncer,
    )
    clock = Clock(patience_seconds)
    with contextlib.ExitStack() as cleanup:
        # The clients are joined last: with the stack gone, none of their calls can hang.
        pool = cleanup.enter_context(ThreadPoolExecutor(ORDERS_AT_ONCE))
        receiver = cleanup.enter_context(contextlib.closing(Receiver(plan.seed)))
        cleanup.enter_context(stack)
        sandbox = cleanup.enter_context(Sandbox(stack.providers_url))
        api = Api(list(stack.urls.values()), stack.api_key, clock)
        cleanup.callback(api.close)
        cleanup.callback(clock.over.set)
        return _Run(plan, stack, sandbox, api, receiver, clock, pool, say).run()


@dataclass
class _Run:
    plan: Plan
    stack: Stack
    sandbox: Sandbox
    api: Api
    receiver: Receiver
    clock: Clock
    pool: ThreadPoolExecutor
    say: Callable[[str], None]

    def __post_init__(self) -> None:
        self.stack_faults = StackFaults(self.stack, self.clock)
        self.provider_faults = ProviderFaults(self.sandbox, self.plan.seed)
        self.stories = {order.number: Story(order) for order in self.plan.orders}
        self.futures: list[Future[bool]] = []

    def run(self) -> Result:
        self._subscribe()
        if self.plan.background_faults:
            self.provider_faults.arm_look_ups()
            self.receiver.failure_rate = RECEIVER_FAILURE_RATE
        self._play_rounds()
        while wait(self.futures, timeout=5).not_done:
            self.stack_faults.revive()
        for future in self.futures:
            future.result()
        self.provider_faults.clear()
        self.receiver.failure_rate = 0

        self.say("The faults have stopped. Waiting for everything to settle.")
        result = self._settle()
        # Only now, since reconciliation would make up for whatever the service had missed.
        self.say("Comparing the ledger with the providers' books.")
        result.violations += self._audit(result.evidence)
        for part in self.stack_faults.died:
            result.violations.append(Violation("part_died", f"The {part} ended by itself."))
        return result

    def _subscribe(self) -> None:
        request = Request("receiver", "webhook-endpoints", {"url": self.receiver.url})
        answer = self.api.insist(Story(self.plan.orders[0]), request)
        if not answer.ok:
            raise Unexpected(f"The shop's receiver was refused: {answer.data.get('detail')}")

    def _play_rounds(self) -> None:
        rounds, begun = self.plan.rounds, 0
        aimed = (each.aimed for each in rounds if each.aimed)
        upcoming = self._prepare(next(aimed, None))
        for number, each in enumerate(rounds, 1):
            self.provider_faults.set_conditions(each.conditions)
            starts = [self._start(order) for order in each.orders]
            if starts:
                starts[len(starts) // 2].wait()
            begun += len(each.orders) + bool(each.aimed)
            if each.fault_name:
                self.say(
                    f"Round {number} of {len(rounds)}, {begun} orders begun: {each.fault_name}"
                )
            elif begun % ORDERS_A_ROUND == 0:
                self.say(f"{begun} orders begun")
            if each.stack_fault:
                self.stack_faults.inject(each.stack_fault)
            if each.aimed and upcoming:
                ready, upcoming = upcoming, self._prepare(next(aimed, None))
                self._strike(*ready)
            self.stack_faults.revive()

    def _play(self, order: OrderPlan) -> Play:
        return Play(self.stories[order.number], self.api, self.sandbox, self.clock)

    def _start(self, order: OrderPlan) -> threading.Event:
        play, started = self._play(order), threading.Event()

        def steps() -> None:
            started.set()
            self.clock.sleep(order.delay_seconds)
            SCENARIOS[order.scenario].play(play)
            play.retry_late()

        self.futures.append(self.pool.submit(_attempt, play, steps))
        return started

    def _prepare(self, order: OrderPlan | None) -> tuple[Play, Future[bool]] | None:
        """Bring an aimed fault's order up to its moment, ahead of its round."""
        if order is None:
            return None
        play = self._play(order)
        return play, self.pool.submit(_attempt, play, lambda: SCENARIOS[order.scenario].play(play))

    def _strike(self, play: Play, prepared: Future[bool]) -> None:
        strike = SCENARIOS[play.plan.scenario].strike
        assert strike
        steps = partial(strike, play, self.stack_faults, self.provider_faults)
        if prepared.result() and _attempt(play, steps):
            self.futures.append(self.pool.submit(_attempt, play, play.retry_late))

    def _settle(self) -> Result:
        """Look until nothing is left that time could mend, or until that has stopped shrinking."""
        calm = progress = time.monotonic()
        fewest = float("inf")
        earlier: set[Violation] = set()
        while True:
            self.stack_faults.revive()
            began = time.monotonic()
            is_last = began - progress > self.clock.patience_seconds
            evidence = self._gather()
            violations, open_cases = checks.check(evidence), []
            if is_last or not _worth_waiting_for(violations, earlier):
                open_cases = json.loads(self.stack.run("cases", "--json").stdout)
                violations += [*cases.check(evidence, open_cases), *self._stuck_keys()]
            waiting, earlier = _worth_waiting_for(violations, earlier), set(violations)
            if is_last or not waiting:
                settled = all(violation.is_lasting for violation in violations)
                seconds = began - calm if settled else None
                return Result(self.plan, evidence, self._faults(), open_cases, violations, seconds)
            if waiting < fewest:
                fewest, progress = waiting, time.monotonic()
                self.say(f"Still to settle: {waiting}")
            # Looking must leave the workers most of the machine.
            self.clock.sleep(max(1, time.monotonic() - began))

    def _gather(self) -> Evidence:
        return Evidence(
            stories=list(self.stories.values()),
            outages=self.stack_faults.outages,
            aged=self.stack_faults.aged,
            orders=list(self.api.everything("orders")),
            refunds=list(self.api.everything("refunds")),
            payouts=list(self.api.everything("payouts")),
            sellers=list(self.api.everything("sellers")),
            deliveries=list(self.receiver.deliveries),
            calls=[
                *self.sandbox.calls(operation="refund"),
                *self.sandbox.calls(operation="payout"),
            ],
            movements=self.sandbox.movements(),
        )

    def _stuck_keys(self) -> Iterator[Violation]:
        for key in json.loads(self.stack.run("keys", "stuck", "--json").stdout):
            story = self.stories.get(int(key["key"].partition("-")[0]))
            yield Violation("unsettled", f"Key {key['key']} of {key['endpoint']} is stuck.", story)

    def _audit(self, evidence: Evidence) -> Iterator[Violation]:
        for command in ("reconcile", "verify_books"):
            outcome = self.stack.run(command, check=False, timeout=COMMAND_SECONDS)
            if outcome.returncode:
                lines = (outcome.stdout + outcome.stderr).splitlines()
                news = [line.strip() for line in lines if not line.endswith(("agrees", "far..."))]
                yield Violation("ledger_differs", f"`payonce {command}`: {' '.join(news[-10:])}")
        export = self.stack.run("export_ledger", timeout=COMMAND_SECONDS).stdout
        yield from ledger.check(evidence, export)

    def _faults(self) -> Counter[str]:
        faults = self.stack_faults.counts + self.provider_faults.counts
        for kind, count in self.sandbox.fired().items():
            faults[kind if kind.startswith("webhook") else f"provider_{kind}"] = count
        faults["receiver_error"] = sum(not each.taken for each in self.receiver.deliveries)
        return +faults


def _attempt(play: Play, steps: Callable[[], object]) -> bool:
    """Whether the steps came to their end. If not, the order's history says why."""
    try:
        steps()
    except Stalled as error:
        play.story.complaints.append(("stalled", str(error)))
    except Unexpected as error:
        play.story.complaints.append(("unexpected_answer", str(error)))
    else:
        return True
    return False


def _worth_waiting_for(violations: list[Violation], earlier: set[Violation]) -> int:
    """How many time could mend, leaving out orders that are broken for good.

    A look is not a snapshot, so an order is given up only once a second look agrees.
    """
    broken = {v.story.plan.number for v in violations if v.story and v in earlier and v.is_lasting}
    passing = (violation for violation in violations if not violation.is_lasting)
    return sum(not (v.story and v.story.plan.number in broken) for v in passing)
