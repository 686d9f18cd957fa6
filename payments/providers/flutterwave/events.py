"""What Flutterwave's events point at, in the v3, legacy and refund formats."""

from payments.providers.documents import Document, Unreadable, minor_units
from payments.providers.facts import Notification
from payments.providers.flutterwave import objects


def notification(event: Document) -> Notification:
    kind = event.label("event") or event.label("event.type")
    data = event.child("data")
    if kind == "charge.completed":
        return _payment(kind, data, "tx_ref")
    if kind == "transfer.completed":
        return _payout(kind, data)
    if "chargeback" in kind.lower() or "dispute" in kind.lower():
        return Notification(
            event_id="",
            event_type=kind,
            subject="dispute",
            payment_id=data.label("flw_ref") or data.label("transaction_id"),
            object_id=data.label("id"),
            amount=_amount(data),
        )
    for row in (event, data):
        if "AmountRefunded" in row.fields:
            return _refund(row)
    if event.child("transfer").fields:
        return _payout(kind or "transfer", event.child("transfer"))
    if "txRef" in event.fields:
        return _payment(kind or "charge", event, "txRef")
    return Notification(event_id="", event_type=kind, subject="none")


def _amount(data: Document) -> int:
    try:
        return minor_units(data.number("amount"), data.currency())
    except Unreadable:
        return 0


def _event_id(kind: str, data: Document, detail: str = "") -> str:
    """With the status, because the success that follows a failed try is another event."""
    parts = filter(None, (kind, data.label("id"), data.label("status"), detail))
    return ":".join(parts)[:200] if data.label("id") else ""


def _payment(kind: str, data: Document, reference: str) -> Notification:
    return Notification(
        event_id=_event_id("charge", data),
        event_type=kind,
        subject="payment",
        announced="succeeded" if data.label("status") == "successful" else "",
        marker=data.marker(reference),
        payment_id=data.label("id"),
    )


def _payout(kind: str, data: Document) -> Notification:
    marker, _ = objects.payout_key(data)
    return Notification(
        event_id=_event_id("transfer", data),
        event_type=kind,
        subject="payout",
        # The same event tells of wallet funding, which no look-up of transfers would show.
        announced=objects.PAYOUT_STATUSES.get(data.label("status"), "") if marker else "",
        marker=marker,
        object_id=data.label("id"),
    )


def _refund(row: Document) -> Notification:
    try:
        status = objects.refund_status(row)
        event_id = _event_id("refund", row, objects.disbursement(row))
    except Unreadable:
        status, event_id = "pending", ""
    return Notification(
        event_id=event_id,
        event_type="refund",
        subject="refund",
        announced=status,
        marker=objects.refund_marker(row),
        payment_id=row.label("FlwRef"),
        object_id=row.label("id"),
    )
