"""Arranging plots around one backup and one restore, which is handled as docs/restore.md says."""

from dataclasses import replace

from tests.simulation.audit.evidence import HOUR, LEASE
from tests.simulation.plan import Step, do
from tests.simulation.plots import noise
from tests.simulation.plots.cast import CATCH_UP, PART, PROVIDERS, Cast, Scene
from tests.simulation.plots.restores import Acts

_SHORT_LAG, _LONG_LAG = 30, 50 * LEASE


def arrange(cast: Cast, plots: list[Acts], wildness: float) -> tuple[Scene, Scene]:
    """The steps that may be interrupted, and then the end of the recovery."""
    if not cast.sellers:
        cast.seller("manual")

    def act(name: str) -> Scene:
        steps = []
        for number, plot in cast.dice.sample(list(enumerate(plots, start=1)), len(plots)):
            for step in getattr(plot, name):
                steps.append(replace(step, plot=number))
                steps += [_any_step(cast)] if name != "eve" and cast.chance(wildness) else []
        return steps

    how, lag = (
        cast.one_of("dump", "dump", "folder", "snapshot"),
        cast.one_of(0, 0, _SHORT_LAG, _LONG_LAG),
    )
    # Without a first sweep there would be no heartbeat to go by.
    before = [*cast.opening, *_climate(cast), do.wait(seconds=1), *act("before"), *act("eve")]
    # Providers give times in whole seconds, and no backup is quicker than that.
    forgotten = [do.idle(seconds=2), *[do.switch(list_lag_seconds=lag)] * bool(lag)]
    forgotten += act("forgotten")
    restore = [do.restore(how=how, stripe_forgets=cast.chance(0.3))]
    # Only a pause keeps a copy safe from a list that lags for long.
    restore += [do.pause()] * (lag == _LONG_LAG and how != "dump")
    after = act("after")
    repeat = do.repeat_requests(which=cast.one_of("everything", "everything", "some", "nothing"))
    for step in (repeat, do.wait(seconds=CATCH_UP)):
        after.insert(cast.dice.randint(0, len(after)), step)

    ending = [do.recover(), do.work(), *[do.wait(seconds=HOUR + LEASE)] * (lag == _LONG_LAG)]
    ending += [do.end_recovery(), do.resume(), do.wait(seconds=CATCH_UP)]
    manual = [seller for seller, mode in cast.sellers.items() if mode == "manual"]
    ending += [do.pay_out(seller=seller) for seller in manual]
    ending += [*[do.start_run()] * ("scheduled" in cast.sellers.values()), do.work()]
    return [*before, do.back_up(), *forgotten, *restore, *after], ending


def _climate(cast: Cast) -> Scene:
    chances = {name: cast.one_of(0, 0.1, 0.4) for name in ("lost", "doubled", "late")}
    return [
        *cast.maybe(do.unreliable_webhooks(**chances)),
        *cast.maybe(do.switch(fee_bps=150), probability=0.3),
        *cast.maybe(do.switch(refund_cap=False), probability=0.3),
        *cast.maybe(do.switch(page_size=2), probability=0.1),
    ]


def _any_step(cast: Cast) -> Step:
    order, seller = cast.one_of(*cast.orders), cast.one_of(*cast.sellers)
    if cast.is_marketplace and cast.chance(0.3):
        return noise.any_sellers_step(cast, order, seller)
    kind = cast.one_of("drop", "error", "unavailable", "garbage")
    operation = cast.one_of("start", "refund", "recipient", "payout", "read", "list")
    return cast.one_of(
        do.refund(order=order, amount=2000),
        do.pay_out(seller=seller, amount=cast.one_of(None, PART)),
        do.change_destination(seller=seller, provider=cast.one_of(*PROVIDERS)),
        do.fault(kind=kind, operation=operation, when=cast.one_of("before", "after")),
        do.lose_messages(),
        do.double_messages(),
        do.work(),
        do.wait(seconds=cast.one_of(15, 2 * LEASE)),
    )
