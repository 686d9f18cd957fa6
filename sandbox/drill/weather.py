"""Faults that are aimed at no order: on look-ups, lists and webhooks."""

import itertools
from collections import Counter

from sandbox.drill.script import LEASE_SECONDS, LONGEST_LAG_LEASES, Weather
from sandbox.providers.client import Sandbox

# Calls that move money get only the troubles that their order's plan names.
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


class Sky:
    def __init__(self, sandbox: Sandbox, seed: int) -> None:
        self.counts: Counter[str] = Counter()
        self.weather = Weather()
        self._sandbox = sandbox
        self._seed = seed
        # The providers' own limits are off, so that they cannot cover for the service.
        sandbox.configure(fee_bps=150, refund_cap=False, one_refund_at_a_time=False)
        sandbox.configure("flutterwave", pays_repeated_reference=True)
        sandbox.webhooks(seed=seed)

    def trouble_look_ups(self) -> None:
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

    def turn(self, weather: Weather) -> None:
        if weather.lag_leases > self.weather.lag_leases:
            self.counts["list_lag"] += 1
        if weather.shuffle_leases > self.weather.shuffle_leases:
            self.counts["webhook_reordering"] += 1
        self.weather = weather
        self._sandbox.configure(list_lag_seconds=weather.lag_leases * LEASE_SECONDS)
        self._sandbox.webhooks(
            copies=weather.copies,
            loss=weather.loss,
            delay_seconds=weather.delay_leases * LEASE_SECONDS,
            shuffle_seconds=weather.shuffle_leases * LEASE_SECONDS,
        )

    def forget_keys(self) -> None:
        self._sandbox.forget_keys()
        self.counts["forgotten_keys"] += 1

    def clear(self) -> None:
        self._sandbox.heal()
        self.turn(Weather())
        # The lists catch up.
        self._sandbox.advance(LONGEST_LAG_LEASES * LEASE_SECONDS)
