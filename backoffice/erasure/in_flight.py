"""The work that must end before a customer is erased."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q

from idempotency.models import RequestKey
from payments.models import Attempt, Dispute, Operation, Order, Refund
from payments.sentences import Said, Sentence
from payments.states import LIVE, AttemptStatus, DisputeStatus, OrderStatus, TransferStatus

_REQUEST = Sentence(
    "erasure.request",
    "Order %(order)s has a request that is not finished. Wait for it, or retry its key.",
)
_CALL = Sentence(
    "erasure.call",
    "Order %(order)s has a provider call that is waiting, or whose outcome is unknown. "
    "Wait for it, or resolve it.",
)
_LINK = Sentence(
    "erasure.link",
    "Order %(order)s has a payment in progress, or a link that can still be paid. "
    "Wait for the payment, or cancel the order.",
)
_AUTHORIZED = Sentence(
    "erasure.authorized", "Order %(order)s is authorised. Capture it or cancel it first."
)
_REFUND = Sentence("erasure.refund", "Order %(order)s has a pending refund. Wait for its outcome.")
_DISPUTE = Sentence("erasure.dispute", "Order %(order)s has an open dispute. Wait for its outcome.")

# A link that is no longer watched was abandoned days ago, and some can never be closed.
_WATCHED = Q(status__in=LIVE, due_at__isnull=False) | Q(status=AttemptStatus.STARTING)
_CLEARING = Q(status=AttemptStatus.CLOSED, due_at__isnull=False, processing_since__isnull=False)


def work_in_flight(order_ids: Collection[str], operation_ids: Collection[object]) -> list[Said]:
    """`operation_ids` are those to be rewritten: a call is repeated only on the very same terms."""
    calls = Q(order__in=order_ids, payout=None) | Q(id__in=operation_ids)
    refunds = Refund.objects.filter(status=TransferStatus.PENDING)
    kinds: list[tuple[Sentence, Any, str]] = [
        (_REQUEST, RequestKey.objects.pending(), "subject"),
        (_LINK, Attempt.objects.filter(_WATCHED | _CLEARING), "order_id"),
        (_AUTHORIZED, Order.objects.filter(status=OrderStatus.AUTHORIZED), "id"),
        (_REFUND, refunds, "order_id"),
        (_DISPUTE, Dispute.objects.filter(status=DisputeStatus.OPEN), "payment__order_id"),
    ]
    busy = [
        *((cause, rows.filter(**{f"{n}__in": order_ids}).values(n)) for cause, rows, n in kinds),
        (_CALL, Operation.objects.filter(calls, due_at__isnull=False).values("order_id")),
    ]
    return [
        cause(order=order.reference)
        for cause, ids in busy
        for order in Order.objects.filter(id__in=ids).order_by("created_at")
    ]
