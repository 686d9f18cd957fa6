"""Plots about paying sellers."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import HOUR, LEASE
from tests.simulation.plan import do
from tests.simulation.plots.cast import (
    HEAR,
    PART,
    PRICE,
    PROVIDERS,
    SEND,
    WITH_DISPUTES,
    Cast,
    Scene,
)


def share_overtaken(cast: Cast) -> Iterator[Scene]:
    """An automatic payout cannot leave yet, and by the time that it can, things have changed."""
    seller = cast.seller("automatic")
    order, sale = cast.sale(WITH_DISPUTES, seller)
    change = cast.one_of(
        cast.taken_back(order),
        cast.taken_back(order),
        do.refund(order=order, amount=cast.one_of(PART, PRICE)),
        do.change_destination(seller=seller, provider=cast.one_of(*PROVIDERS)),
    )
    later = do.wait(seconds=2 * LEASE)
    yield cast.one_of(
        [*sale, do.outage(about=seller), do.work(), change, do.work(), do.recover(), later],
        [*sale, do.pause(), do.work(), change, do.resume(), later],
        [*sale, change, do.idle(seconds=LEASE), do.work()],
        [*sale, *cast.frozen_over(change, do.idle(seconds=15 * LEASE))],
    )


def share_comes_back(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale(WITH_DISPUTES, cast.seller("automatic"), hold=True)
    yield sale
    release = do.release(order=order)
    if cast.chance():
        yield [do.dispute(order=order), do.work(), release, do.work()]
        yield [do.dispute(order=order, status="won")]
    else:
        yield [do.refund(order=order, amount=PART), do.work(), release, do.work()]
        yield [do.fail_late(about=order), do.work(), do.declare_final(about=order)]


def earned_in_another_mode(cast: Cast) -> Iterator[Scene]:
    mode = cast.one_of("paused", "manual")
    seller = cast.seller(mode if mode == "manual" else "automatic")
    _, sale = cast.sale(seller=seller)
    yield [do.set_payouts(seller=seller, payouts=mode), *sale, do.work()]
    yield [do.set_payouts(seller=seller, payouts="automatic")]


def small_shares(cast: Cast) -> Iterator[Scene]:
    """Each is below the provider's minimum, and two together are not."""
    seller = cast.seller("automatic")
    for _ in range(2):
        yield [*cast.sale(seller=seller, share=700)[1], do.work()]


def given_up_and_paid_again(cast: Cast) -> Iterator[Scene]:
    seller = cast.seller(mode := cast.one_of("manual", "manual", "automatic"))
    ask = [do.pay_out(seller=seller, amount=cast.one_of(PART, 7000))] * (mode == "manual")
    yield [*cast.sale(seller=seller)[1], *cast.given_up("payout", seller, *ask)]
    again = cast.one_of(do.replace_failed(about=seller), do.pay_out(seller=seller))
    turn_up, cut = cast.turns_up(), do.fault(kind="drop", operation="payout")
    yield cast.one_of(
        [again, *turn_up, SEND],
        [*turn_up, again, SEND],
        [again, do.work(), *turn_up],
        [cut, again, do.work(), *turn_up, do.reconcile()],
    )


def given_up_and_retried(cast: Cast) -> Iterator[Scene]:
    seller = cast.seller(mode := cast.one_of("manual", "manual", "automatic"))
    ask = [do.pay_out(seller=seller, amount=PART)] * (mode == "manual")
    yield [*cast.sale(seller=seller)[1], *cast.given_up("payout", seller, *ask)]
    yield [do.retry(about=seller), *cast.maybe(SEND, probability=0.2), *cast.turns_up(), SEND]


def key_in_use(cast: Cast) -> Iterator[Scene]:
    seller = cast.seller("manual")
    taken = do.pay_in_dashboard(seller=seller, amount=2000, under_our_key=True)
    yield [*cast.sale(seller=seller)[1], do.pay_out(seller=seller, amount=PART), taken, do.work()]


def unknown_at_flutterwave(cast: Cast) -> Iterator[Scene]:
    """It is never sent again, however long the look-ups find nothing."""
    seller = cast.seller("manual")
    moved = cast.move(seller, ["flutterwave"], approved=1)
    lost = [*cast.lost_send("payout"), do.pay_out(seller=seller, amount=PART), do.work()]
    blind = do.fault(kind="unavailable", operation="list", times=None)
    later = cast.one_of([do.wait(seconds=LEASE)], [blind, do.wait(seconds=6 * LEASE)])
    yield [*moved, *cast.sale(seller=seller)[1], *lost, *later, do.recover()]


def refused_or_returned(cast: Cast) -> Iterator[Scene]:
    seller = cast.seller(mode := cast.one_of("manual", "automatic"))
    _, sale = cast.sale(seller=seller)
    ask = [do.pay_out(seller=seller)] * (mode == "manual")
    trouble = cast.one_of(
        do.run_dry(), cast.refusal("payout"), cast.refusal("recipient"), do.switch(payouts="fail")
    )
    yield cast.one_of(
        [*sale, trouble, *ask, do.work(), do.recover()],
        [*sale, trouble, *ask, do.work(), do.recover()],
        [*sale, *ask, do.work(), do.fail_late(about=seller), do.work()],
    )
    yield cast.maybe(cast.one_of(do.retry, do.replace_failed)(about=seller), do.work())


def request_overtaken(cast: Cast) -> Iterator[Scene]:
    """The shop asks for the whole balance, which changes before the payout has left."""
    seller = cast.seller("manual")
    order, sale = cast.sale(WITH_DISPUTES, seller)
    yield sale
    change = cast.one_of(
        [do.refund(order=order, amount=PART)],
        [cast.taken_back(order, unannounced=False), HEAR],
        [do.pay_in_dashboard(seller=seller, amount=2000), do.reconcile()],
        [do.change_destination(seller=seller, provider=cast.one_of(*PROVIDERS))],
        [do.set_payouts(seller=seller, payouts="paused")],
    )
    yield [do.pay_out(seller=seller), *change, do.work()]
    yield cast.maybe(do.withdraw(about=seller), probability=0.15)
    yield [do.set_payouts(seller=seller, payouts="manual")]


def unknown_for_long(cast: Cast) -> Iterator[Scene]:
    """Whether it may be sent again depends on the provider, the time, and what is still owed."""
    seller = cast.seller(mode := cast.one_of("manual", "automatic"))
    order, sale = cast.sale(seller=seller)
    ask = [do.pay_out(seller=seller)] * (mode == "manual")
    meanwhile = cast.one_of(
        [do.identify(about=seller)],
        [do.idle(seconds=25 * HOUR)],
        [do.refund(order=order, amount=PRICE)],
        [do.refund(order=order, amount=PRICE)],
        [cast.one_of(do.pause(), do.set_payouts(seller=seller, payouts="paused"))],
    )
    yield [
        *(*sale, *cast.lost_send("payout"), *ask, do.work()),
        *(*meanwhile, do.wait(seconds=11 * LEASE)),
        *(do.recover(), do.resume(), do.set_payouts(seller=seller, payouts=mode)),
    ]


PLOTS = {
    share_overtaken: 6,
    share_comes_back: 2,
    earned_in_another_mode: 2,
    small_shares: 1,
    given_up_and_paid_again: 5,
    given_up_and_retried: 2,
    key_in_use: 1,
    unknown_at_flutterwave: 2,
    refused_or_returned: 3,
    request_overtaken: 4,
    unknown_for_long: 3,
}
