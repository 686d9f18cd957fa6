"""Plots about how customers pay."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import HOUR, LEASE
from tests.simulation.plan import do
from tests.simulation.plots.cast import HEAR, PART, PRICE, WITH_DISPUTES, Cast, Scene


def ordinary_sale(cast: Cast) -> Iterator[Scene]:
    terms = cast.one_of({}, {"hold": True}, {"capture": "manual"})
    order, place = cast.order(**terms)
    yield [
        place,
        cast.check_out(order, ["stripe"]) if "capture" in terms else cast.check_out(order),
    ]
    yield cast.maybe(do.pay(order=order, outcome=cast.one_of("declined", "processing")))
    yield [do.pay(order=order), do.work()]
    if "capture" in terms:
        yield [cast.one_of(do.capture, do.capture, do.cancel)(order=order), do.work()]
    yield cast.maybe(do.refund(order=order, amount=PART, own_part=cast.chance(0.2)))
    if "hold" in terms:
        yield [do.release(order=order)]


def pays_twice(cast: Cast) -> Iterator[Scene]:
    """Paystack's links cannot be closed, so the first can be paid after the second."""
    order, place = cast.order()
    first = cast.check_out(order, ["paystack"])
    yield [place, first, cast.check_out(order, ["stripe", "flutterwave", "wave"])]
    back = do.come_back(order=order)
    paid, again = do.pay(order=order), do.pay(order=order, link=0)
    heard = [paid, back, again, back] if cast.chance(0.75) else [again, paid, HEAR]
    trouble = cast.one_of(
        [],
        [cast.refusal("refund")],
        [cast.taken_back(order)],
        [cast.taken_back(order)],
        [cast.taken_back(order, payment=-1)],
        [do.refund(order=order, amount=cast.one_of(PART, PRICE))],
    )
    yield [*heard, *trouble, do.work()]
    yield cast.maybe(do.fail_late(about=order), do.work(), probability=0.2)
    yield cast.maybe(do.close_cases())
    repay = cast.one_of(do.refund_payment(order=order), do.retry(about=order))
    yield cast.maybe(repay, do.work(), probability=0.3)


def goes_back_and_forth(cast: Cast) -> Iterator[Scene]:
    """The Paystack link is given again each time, and may have been paid while it was left."""
    order, place = cast.order()
    back = cast.check_out(order, ["paystack"])
    yield [place, back]
    for _ in range(cast.one_of(1, 2, 3)):
        away = cast.check_out(order, ["stripe", "flutterwave", "wave"])
        outcome = cast.one_of("paid", "declined", "processing")
        left = do.pay(order=order, link=0, outcome=outcome, unannounced=cast.chance())
        yield [away, *cast.maybe(left, probability=0.25), back]
    yield cast.maybe(do.cancel(order=order), probability=0.2)
    yield [do.pay(order=order, unannounced=cast.chance()), *cast.maybe(do.come_back(order=order))]
    yield [do.pay(order=order, link=cast.one_of(0, -1)), do.work()]


def pays_late(cast: Cast) -> Iterator[Scene]:
    order, place = cast.order(life=10 * LEASE)
    yield [place, cast.check_out(order, ["paystack", "flutterwave"])]
    yield [do.pay(order=order, outcome="processing")]
    yield [do.cancel(order=order) if cast.chance() else do.wait(seconds=12 * LEASE)]
    yield [do.pay(order=order), do.work()]


def pays_the_wrong_amount(cast: Cast) -> Iterator[Scene]:
    order, place = cast.order()
    amount = cast.one_of(PRICE - 1000, PRICE + 1000)
    yield [place, cast.check_out(order), do.pay(order=order, amount=amount), do.work()]
    yield cast.maybe(do.close_cases())
    if cast.chance(0.7):
        repay = do.refund_payment(order=order, external=cast.chance(0.2))
        yield [*cast.maybe(cast.refusal("refund")), repay, do.work(), do.recover()]


def taken_back_before_it_is_read(cast: Cast) -> Iterator[Scene]:
    order, place = cast.order(cast.seller("automatic"))
    sale = [place, cast.check_out(order), do.pay(order=order)]
    lag = cast.maybe(do.switch(list_lag_seconds=HOUR), probability=0.2)
    back = cast.one_of(do.refund_in_dashboard(order=order), cast.taken_back(order))
    yield [*sale, *lag, back, do.idle(seconds=cast.one_of(1, 2 * LEASE, 2 * LEASE)), do.work()]


def unpaid_link_reversed(cast: Cast) -> Iterator[Scene]:
    order, place = cast.order()
    yield [place, cast.check_out(order, ["paystack"]), do.reverse_unpaid(order=order)]
    yield cast.maybe(do.ask_provider(order=order), do.work())


def disputed(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale(WITH_DISPUTES)
    yield sale
    yield [do.dispute(order=order, amount=cast.one_of(None, None, PART)), do.work()]
    yield [do.refund(order=order, amount=cast.one_of(PART, PRICE)), do.work()]
    status, amount = cast.one_of(("won", None), ("lost", None), ("lost", 2000))
    yield cast.maybe(do.dispute(order=order, status=status, amount=amount), probability=0.8)
    yield cast.maybe(do.record_result(order=order, won=cast.chance()), probability=0.3)


def inquired_into(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale(["stripe"])
    yield [*sale, do.work(), do.dispute(order=order, status="inquiry"), *cast.maybe(do.work())]
    yield [do.refund(order=order, amount=cast.one_of(PART, PRICE)), do.work()]
    yield cast.maybe(do.dispute(order=order, status=cast.one_of("open", "won")))


# Each with how often it is drawn.
PLOTS = {
    ordinary_sale: 3,
    pays_twice: 5,
    goes_back_and_forth: 2,
    pays_late: 1,
    pays_the_wrong_amount: 2,
    taken_back_before_it_is_read: 3,
    unpaid_link_reversed: 1,
    disputed: 2,
    inquired_into: 1,
}
