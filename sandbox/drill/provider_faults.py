"""Faults that are aimed at no order: on look-ups, lists and webhooks."""

import itertools
from collections import Counter

from sandbox.drill.script import LEASE_SECONDS, LONGEST_LAG_LEASES, Conditions
from sandbox.providers.client import Sandbox

# Calls that move money get only the faults that their order's plan names.
OPERATIONS = ("read", "list", "close", "recipient")
# A 429 or a hang holds up the calls after it too, so these two are rarer.
CHANCES = {
    "error": 0.015,
    "unavailable": 0.015,
    "drop": 0.015,
    "garbage": 0.015,
    "rate_limit": 0.004,
    "hang": 0.004,
}


class ProviderFaults:
    def __init__(self, sandbox: Sandbox, seed: int) -> None:
        self.counts: Counter[str] = Counter()
        self.conditions = Conditions()
        self._sandbox = sandbox
        self._seed = seed
        # The providers' own limits are off, so that they cannot cover for the service.
        sandbox.configure(fee_bps=150, refund_cap=False, one_refund_at_a_time=False)
        sandbox.configure("flutterwave", pays_repeated_reference=True)
        sandbox.webhooks(seed=seed)

    def arm_look_ups(self) -> None:
        pairs = itertools.product(OPERATIONS, CHANCES)
        for seed, (operation, kind) in enumerate(pairs, self._seed):
            self._sandbox.fault(
                kind,
                operation=operation,
                when="after" if kind in ("drop", "garbage") else "before",
                times=None,
                probability=CHANCES[kind],
                seed=seed,
                seconds=LEASE_SECONDS if kind == "hang" else 1,
            )

    def set_conditions(self, conditions: Conditions) -> None:
        if conditions.lag_leases > self.conditions.lag_leases:
            self.counts["list_lag"] += 1
        if conditions.shuffle_leases > self.conditions.shuffle_leases:
            self.counts["webhook_reordering"] += 1
        self.conditions = conditions
        self._sandbox.configure(list_lag_seconds=conditions.lag_leases * LEASE_SECONDS)
        self._sandbox.webhooks(
            copies=conditions.copies,
            loss=conditions.loss,
            delay_seconds=conditions.delay_leases * LEASE_SECONDS,
            shuffle_seconds=conditions.shuffle_leases * LEASE_SECONDS,
        )

    def forget_keys(self) -> None:
        self._sandbox.forget_keys()
        self.counts["forgotten_keys"] += 1

    def clear(self) -> None:
        self._sandbox.heal()
        self.set_conditions(Conditions())
        # The lists catch up.
        self._sandbox.advance(LONGEST_LAG_LEASES * LEASE_SECONDS)
