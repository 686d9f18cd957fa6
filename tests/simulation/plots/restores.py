"""Plots about a database that goes back in time."""

from collections.abc import Sequence
from typing import NamedTuple

from tests.simulation.audit.evidence import LEASE
from tests.simulation.plan import Step, do
from tests.simulation.plots.cast import PART, PRICE, WITH_DISPUTES, Cast, Scene


class Acts(NamedTuple):
    before: Scene = []
    eve: Scene = []  # just before the backup, so that what it asks for is still waiting there
    forgotten: Scene = []
    after: Scene = []


def cut_anywhere(cast: Cast, steps: Scene, backed_up: Sequence[Step] = ()) -> Acts:
    """With the backup and the restore at any two of `steps`, which follow `backed_up`."""
    backup, restore = sorted(cast.dice.randint(0, len(steps)) for _ in range(2))
    eve = max(backup - 1, 0)
    before = [*backed_up, *steps[:eve]]
    return Acts(before, steps[eve:backup], steps[backup:restore], steps[restore:])


def anywhere(cast: Cast) -> Acts:
    """A sale and what follows from it, with the backup and the restore at any two steps."""
    seller = cast.seller(mode := cast.one_of("manual", "automatic"))
    terms = cast.one_of({}, {}, {"hold": True}, {"life": 10 * LEASE})
    order, steps = cast.sale(seller=seller, **terms)
    refund = do.refund(order=order, amount=cast.one_of(PART, PRICE), own_part=cast.chance(0.1))
    pay_out = do.pay_out(seller=seller, amount=cast.one_of(None, PART))
    sequels = [
        [refund],
        [do.fault(kind="drop", operation="refund", when="after"), refund],
        [cast.refusal("refund"), refund, do.work(), do.replace_failed(about=order)],
        [cast.taken_back(order)],
        cast.move(seller, approved=0.7),
    ]
    if mode == "manual":
        refused = [cast.refusal("payout"), pay_out, do.work(), do.replace_failed(about=seller)]
        sequels += [[pay_out], [pay_out], [pay_out], refused]
    if "hold" in terms:
        steps.append(do.release(order=order))
    for sequel in cast.dice.sample(sequels, 2):
        steps += [*sequel, do.work()]
    return cut_anywhere(cast, steps)


def balance_paid_again(cast: Cast) -> Acts:
    seller = cast.seller("manual")
    pay = [do.pay_out(seller=seller), do.work()]
    return Acts(before=cast.sale(seller=seller)[1], forgotten=pay, after=pay)


def paid_order_expires(cast: Cast) -> Acts:
    order, (place, check_out, *paid) = cast.sale(life=5 * LEASE)
    again = cast.maybe(cast.check_out(order), do.pay(order=order))
    later = do.wait(seconds=6 * LEASE)
    return Acts(before=[place, check_out], forgotten=paid, after=[*again, later])


def share_repaid_a_debt(cast: Cast) -> Acts:
    """A paid-out order is refunded, so the next order's share must stay."""
    seller = cast.seller("automatic")
    first, sale = cast.sale(seller=seller)
    _, (place, check_out, *paid) = cast.sale(seller=seller)
    refund = [do.refund(order=first, amount=PRICE), do.work()]
    return Acts([*sale, do.work(), place, check_out], forgotten=[*refund, *paid, do.work()])


def seller_moved(cast: Cast) -> Acts:
    """The customer pays when the service is already gone, or just before, in time for a payout."""
    seller = cast.seller("automatic")
    _, (place, check_out, pay, back) = cast.sale(seller=seller)
    move = cast.move(seller, approved=0.7)
    if cast.chance():
        return Acts(before=[place, check_out], forgotten=[*move, pay])
    if cast.chance():
        return Acts(before=[place, check_out], forgotten=[*move, pay, back, do.work()])
    return Acts(before=[place, check_out], eve=[pay, back], forgotten=[*move, do.work()])


def paid_on_the_page(cast: Cast) -> Acts:
    """The backup has the order but not its link, and the shop has nothing to repeat."""
    _, (place, *paid) = cast.sale(life=10 * LEASE)
    return Acts(before=[place], forgotten=paid)


def went_back_to_a_link(cast: Cast) -> Acts:
    """The backup may hold the Paystack link as live, as left or as reopened."""
    order, (place, first, *paid) = cast.sale(["paystack"])
    away = cast.check_out(order, ["stripe", "flutterwave", "wave"])
    return cut_anywhere(cast, [away, first, away, first, *paid], backed_up=[place, first])


def waiting_refund_replaced(cast: Cast) -> Acts:
    order, sale = cast.sale(WITH_DISPUTES)
    refused = [do.fault(kind="refuse", operation="refund"), do.work()]
    replaced = [do.replace_failed(about=order, less=cast.one_of(0, 500, 500)), do.work()]
    return Acts(sale, [do.refund(order=order, amount=PART)], [*refused, *replaced])


def replacement_still_waiting(cast: Cast) -> Acts:
    """What waits in the backup is refused, and the restore comes before its replacement leaves."""
    seller = cast.seller("manual")
    order, sale = cast.sale(WITH_DISPUTES, seller=seller)
    kind, about, ask = cast.one_of(
        ("refund", order, do.refund(order=order, amount=PART)),
        ("payout", seller, do.pay_out(seller=seller, amount=PART)),
    )
    return Acts(sale, [ask], [cast.refusal(kind), do.work(), do.replace_failed(about=about)])


PLOTS = {
    anywhere: 8,
    balance_paid_again: 2,
    paid_order_expires: 1,
    share_repaid_a_debt: 1,
    seller_moved: 2,
    paid_on_the_page: 1,
    went_back_to_a_link: 1,
    waiting_refund_replaced: 1,
    replacement_still_waiting: 1,
}
