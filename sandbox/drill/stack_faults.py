"""Killing and freezing the parts of the stack. One thread does it, one fault at a time."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

import psycopg
import redis

from sandbox.drill.clock import Clock
from sandbox.drill.history import Outage
from sandbox.drill.script import LEASE_SECONDS, StackFault
from sandbox.launcher.stack import Stack

STACK_FAULTS = (
    *("kill_web", "kill_worker", "kill_beat", "freeze_web", "freeze_worker"),
    *("crash_database", "stop_redis", "empty_redis"),
)

# Every refund and payout that may have reached Stripe, since Stripe forgets all their keys.
A_DAY_PASSES = """
UPDATE payments_operation
SET first_sent_at = first_sent_at - interval '25 hours',
    last_sent_at = last_sent_at - interval '25 hours'
WHERE provider = 'stripe' AND status IN ('sending', 'unknown')
    AND coalesce(refund_id, payout_id) IS NOT NULL
RETURNING coalesce(refund_id, payout_id)
"""


class StackFaults:
    def __init__(self, stack: Stack, clock: Clock) -> None:
        self.stack = stack
        self.counts: Counter[str] = Counter()
        self.outages: list[Outage] = []
        self.aged: set[str] = set()  # ids of refunds and payouts
        self.died: list[str] = []  # with no help from us
        self._clock = clock

    def inject(self, fault: StackFault) -> None:
        self._clock.sleep(fault.after_seconds)
        web, worker = self.stack.webs[fault.which], self.stack.workers[fault.which]
        if fault.kind == "empty_redis":
            with redis.Redis.from_url(self.stack.redis_url, socket_timeout=None) as broker:
                broker.flushall()
            self.counts[fault.kind] += 1
        elif fault.kind.startswith("freeze"):
            with self.frozen(fault.kind, web if fault.kind == "freeze_web" else worker):
                self._clock.sleep(fault.leases * LEASE_SECONDS)
        else:
            part, leases = {
                "kill_web": (web, 0),
                "kill_worker": (worker, 0),
                "kill_beat": ("beat", 0),
                "crash_database": ("database", fault.leases / 4),
                "stop_redis": ("broker", fault.leases / 2),
            }[fault.kind]
            with self.dead(fault.kind, part):
                self._clock.sleep(leases * LEASE_SECONDS)

    @contextlib.contextmanager
    def dead(self, kind: str, *parts: str) -> Iterator[None]:
        with self._outage(kind, *parts):
            for part in parts:
                self.stack.kill(part)
            yield
            self.stack.start(*parts)

    @contextlib.contextmanager
    def frozen(self, kind: str, part: str) -> Iterator[None]:
        with self._outage(kind, part):
            self.stack.freeze(part)
            try:
                yield
            finally:
                self.stack.thaw(part)

    def age_stripe_sends(self) -> None:
        """The drill's one write to the database, whose clock cannot be moved. Workers are dead."""
        with psycopg.connect(self.stack.database_url) as connection:
            self.aged.update(row[0] for row in connection.execute(A_DAY_PASSES))

    def revive(self) -> None:
        """Start what is down though nobody killed it, as a supervisor would."""
        down = [name for name, part in self.stack.parts.items() if not part.running]
        self.died += down
        self.stack.start(*down)

    @contextlib.contextmanager
    def _outage(self, kind: str, *parts: str) -> Iterator[None]:
        outages = [Outage(kind, part) for part in parts]
        self.outages += outages
        self.counts[kind] += len(parts)
        try:
            yield
        finally:
            for outage in outages:
                outage.ended = time.time()
