"""What Paystack's events point at."""

from dataclasses import replace

from payments.providers.documents import Document, Unreadable
from payments.providers.facts import Notification
from payments.providers.paystack.objects import (
    PAYOUT_STATUSES,
    REFUND_STATUSES,
    disputed_money,
    from_hundredths,
    is_live,
)


def notification(event: Document) -> Notification:
    kind, data = event.label("event"), event.child("data")
    data_id, status = data.label("id"), data.label("status")
    ignored = Notification(event_id="", event_type=kind, subject="none", live=is_live(data))
    event_id = f"{kind}:{data.label('domain')}:{data_id}"[:200] if data_id else ""

    if kind == "charge.success":
        return replace(
            ignored,
            event_id=event_id,
            subject="payment",
            announced="succeeded",
            marker=data.marker("reference"),
            payment_id=data.label("reference") or data_id,
        )
    if kind.startswith("transfer."):
        return replace(
            ignored,
            event_id=event_id,
            subject="payout",
            announced=PAYOUT_STATUSES.get(status, ""),
            marker=data.marker("reference"),
            object_id=data.label("transfer_code"),
        )
    if kind.startswith("refund."):
        # No event id: two equal partial refunds send the very same bytes.
        return replace(
            ignored,
            subject="refund",
            announced=REFUND_STATUSES.get(status, "pending"),
            marker=data.marker("merchant_note"),
            payment_id=data.label("transaction_reference"),
            object_id=data_id,
            amount=_amount(data),
        )
    if kind.startswith("charge.dispute."):
        payment_id = data.id_of("transaction") or data.child("transaction").label("reference")
        return replace(
            ignored,
            subject="dispute",
            payment_id=payment_id or data.label("transaction_reference"),
            object_id=data_id,
            amount=_disputed_amount(data),
        )
    return ignored


def _disputed_amount(data: Document) -> int:
    try:
        return disputed_money(data)[0]
    except Unreadable:
        return 0


def _amount(data: Document) -> int:
    try:
        return from_hundredths(data.number("amount"), data.currency())
    except Unreadable:
        return 0
