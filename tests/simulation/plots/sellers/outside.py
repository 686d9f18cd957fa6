"""Plots about cash, adjustments, payouts by hand, and refunds that are sent as payouts."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import LEASE
from tests.simulation.plan import do
from tests.simulation.plots.cast import HEAR, PART, PRICE, SEND, Cast, Scene
from tests.simulation.plots.sellers.earning import earner


def cash_on_delivery(cast: Cast) -> Iterator[Scene]:
    """Often the customer has a link too, and pays it just before or after."""
    seller = cast.seller(cast.one_of("manual", "automatic", "automatic"))
    order, place = cast.order(seller, **cast.one_of({}, {}, {"hold": True}))
    collector = cast.one_of("", seller, seller, cast.one_of(*cast.sellers))
    cash = do.pay_in_cash(order=order, collected_by=collector)
    link, online = cast.check_out(order), do.pay(order=order, unannounced=cast.chance(0.3))
    yield [place]
    yield cast.one_of(
        [cash, do.work()],
        [link, online, cash, do.work()],
        [link, cash, online, do.work()],
        [link, cash, do.work(), online, do.work()],
        [link, online, HEAR, cash, do.work()],
    )
    otherwise = cast.one_of("external", "collector")
    refund = do.refund(order=order, amount=cast.one_of(PART, PRICE), otherwise=otherwise)
    yield [*cast.maybe(refund), do.release(order=order), do.work()]
    yield cast.maybe(*cast.sale(seller=seller)[1], do.pay_out(seller=seller), do.work())


def overtaken_by_a_booking(cast: Cast) -> Iterator[Scene]:
    """A penalty or a payout by hand comes while a payout waits, or while its outcome is unknown."""
    seller, _, sale, ask = earner(cast)
    booking = cast.one_of(
        do.adjust(seller=seller, amount=cast.one_of(-1500, -9000)),
        do.pay_by_hand(seller=seller, amount=cast.one_of(PART, 7000)),
    )
    later = do.wait(seconds=2 * LEASE)
    yield cast.one_of(
        [*sale, *ask, booking, do.work()],
        [*sale, do.pause(), *ask, do.work(), booking, do.resume(), later],
        [*sale, *ask, *cast.frozen_over(booking)],
        [*sale, *cast.lost_send("payout"), *ask, do.work(), booking, do.recover(), later],
    )
    yield cast.maybe(do.adjust(seller=seller, amount=cast.one_of(500, 9000)), do.work())


def adjusted_in_another_mode(cast: Cast) -> Iterator[Scene]:
    seller = cast.seller("automatic")
    yield [do.set_payouts(seller=seller, payouts=cast.one_of("paused", "manual", "scheduled"))]
    yield [do.adjust(seller=seller, amount=5000), *cast.sale(seller=seller)[1]]
    yield [cast.one_of(do.adjust(seller=seller, amount=-1500), do.pay_by_hand(seller=seller))]
    yield [do.set_payouts(seller=seller, payouts="automatic"), do.wait(seconds=15)]


def refund_by_payout(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale(["wave"])
    yield sale
    ask = do.refund(order=order, amount=PART, otherwise="payout")
    portal = do.refund_in_dashboard(order=order, unannounced=True)
    again = cast.one_of(
        do.replace_failed(about=order),
        do.retry(about=order),
        do.refund(order=order, amount=PRICE),
    )
    yield from cast.one_of(
        [[ask, do.work()], [ask, do.work()]],
        [[ask, portal, do.work()]],
        [[ask, do.work()], [portal]],
        [[ask, do.work(), do.fail_late(about=order), do.reconcile()], [again, do.work()]],
        [[cast.refusal("payout"), ask, do.work(), do.recover()], [again, do.work()]],
        [cast.given_up("payout", order, ask), [again, *cast.turns_up(), SEND]],
        [[do.run_dry(), ask, do.work(), *cast.maybe(portal), do.top_up()]],
        [[do.set_limit(amount=5000), ask, ask, do.work()], [do.approve_payouts(by=cast.person())]],
    )


PLOTS = {
    cash_on_delivery: 5,
    overtaken_by_a_booking: 4,
    adjusted_in_another_mode: 2,
    refund_by_payout: 5,
}
