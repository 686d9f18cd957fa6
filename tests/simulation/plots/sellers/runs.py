"""Plots about payout runs."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import DAY, HOUR, LEASE
from tests.simulation.plan import Interruption, Step, do
from tests.simulation.plots.cast import PART, Cast, Scene
from tests.simulation.plots.sellers.earning import earner


def on_request(cast: Cast) -> Iterator[Scene]:
    seller, order, sale, _ = earner(cast, "scheduled")
    yield [*sale, *_another_seller(cast)]
    start = do.start_run(by=cast.one_of("api", cast.person()), minimum=cast.one_of(0, 0, 5000))
    meanwhile = cast.one_of(
        do.start_run(),
        do.press_pay(seller=seller, by=cast.person()),
        do.refund(order=order, amount=PART),
        do.adjust(seller=seller, amount=2500),
        do.set_payouts(seller=seller, payouts=cast.one_of("paused", "automatic")),
    )
    later = do.wait(seconds=2 * LEASE)
    yield [start, _cut_short(cast), meanwhile, later, do.work()]
    yield [do.set_payouts(seller=seller, payouts="scheduled"), *cast.maybe(start, do.work())]


def on_a_schedule(cast: Cast) -> Iterator[Scene]:
    """Two beats wake it, perhaps after a missed night, and the seller earns more meanwhile."""
    seller, _, sale, _ = earner(cast, "scheduled")
    schedule = do.schedule_runs(by=cast.person())
    yield [schedule, *sale, *_another_seller(cast)]
    late = do.idle(seconds=cast.one_of(HOUR, HOUR, DAY + HOUR))
    beats = [do.beat(), do.double_messages(), do.work(only="payments.start_scheduled_run")]
    bonus = do.adjust(seller=seller, amount=2500)
    yield [late, *beats, _cut_short(cast), bonus, do.wait(seconds=2 * LEASE)]
    yield cast.maybe(schedule, do.wait(seconds=HOUR), probability=0.3)


def fails_and_is_retried(cast: Cast) -> Iterator[Scene]:
    seller, _, sale, ask = earner(cast, "scheduled")
    yield sale
    yield cast.one_of(
        [cast.refusal("payout"), *ask, do.work(), do.recover()],
        [cast.refusal("payout"), *ask, do.work(), do.recover()],
        [*ask, do.work(), do.fail_late(about=seller), do.work()],
        cast.given_up("payout", seller, *ask),
    )
    retry = do.retry_run(by=cast.one_of("api", cast.person()))
    ways = [retry, retry, do.start_run(), do.retry(about=seller)]
    bonus = cast.maybe(do.adjust(seller=seller, amount=9000))
    yield [*bonus, *cast.dice.sample(ways, 2), *cast.maybe(*cast.turns_up()), do.work()]


def _another_seller(cast: Cast) -> Scene:
    return [do.adjust(seller=cast.seller("scheduled"), amount=cast.one_of(700, PART))]


def _cut_short(cast: Cast) -> Step:
    """The worker that goes through the sellers dies among them, or freezes past its turn."""
    kind, nth = cast.one_of("crash", "freeze"), cast.one_of(1, 2, 2, 3)
    return do.work(Interruption(kind, "after a commit", nth, 2), only="payments.advance_run")


PLOTS = {on_request: 4, on_a_schedule: 3, fails_and_is_retried: 4}
