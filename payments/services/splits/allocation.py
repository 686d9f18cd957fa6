"""Dividing a dispute or a dashboard refund, which names nobody's share, among an order's parts.

The division follows from what counts now. Made only once, it would let a dispute that came while
our full refund was pending cost the sellers nothing, even after that refund had failed.
Every function here runs under the order's lock.
"""

from collections.abc import Iterable, Iterator, Sequence

from payments.models import Dispute, Payment, Refund, Split, Transfer
from payments.money import apportion
from payments.services.ledger import rebook_repayment
from payments.services.splits import shares
from payments.states import TransferStatus

Repayment = Refund | Dispute
# One amount for each split, then the merchant's own.
Parts = list[int]


def unnamed_repayments(payment: Payment) -> list[Repayment]:
    """The dashboard refunds and the disputes that now hold some of this payment."""
    found = payment.refunds.filter(origin=Transfer.Origin.FOUND, reserved=True)
    rows: list[Repayment] = [*found, *payment.disputes.filter(reserved=True)]
    return [row for row in rows if row.currency == payment.currency]


def reallocate(payment: Payment, *, also_rebook: Sequence[Repayment] = ()) -> None:
    """Bring the clawbacks of the unnamed rows, and their postings, up to date."""
    order = payment.order if payment.role == Payment.Role.KEPT else None
    splits = list(order.splits.order_by("seller_id")) if order else []
    changed = dict(_changes(payment, splits)) if splits else {}
    for row in changed:
        row.clawbacks.all().delete()
    for row, parts in changed.items():
        shares.claw_back(row, {s.seller_id: n for s, n in zip(splits, parts, strict=False)})
    for row in dict.fromkeys([*changed, *also_rebook]):
        if _is_booked(row):
            rebook_repayment(row)


def _is_booked(row: Repayment) -> bool:
    return row.status == TransferStatus.SUCCEEDED if isinstance(row, Refund) else row.withdrawn


def _changes(payment: Payment, splits: list[Split]) -> Iterator[tuple[Repayment, Parts]]:
    """The unnamed rows whose parts have changed, each with its new parts.

    Oldest first, each is divided in proportion to what the rows before it left of each share. It
    takes nothing that one of our own refunds has named, and the other shares bear what is over.
    """
    if not (rows := unnamed_repayments(payment)):
        return
    ours = payment.refunds.filter(reserved=True).exclude(origin=Transfer.Origin.FOUND)
    named = {refund: _parts(refund, splits) for refund in ours.prefetch_related("clawbacks")}
    left = room = _with_the_rest([split.amount for split in splits], payment.amount)
    for parts in named.values():
        room = _less(room, parts)
    for row in sorted([*named, *rows], key=lambda row: row.created_at):
        if row in rows:
            fair = list(map(min, apportion(row.amount, left), room))
            displaced = apportion(row.amount - sum(fair), _less(room, fair))
            parts = [a + b for a, b in zip(fair, displaced, strict=True)]
            room = _less(room, parts)
            if parts[:-1] != _parts(row, splits)[:-1]:
                yield row, parts
        else:
            parts = _parts(row, splits)
        left = _less(left, parts)


def _parts(row: Repayment, splits: list[Split]) -> Parts:
    taken = {part.split_id: part.amount for part in row.clawbacks.all()}
    return _with_the_rest([taken.get(split.id, 0) for split in splits], row.amount)


def _with_the_rest(of_sellers: list[int], total: int) -> Parts:
    return [*of_sellers, total - sum(of_sellers)]


def _less(whole: Parts, taken: Iterable[int]) -> Parts:
    return [max(a - b, 0) for a, b in zip(whole, taken, strict=True)]
