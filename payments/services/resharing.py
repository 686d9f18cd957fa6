"""Dividing again, under the order's lock, the money that went back without naming whose it is."""

from collections.abc import Sequence

from payments.models import Dispute, Payment, Refund, Transfer
from payments.services import bookings, shares
from payments.states import DisputeStatus, TransferStatus

Repayment = Refund | Dispute


def reshare_after(released: Repayment) -> None:
    """A refund or dispute has stopped counting. Later ones were divided out of what it had left.

    Otherwise a dispute that came while our full refund was pending would cost the sellers nothing.
    """
    payment, since = released.payment, released.created_at
    later: list[Repayment] = [
        *payment.refunds.filter(origin=Transfer.Origin.FOUND, created_at__gt=since),
        *payment.disputes.filter(created_at__gt=since),
    ]
    before = {row: _parts(row) for row in later}
    share_out(payment, later)
    for row in later:
        if _parts(row) != before[row]:
            rebook(row)


def share_out(payment: Payment, rows: Sequence[Repayment]) -> None:
    """Take each from all parts in proportion, oldest first."""
    rows = sorted((r for r in rows if r.currency == payment.currency), key=lambda r: r.created_at)
    if not rows:
        return
    for row in rows:
        row.clawbacks.all().delete()
    left = shares.refundable(payment) + sum(map(_counted, rows))
    for row in rows:
        shares.claw_back(row, shares.in_proportion(payment, row.amount, left))
        left -= _counted(row)


def rebook(row: Repayment) -> None:
    if row.status == TransferStatus.SUCCEEDED if isinstance(row, Refund) else row.withdrawn:
        bookings.undo(row)
        row.save(update_fields=["reversals"])
        bookings.book_repayment(row, None)


def _counted(row: Repayment) -> int:
    counts = row.reserved if isinstance(row, Refund) else row.status != DisputeStatus.WON
    return row.amount if counts else 0


def _parts(row: Repayment) -> set[tuple[int, int, int]]:
    return set(row.clawbacks.values_list("split_id", "amount", "commission"))
