"""Plots about a marketplace whose database goes back in time."""

from tests.simulation.audit.evidence import DAY, HOUR, LEASE
from tests.simulation.plan import do
from tests.simulation.plots.cast import PART, PRICE, Cast
from tests.simulation.plots.restores import Acts, cut_anywhere
from tests.simulation.plots.sellers.earning import earner


def run_made_again(cast: Cast) -> Acts:
    """The seller has earned more by then, so the balance alone would not stop a second payout."""
    seller, _, sale, ask = earner(cast, "scheduled")
    prepare = do.work(only="payments.advance_run")
    if cast.chance(0.4):
        sale, ask = [do.schedule_runs(by=cast.person()), *sale], [do.idle(seconds=HOUR), do.beat()]
    send = cast.one_of([do.work()], [cast.refusal("payout"), do.work(), do.retry_run(), do.work()])
    steps, bonus = [*ask, prepare, *send], do.adjust(seller=seller, amount=9000)
    acts = cut_anywhere(cast, steps, sale) if cast.chance() else Acts(sale, forgotten=steps)
    return acts._replace(after=[bonus, *acts.after])


def answer_forgotten(cast: Cast) -> Acts:
    """A change of destination waits in the backup, and its day may be over by the restore."""
    seller, _, sale, ask = earner(cast)
    answer = cast.one_of(do.refuse_destination, do.refuse_destination, do.approve_destination)
    forgotten = [answer(seller=seller, by=cast.person()), do.work()]
    forgotten += cast.maybe(do.wait(seconds=DAY + LEASE))
    before = [*cast.move(seller), *sale, *ask, do.work()]
    return Acts(before, forgotten=forgotten, after=cast.maybe(*cast.move(seller)))


def day_forgotten(cast: Cast) -> Acts:
    """Each payout is within the approval limit, and the two together are not."""
    seller, _, sale, ask = earner(cast, "manual", amount=PART)
    before, after = [do.set_limit(amount=5000), *sale], [do.pay_out(seller=seller, amount=2500)]
    return Acts(before, forgotten=[*ask, do.work()], after=after)


def spent_keys_forgotten(cast: Cast) -> Acts:
    seller, _, sale, ask = earner(cast, amount=PART)
    blind = [do.switch(balance_unauthorized=True), do.run_dry()]
    moved = cast.maybe(*cast.move(seller, ["flutterwave"], approved=1))
    steps = [*ask, do.work(), do.wait(seconds=LEASE), do.top_up()]
    backup = cast.dice.randint(0, len(steps) - 1)
    return Acts([*moved, *blind, *sale, *steps[:backup]], forgotten=steps[backup:])


def books_forgotten(cast: Cast) -> Acts:
    seller = cast.seller(cast.one_of("manual", "automatic"))
    order, (place, link, online, back) = cast.sale(["wave", "wave", "paystack"], seller)
    cash = do.pay_in_cash(order=order, collected_by=cast.one_of("", seller))
    steps = cast.one_of([cash], [link, cash, online, back], [link, online, back])
    sequels = [
        do.adjust(seller=seller, amount=cast.one_of(-1500, 2500)),
        do.pay_by_hand(seller=seller, amount=PART),
        do.press_pay(seller=seller, by=cast.person(), amount=PART),
        do.refund(order=order, amount=cast.one_of(PART, PART, PRICE), otherwise="payout"),
    ]
    for sequel in cast.dice.sample(sequels, 3):
        steps += [sequel, do.work()]
    return cut_anywhere(cast, steps, [place])


PLOTS = {
    run_made_again: 3,
    answer_forgotten: 2,
    day_forgotten: 1,
    spent_keys_forgotten: 2,
    books_forgotten: 3,
}
