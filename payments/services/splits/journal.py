"""Writing the lines of sellers' statements. Every function here runs under the sellers' locks.

A payout's lines are written by a trigger, as its part of the balance is.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db.models import Sum

from payments.models import Adjustment, Clawback, Dispute, Order, Refund, Split, StatementLine
from payments.states import DisputeStatus

Kind = StatementLine.Kind
Subject = Order | Refund | Dispute


class Part(NamedTuple):
    """What a sale adds to a share or, below zero, what a refund or a dispute takes from it."""

    gross: int = 0
    commission: int = 0


# By the ids of the seller and of the subject.
Parts = dict[tuple[str, str], Part]


def write_shares(order: Order, splits: Sequence[Split], *, any_taken: bool) -> None:
    """Write a line for each part of these shares of a paid order that differs from its lines.

    One event can change several: a refund that fails has a dispute of its order divided again.
    """
    if not splits:
        return
    written = _written(order)
    parts = {(s.seller_id, order.id): Part(s.amount, s.commission) for s in splits}
    subjects: dict[str, Subject] = {order.id: order}
    if any_taken or any(subject_id != order.id for _, subject_id in written):
        causes: list[Refund | Dispute] = [
            *Refund.objects.filter(payment__order=order),
            *Dispute.objects.filter(payment__order=order),
        ]
        subjects |= {row.id: row for row in sorted(causes, key=lambda row: row.created_at)}
        parts |= _taken(splits, {row.id for row in causes if row.reserved})
    StatementLine.objects.bulk_create(
        line for split in splits for line in _changes(order, split, subjects, written, parts)
    )


def write_release(split: Split, currency: str) -> None:
    if split.owed:
        StatementLine.objects.create(
            seller_id=split.seller_id,
            currency=currency,
            kind=Kind.RELEASE,
            subject_id=split.order_id,
            order_id=split.order_id,
            amount=split.owed,
            held=-split.owed,
        )


def write_cash(order: Order, seller_id: str, cash: int) -> None:
    StatementLine.objects.create(
        seller_id=seller_id,
        currency=order.currency,
        kind=Kind.CASH_COLLECTED if cash < 0 else Kind.CASH_REPAID,
        subject_id=order.id,
        order=order,
        amount=cash,
    )


def write_adjustment(adjustment: Adjustment) -> None:
    StatementLine.objects.create(
        seller_id=adjustment.seller_id,
        currency=adjustment.currency,
        kind=Kind.ADJUSTMENT,
        subject_id=adjustment.id,
        reference=adjustment.reference,
        note=adjustment.reason,
        amount=adjustment.amount,
    )


def write_found_payment(seller_id: str, currency: str, amount: int, subject_id: str) -> None:
    StatementLine.objects.create(
        seller_id=seller_id,
        currency=currency,
        kind=Kind.FOUND_PAYMENT,
        cause="reduced" if amount < 0 else "",
        subject_id=subject_id,
        amount=amount,
    )


def _written(order: Order) -> Parts:
    lines = StatementLine.objects.filter(order=order, gross__isnull=False)
    sums = lines.values_list("seller_id", "subject_id").annotate(Sum("gross"), Sum("commission"))
    return {(seller, subject): Part(gross, fee) for seller, subject, gross, fee in sums}


def _taken(splits: Sequence[Split], counted: set[str]) -> Parts:
    sellers = {split.id: split.seller_id for split in splits}
    return {
        (sellers[part.split_id], cause_id): Part(-part.amount, -part.commission)
        for part in Clawback.objects.filter(split__in=splits)
        if (cause_id := part.refund_id or part.dispute_id or "") in counted
    }


def _changes(
    order: Order, split: Split, subjects: dict[str, Subject], written: Parts, parts: Parts
) -> Iterator[StatementLine]:
    for subject in subjects.values():
        key = (split.seller_id, subject.id)
        before, now = written.get(key, Part()), parts.get(key, Part())
        if before == now:
            continue
        gross, commission = now.gross - before.gross, now.commission - before.commission
        kind, cause = _kind_and_cause(subject, gross, was_counted=bool(before.gross))
        yield StatementLine(
            seller_id=split.seller_id,
            currency=order.currency,
            kind=kind,
            cause=cause,
            subject_id=subject.id,
            reference=subject.reference if isinstance(subject, Refund) else "",
            order=order,
            amount=gross - commission if split.released else 0,
            held=0 if split.released else gross - commission,
            gross=gross,
            commission=commission,
        )


def _kind_and_cause(subject: Subject, gross: int, *, was_counted: bool) -> tuple[str, str]:
    if isinstance(subject, Order):
        return Kind.SALE, ""
    cause = "revised" if subject.reserved and was_counted else ""
    if isinstance(subject, Refund):
        kind = Kind.REFUND_RETURNED if gross > 0 else Kind.REFUND
        return kind, cause if subject.reserved else subject.failure_code
    if not subject.reserved and subject.status == DisputeStatus.WON:
        cause = "won"
    elif subject.repaid_by_id:
        cause = "refunded"
    return Kind.DISPUTE_RETURNED if gross > 0 else Kind.DISPUTE, cause
