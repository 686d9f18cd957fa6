"""The orders and sellers of one world, and the scenes that many plots share."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tests.simulation.audit.evidence import FINANCE, HOUR, LEASE
from tests.simulation.plan import Interruption, Step, do

T = TypeVar("T")
# Steps that follow each other closely. Other plots' scenes come between a plot's own.
Scene = list[Step]

PROVIDERS = ("stripe", "paystack", "flutterwave", "wave")
WITH_DISPUTES = PROVIDERS[:3]
PRICE, PART = 10_000, 3000
COOLING_OFF = 31 * LEASE
# Just past the time for which a restart holds outgoing money.
CATCH_UP = 45
_SELLERS = ("Awa", "Bintou", "Coumba")


class Cast:
    def __init__(self, dice: random.Random) -> None:
        self.dice = dice
        self.orders: list[str] = []
        self.sellers: dict[str, str] = {}  # how each is paid at first
        self.opening: Scene = []
        # Whether it has a plot from `sellers`. Only then is their noise thrown in too.
        self.is_marketplace = False

    def one_of(self, *choices: T) -> T:
        return self.dice.choice(choices)

    def chance(self, probability: float = 0.5) -> bool:
        return self.dice.random() < probability

    def maybe(self, *steps: Step, probability: float = 0.5) -> Scene:
        return list(steps) if self.chance(probability) else []

    def seller(self, payouts: str) -> str:
        """One who is paid in this way, unless the world has no room for another."""
        fitting = [name for name, mode in self.sellers.items() if mode == payouts]
        if len(self.sellers) == len(_SELLERS) or (fitting and self.chance()):
            return self.one_of(*(fitting or self.sellers))
        name = _SELLERS[len(self.sellers)]
        self.sellers[name] = payouts
        provider = self.one_of(*PROVIDERS)
        self.opening.append(do.add_seller(seller=name, provider=provider, payouts=payouts))
        return name

    def order(self, seller: str = "", share: int = 8000, **terms: Any) -> tuple[str, Step]:
        """Its name, and the step that places it."""
        self.orders.append(name := f"order {len(self.orders) + 1}")
        if not seller and self.chance(0.25):
            seller = self.seller(self.one_of("manual", "automatic"))
        shares = {seller: share} if seller else {}
        if seller and self.chance(0.1):
            shares.setdefault(self.one_of(*self.sellers), 1500)
        if seller and self.chance(0.3):
            terms["commission_bps"] = 1000
        if seller and self.is_marketplace and self.chance(0.3):
            terms["commission"] = self.one_of(0, share // 7, share // 3)
        return name, do.place_order(order=name, amount=PRICE, shares=shares, **terms)

    def sale(
        self, at: Sequence[str] = PROVIDERS, seller: str = "", **terms: Any
    ) -> tuple[str, Scene]:
        """An order that is paid. Its webhooks are often lost, so the customer brings the news."""
        order, place = self.order(seller, **terms)
        pay = do.pay(order=order, unannounced=self.chance(0.7))
        return order, [place, self.check_out(order, at), pay, do.come_back(order=order)]

    def check_out(self, order: str, at: Sequence[str] = PROVIDERS) -> Step:
        provider = self.one_of(*at)
        flow = self.one_of("hosted", "embedded") if provider == "stripe" else "hosted"
        return do.check_out(order=order, provider=provider, flow=flow)

    def person(self) -> str:
        return self.one_of(*FINANCE)

    def move(self, seller: str, at: Sequence[str] = PROVIDERS, approved: float = 0) -> Scene:
        """The shop changes the seller's destination, and finance may approve that at once."""
        approve = do.approve_destination(seller=seller, by=self.person())
        change = do.change_destination(seller=seller, provider=self.one_of(*at))
        return [change, *self.maybe(approve, probability=approved)]

    def taken_back(self, order: str, **how: Any) -> Step:
        """Money goes back to the customer without the service's asking."""
        action = self.one_of(do.refund_in_dashboard, do.dispute)
        how.setdefault("unannounced", self.chance(0.6))
        return action(order=order, amount=self.one_of(None, None, 8000, PART), **how)

    def lost_send(self, operation: str) -> Scene:
        """The next refund or payout gets no verdict: it stalls, is hidden, or never arrives."""
        cut = self.one_of("drop", "error", "error", "unavailable", "garbage")
        stall, hide = do.stall(operation=operation), do.switch(list_lag_seconds=HOUR)
        after = do.fault(kind=cut, operation=operation, when="after")
        before = do.fault(kind=cut, operation=operation)
        return self.one_of([stall], [stall], [hide, do.lose_webhooks(), after], [before])

    def given_up(self, operation: str, about: str, *ask: Step) -> Scene:
        """A send is lost, and finance says that it never happened."""
        lost = [*self.lost_send(operation), *ask, do.work(), do.recover()]
        return [*lost, do.idle(seconds=COOLING_OFF), do.give_up(about=about)]

    def turns_up(self) -> Scene:
        """A stalled send arrives, or a list stops lagging."""
        return [do.land(unannounced=self.chance()), do.idle(seconds=COOLING_OFF)]

    def refusal(self, operation: str) -> Step:
        return do.fault(kind="refuse", operation=operation, when=self.one_of("before", "after"))

    def frozen_over(self, *meanwhile: Step) -> Scene:
        """A worker looks or claims, freezes while these steps are played, and goes on to send."""
        point, nth = self.one_of(*(("after a call", n) for n in (1, 2, 3, 4)), ("before a send", 1))
        freeze = Interruption("freeze", point, nth, len(meanwhile))
        return [replace(SEND, interruption=freeze), *meanwhile, do.work()]


# The service hears what has happened, but sends nothing yet.
HEAR = do.work(only="webhooks.process")
# It sends before it has heard, so only its own look-ups can save it.
SEND = do.work(only="payments.send")
