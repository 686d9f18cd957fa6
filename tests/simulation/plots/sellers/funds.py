"""Plots about an account that cannot cover its payouts."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import LEASE
from tests.simulation.plan import do
from tests.simulation.plots.cast import COOLING_OFF, PART, PRICE, Cast, Scene
from tests.simulation.plots.sellers.earning import earner


def runs_dry(cast: Cast) -> Iterator[Scene]:
    seller, order, sale, ask = earner(cast)
    dry = [do.run_dry(left=cast.one_of(0, 2000)), do.idle(seconds=2 * LEASE)]
    meanwhile = cast.one_of(
        [],
        [do.top_up(amount=PART), do.wait(seconds=15)],
        [do.refund(order=order, amount=cast.one_of(PART, PRICE))],
        [do.pay_by_hand(seller=seller, amount=PART)],
        [do.withdraw(about=seller), do.retry(about=seller)],
        cast.move(seller, approved=0.5),
    )
    yield [*dry, *sale, *ask, do.work(), do.wait(seconds=15), *meanwhile]
    yield [do.top_up()]


def refused_for_lack_of_funds(cast: Cast) -> Iterator[Scene]:
    """The balance cannot be read, so only the provider's refusal tells, and its key is spent."""
    seller, _, sale, ask = earner(cast)
    blind = [do.switch(balance_unauthorized=True), do.run_dry()]
    lost, again = cast.lost_send("payout"), do.wait(seconds=11 * LEASE)
    unheard = do.fault(kind="drop", operation="payout", when="after")
    first = cast.one_of([], [], lost, [unheard])
    yield [*blind, *sale, *first, *ask, do.work(), *cast.maybe(again)]
    give_up = [do.idle(seconds=COOLING_OFF), do.give_up(about=seller), do.retry(about=seller)]
    yield cast.one_of(
        [do.top_up()],
        [do.top_up(amount=PRICE), *lost, again, *cast.turns_up()],
        [do.top_up(amount=PRICE), do.land(), again],
        [do.top_up(amount=2 * PRICE), *lost, again, *give_up, *cast.turns_up(), do.work()],
    )
    yield [do.recover(), do.switch(balance_unauthorized=False)]


PLOTS = {runs_dry: 4, refused_for_lack_of_funds: 4}
