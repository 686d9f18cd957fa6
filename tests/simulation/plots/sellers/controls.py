"""Plots about a changed destination, and about the approval limit."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import DAY, FINANCE, HOUR, LEASE
from tests.simulation.plan import do
from tests.simulation.plots.cast import PART, PROVIDERS, Cast, Scene
from tests.simulation.plots.sellers.earning import earner


def new_destination(cast: Cast) -> Iterator[Scene]:
    seller, _, sale, ask = earner(cast)
    by = cast.one_of("api", cast.person())
    change = do.change_destination(seller=seller, provider=cast.one_of(*PROVIDERS), by=by)
    yield [change, *sale, *ask, do.work()]
    approve = do.approve_destination(seller=seller, by=cast.person())
    refuse = do.refuse_destination(seller=seller, by=cast.person())
    back, almost = do.move_back(seller=seller), do.wait(seconds=DAY - HOUR)
    yield from cast.one_of(
        [[approve, do.work()]],
        [[almost], [do.wait(seconds=HOUR + LEASE), *cast.maybe(refuse)]],
        [[refuse, do.work()], [do.retry(about=seller), do.work()]],
        [[refuse, *cast.maybe(do.work()), back, *ask], [do.wait(seconds=DAY + LEASE)]],
        [[almost, *cast.move(seller)], [do.wait(seconds=2 * HOUR)]],
        [[back, do.work()]],
        [[approve, back, do.work()]],
    )


def refused_at_the_last_moment(cast: Cast) -> Iterator[Scene]:
    """A worker has looked, and finance refuses before the wait ends and the worker wakes."""
    seller, _, sale, ask = earner(cast, "manual", "automatic")
    refuse = do.refuse_destination(seller=seller, by=cast.person())
    almost = do.idle(seconds=DAY - 2 * LEASE)
    frozen = cast.frozen_over(refuse, do.idle(seconds=3 * LEASE))
    yield [*cast.move(seller), almost, *sale, *ask, *frozen]


def above_the_limit(cast: Cast) -> Iterator[Scene]:
    seller, order, sale, ask = earner(cast)
    yield [do.set_limit(amount=cast.one_of(0, 5000)), *sale, *ask, do.work()]
    first, second = (do.approve_payouts(by=by) for by in cast.dice.sample(FINANCE, 2))
    refused = [cast.refusal("payout"), first, second, do.work(), do.recover()]
    yield cast.one_of(
        [first, do.work(), second, do.work()],
        [do.wait(seconds=DAY + HOUR)],
        [do.withdraw(about=seller), do.retry(about=seller, by=cast.person()), do.work(), first],
        [*refused, do.retry(about=seller, by=cast.person()), do.work(), first, do.work()],
        [first, second, do.refund(order=order, amount=2000), do.work()],
        [do.set_limit(amount=cast.one_of(None, 9000)), do.work()],
    )


def split_to_evade_the_limit(cast: Cast) -> Iterator[Scene]:
    seller, _, sale, ask = earner(cast, "manual", amount=PART)
    yield [do.set_limit(amount=5000), *sale]
    yield cast.one_of(
        [*ask, *cast.maybe(do.work()), *ask],
        [do.pay_by_hand(seller=seller, amount=PART), *ask],
        [*ask, do.pay_in_dashboard(seller=seller, amount=PART), do.reconcile()],
        [do.pause(), *ask, do.idle(seconds=DAY + HOUR), *ask, do.resume()],
    )
    yield [do.pay_out(seller=seller, amount=1000), do.work()]
    yield [do.approve_payouts(by=cast.person(), count=1), do.work()]


PLOTS = {
    new_destination: 6,
    refused_at_the_last_moment: 1,
    above_the_limit: 4,
    split_to_evade_the_limit: 3,
}
