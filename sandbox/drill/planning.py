"""From a seed to a plan."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from sandbox.drill.aimed import AIMED
from sandbox.drill.scenarios import ORDINARY
from sandbox.drill.script import (
    PROVIDERS,
    CallFault,
    Conditions,
    OrderPlan,
    Plan,
    Round,
    StackFault,
)
from sandbox.drill.stack_faults import STACK_FAULTS

DEFAULT_ORDERS = 120
ORDERS_A_ROUND = 25
SCENARIOS = ORDINARY | AIMED

# A provider call's deadline is 0.6 of a lease, and an unknown refund is a case after two leases.
ANY_CALL = (
    CallFault("rate_limit"),
    CallFault("error"),
    CallFault("error", "after"),
    CallFault("error", status=502),
    CallFault("unavailable"),
    CallFault("unavailable", "after"),
    CallFault("garbage", "after"),
    CallFault("drop"),
    CallFault("drop", "after"),
    CallFault("hang", leases=0.8),
    CallFault("hang", leases=3),
    CallFault("hang", "after", leases=1.2),
    CallFault("drip", leases=0.8),
)
MONEY_OUT = (
    *ANY_CALL,
    CallFault("refuse"),
    CallFault("refuse", "after"),
    CallFault("unknown_status"),
)
CALL_FAULTS = {
    "start": (*ANY_CALL, CallFault("refuse")),
    "capture": ANY_CALL,
    "refund": MONEY_OUT,
    "payout": MONEY_OUT,
}
CONDITIONS = (
    Conditions(copies=3),
    Conditions(copies=2, shuffle_leases=0.5, loss=0.2),
    Conditions(delay_leases=0.5, lag_leases=1),
    Conditions(loss=0.5, shuffle_leases=0.3),
    Conditions(lag_leases=2),
)

T = TypeVar("T")


def make_plan(seed: int, orders: int | None = None, only: Sequence[str] = ()) -> Plan:
    dealer = _Dealer(random.Random(seed))
    if only:
        return Plan(seed, tuple(_chosen_rounds(dealer, orders, only)), background_faults=False)
    return Plan(seed, tuple(_rounds(dealer, orders or DEFAULT_ORDERS)), background_faults=True)


class _Dealer:
    """Deals from shuffled decks, so that even a short run meets every card."""

    def __init__(self, dice: random.Random) -> None:
        self.dice = dice
        self._numbers = itertools.count(1)
        self._faults = {name: self.deck(cards) for name, cards in CALL_FAULTS.items()}
        self._providers = {name: self.deck(s.providers) for name, s in SCENARIOS.items()}

    def deck(self, cards: Sequence[T]) -> Iterator[T]:
        while True:
            yield from self.dice.sample(cards, len(cards))

    def order(self, scenario: str, provider: str = "") -> OrderPlan:
        return OrderPlan(
            number=next(self._numbers),
            scenario=scenario,
            provider=(provider := provider or next(self._providers[scenario])),
            other=self.dice.choice([name for name in PROVIDERS if name != provider]),
            amount=self.dice.randrange(400_000, 1_000_000),
            seed=self.dice.getrandbits(32),
        )

    def order_with_faults(self, scenario: str) -> OrderPlan:
        order, dice = self.order(scenario), self.dice
        in_dollars = "wave" not in (order.provider, order.other) and dice.random() < 0.5
        if in_dollars and not SCENARIOS[scenario].has_seller:
            order = replace(order, currency="USD", amount=order.amount * 100 + dice.randrange(100))
        faults = {}
        for operation, deck in self._faults.items():
            count = dice.choice((0, 0, 0, 1) if operation == "start" else (0, 1, 1, 2))
            faults[operation] = tuple(itertools.islice(deck, count))
        return replace(
            order,
            faults=faults,
            loses_keys=dice.random() < 0.25,
            delay_seconds=dice.uniform(0, 2),
        )


def _rounds(dealer: _Dealer, orders: int) -> Iterator[Round]:
    faults = [*STACK_FAULTS, *AIMED]
    count = max(min(len(faults), orders), math.ceil(orders / ORDERS_A_ROUND))
    scenarios, conditions, dice = dealer.deck(list(ORDINARY)), dealer.deck(CONDITIONS), dealer.dice
    for index, fault in zip(range(count), dealer.deck(faults), strict=False):
        size = len(range(index, orders, count))
        aimed, stack_fault = None, None
        if fault in AIMED:
            aimed, size = dealer.order(fault), size - 1
        else:
            stack_fault = StackFault(
                fault, dice.uniform(0.3, 1), dice.randrange(2), dice.uniform(1.1, 1.6)
            )
        others = tuple(map(dealer.order_with_faults, itertools.islice(scenarios, size)))
        yield Round(others, next(conditions), stack_fault, aimed)


def _chosen_rounds(dealer: _Dealer, orders: int | None, only: Sequence[str]) -> Iterator[Round]:
    """By default, each of the scenarios once with each provider that it can use."""
    turns = (
        [(name, provider) for provider in SCENARIOS[name].providers] for name in dict.fromkeys(only)
    )
    pairs = [pair for turn in itertools.zip_longest(*turns) for pair in turn if pair]
    for name, provider in itertools.islice(itertools.cycle(pairs), orders or len(pairs)):
        order = dealer.order(name, provider)
        yield Round(aimed=order) if name in AIMED else Round(orders=(order,))
