"""Plots about refunds."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import HOUR, LEASE
from tests.simulation.plan import do
from tests.simulation.plots.cast import HEAR, PART, PRICE, SEND, WITH_DISPUTES, Cast, Scene


def overtaken(cast: Cast) -> Iterator[Scene]:
    """The money goes back some other way while our refund waits to be sent."""
    order, sale = cast.sale(WITH_DISPUTES)
    yield sale
    ask, back = do.refund(order=order, amount=cast.one_of(PART, PRICE)), cast.taken_back(order)
    yield cast.one_of(
        [ask, back, do.work()],
        [ask, back, HEAR, do.work()],
        [ask, *cast.frozen_over(back, do.idle(seconds=cast.one_of(20, 15 * LEASE, 15 * LEASE)))],
    )
    yield cast.maybe(do.replace_failed(about=order), do.work())


def fails_and_revives(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale(["flutterwave"])
    yield sale
    hear = cast.one_of(do.work(), do.ask_provider(order=order))
    yield [do.refund(order=order, amount=PART), do.work(), do.fail_late(about=order), hear]
    final = do.declare_final(about=order)
    replace = [do.replace_failed(about=order), do.replace_stuck(about=order)]
    revive = do.revive(
        about=order, status=cast.one_of("succeeded", "pending"), unannounced=cast.chance()
    )
    yield from cast.one_of(
        [[*replace, do.work()], [revive, do.work()]],
        [[*replace, do.work()], [revive, do.work()]],
        [[*replace, do.work()], [final, *cast.maybe(do.retry(about=order)), do.wait(seconds=HOUR)]],
        [[final, *replace, revive, do.work()]],
        [[final, do.retry(about=order), revive, do.work()]],
        [[final, *replace, do.work()], [revive]],
    )


def fails_and_is_asked_again(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale(["stripe", "paystack"] if cast.chance(0.7) else ["flutterwave", "wave"])
    yield sale
    ask = do.refund(order=order, amount=cast.one_of(PART, PART, PRICE))
    ask = do.refund_payment(order=order) if cast.chance(0.25) else ask
    yield cast.one_of(
        [cast.refusal("refund"), ask, do.work(), do.recover()],
        [ask, do.work(), do.fail_late(about=order), do.work()],
    )
    replace, retry = do.replace_failed(about=order), do.retry(about=order)
    yield cast.one_of([replace], [retry], [replace, retry], [replace, do.work(), retry])
    yield [do.work()]


def marked_but_not_listed(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale(["stripe", "paystack"])
    back = do.refund_in_dashboard(order=order, amount=cast.one_of(None, 8000), unannounced=True)
    hidden = [do.switch(list_lag_seconds=HOUR), back, do.recover()]
    yield [*sale, *hidden, do.refund(order=order, amount=PART), do.work()]


def given_up_and_replaced(cast: Cast) -> Iterator[Scene]:
    at_wave = cast.chance(0.15)
    order, sale = cast.sale(["wave"] if at_wave else WITH_DISPUTES)
    ask = do.refund(order=order, amount=PRICE if at_wave else PART)
    yield [*sale, *cast.given_up("refund", order, ask)]
    again, turn_up = do.replace_failed(about=order), cast.turns_up()
    yield cast.one_of(
        [again, *turn_up, SEND],
        [again, *turn_up, HEAR, do.work()],
        [again, do.work(), *turn_up],
        [do.fault(kind="drop", operation="refund"), again, do.work(), *turn_up, HEAR],
    )


def given_up_and_retried(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale(WITH_DISPUTES)
    yield [*sale, *cast.given_up("refund", order, do.refund(order=order, amount=PART))]
    yield [do.retry(about=order), *cast.maybe(SEND, probability=0.2), *cast.turns_up(), SEND]


def error_is_stored(cast: Cast) -> Iterator[Scene]:
    """Stripe answers every repeat of the key with the same 500."""
    order, sale = cast.sale(["stripe"])
    error, ask = do.fault(kind="error", operation="refund"), do.refund(order=order, amount=PART)
    yield [*sale, error, ask, do.work()]


def unknown_for_long(cast: Cast) -> Iterator[Scene]:
    """Whether it may be sent again depends on the provider, the time, and what is still owed."""
    order, sale = cast.sale(["stripe", "stripe", "stripe", "paystack", "flutterwave", "wave"])
    yield sale
    lose = [*cast.lost_send("refund"), do.refund(order=order, amount=PRICE), do.work()]
    meanwhile = cast.one_of(
        [do.identify(about=order)],
        [do.wait(seconds=LEASE)],
        [do.idle(seconds=25 * HOUR)],
        [cast.taken_back(order, unannounced=False), HEAR],
        [do.pause()],
    )
    yield [*lose, *meanwhile, do.wait(seconds=11 * LEASE), do.recover(), do.resume()]


def held_by_a_pause(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale()
    yield sale
    ask = do.refund(order=order, amount=cast.one_of(PART, PRICE))
    yield cast.one_of([do.pause(), ask, do.work()], [ask, *cast.frozen_over(do.pause())])
    yield [*cast.maybe(do.withdraw(about=order), do.replace_failed(about=order)), do.resume()]


def two_equal_returns(cast: Cast) -> Iterator[Scene]:
    order, sale = cast.sale(WITH_DISPUTES)
    ask = do.refund(order=order, amount=PART)
    yield [*sale, do.work(), ask, *cast.maybe(do.work()), ask, do.work()]
    yield cast.maybe(do.fail_late(about=order), do.work(), do.replace_failed(about=order))


PLOTS = {
    overtaken: 4,
    fails_and_revives: 5,
    fails_and_is_asked_again: 3,
    marked_but_not_listed: 1,
    given_up_and_replaced: 3,
    given_up_and_retried: 2,
    error_is_stored: 1,
    unknown_for_long: 3,
    held_by_a_pause: 1,
    two_equal_returns: 1,
}
