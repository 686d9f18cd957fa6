"""Reading what people have decided of a payout, for its position. The caller holds its lock."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet

from payments.models import (
    Approval,
    ApprovalLimit,
    DestinationChange,
    Finding,
    Operation,
    Payout,
    Refund,
    Transfer,
)
from payments.providers.requests import SendPayout
from payments.services.dispatch.position import DayLimit, NewDestination
from payments.services.intents.operations import PAYS_OUT
from payments.states import OperationStatus

_DAY = timedelta(hours=24)


def change_behind(payout: Payout) -> DestinationChange | None:
    """The seller's latest move to where this payout goes."""
    changes = DestinationChange.objects.filter(
        seller=payout.seller_id, provider=payout.provider, destination=payout.destination
    )
    return changes.order_by("id").last()


def new_destination_of(payout: Payout) -> NewDestination | None:
    """None if it is the seller's first, or finance has approved it."""
    change = change_behind(payout)
    if change is None or change.outcome == DestinationChange.Outcome.APPROVED:
        return None
    return NewDestination(clears_at=change.clears_at, is_rejected=bool(change.outcome))


def day_limit_on(operation: Operation) -> DayLimit | None:
    """None if it is no payout, its currency has no limit, or it has been approved."""
    transfer = operation.payout or operation.refund
    if transfer is None or operation.kind not in PAYS_OUT:
        return None
    limit = ApprovalLimit.objects.filter(currency=transfer.currency).first()
    if limit is None or _approved().filter(transfer_id=transfer.id).exists():
        return None
    return DayLimit(limit=limit.amount, used=counted_beside(transfer))


def counted_beside(transfer: Refund | Payout) -> int:
    """What else its payee gets in its day, which begins 24 hours before it was asked for.

    That start never moves, so a payout that needs approval cannot get out by waiting.
    """
    since: datetime = transfer.created_at - _DAY
    others = _to_same_payee(transfer).filter(currency=transfer.currency, reserved=True)
    others = others.exclude(id=transfer.id)
    asked = others.filter(created_at__range=(since, transfer.created_at))
    # Payouts of different days can leave together, as at the end of a pause.
    sends = Operation.objects.filter(kind=SendPayout.kind, last_sent_at__gte=since)
    sends = sends.exclude(status=OperationStatus.QUEUED)
    sent = Q(id__in=sends.values(str(transfer._meta.model_name)))
    # These have no send on record: found at the provider, as after a restore, or made by hand.
    booked = Q(surfaced_at__gte=since) | Q(origin=Transfer.Origin.EXTERNAL, created_at__gte=since)
    # Its row was waiting in a backup, and only the provider knows when it left.
    forgotten = Q(id__in=Finding.objects.filter(occurred_at__gte=since).values("subject_id"))
    left = others.filter(
        sent | booked | forgotten, ~Exists(_approved().filter(transfer_id=OuterRef("id")))
    )
    amounts = dict(asked.values_list("id", "amount")) | dict(left.values_list("id", "amount"))
    return sum(amounts.values())


def _approved() -> QuerySet[Approval]:
    return Approval.objects.filter(approved_by__isnull=False)


def _to_same_payee(transfer: Refund | Payout) -> QuerySet[Refund] | QuerySet[Payout]:
    """A customer who is repaid by payouts has no row, and is known by number or by payment."""
    if isinstance(transfer, Payout):
        return Payout.objects.filter(seller=transfer.seller_id)
    destination = transfer.operations.filter(kind__in=PAYS_OUT)[0].parameters["destination"]
    same_number = Q(operations__parameters__destination=destination)
    same_payment = Q(payment=transfer.payment_id, destination__isnull=False)
    return Refund.objects.filter(same_number | same_payment)
