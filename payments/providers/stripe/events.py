"""What Stripe's events point at."""

from dataclasses import replace

from payments.providers.documents import Document, Unreadable
from payments.providers.facts import Notification
from payments.providers.stripe.objects import REFUND_STATUSES, marker


def notification(event: Document) -> Notification:
    kind = event.label("type")
    ignored = Notification(
        event_id=event.label("id"), event_type=kind, subject="none", live=event.flag("livemode")
    )
    subject = event.child("data").child("object")
    subject_id = subject.label("id")
    # A thin event has no object, and our key cannot read a connected account's.
    if event.get("account") or not subject_id:
        return ignored
    found = replace(ignored, marker=marker(subject))
    intent_id = subject.id_of("payment_intent")
    status = subject.label("status")

    if kind.startswith("checkout.session."):
        found = replace(found, subject="payment", link_id=subject_id, payment_id=intent_id)
        if subject.label("payment_status") == "paid" and intent_id:
            return replace(found, announced="succeeded")
        return replace(found, announced="closed" if status == "expired" else "")
    if kind.startswith("payment_intent.") and kind != "payment_intent.created":
        found = replace(found, subject="payment", payment_id=subject_id)
        if status == "requires_capture":
            return replace(found, announced="authorized")
        return replace(found, announced="succeeded" if status == "succeeded" else "")
    if kind.startswith(("refund.", "charge.refund.")):
        return replace(
            found,
            subject="refund",
            announced=REFUND_STATUSES.get(status, "pending"),
            payment_id=intent_id or subject.id_of("charge"),
            object_id=subject_id,
        )
    if kind == "charge.refunded":
        # The charge's marker is its payment's, not the refund's.
        return replace(ignored, subject="refund", payment_id=intent_id or subject_id)
    if kind.startswith("charge.dispute."):
        return replace(
            ignored,
            subject="dispute",
            payment_id=intent_id or subject.id_of("charge"),
            object_id=subject_id,
            amount=_amount(subject),
        )
    if kind.startswith("transfer."):
        found = replace(found, subject="payout", object_id=subject_id)
        return replace(found, announced="failed" if subject.flag("reversed") else "succeeded")
    return ignored


def _amount(subject: Document) -> int:
    try:
        return int(subject.number("amount"))
    except Unreadable:
        return 0
