"""Wave's objects as facts. Its amounts are strings in major units."""

from dataclasses import replace
from datetime import datetime

from payments.providers.documents import Document, fee_of, minor_units
from payments.providers.facts import (
    LinkFact,
    Notification,
    PaymentFact,
    PayoutFact,
    RefundFact,
    TransferStatus,
)
from payments.providers.owners import order_named_in, seller_named_in

NO_FUNDS_CODE = "insufficient-funds"
_PAYOUT_STATUSES: dict[str, TransferStatus] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "reversed": "failed",
}
_DECLINED = ("cancelled", "failed")


def payment(session: Document) -> PaymentFact | None:
    if session.required("payment_status") != "succeeded":
        return None
    currency = session.currency()
    amount = minor_units(session.number("amount"), currency)
    return PaymentFact(
        id=session.required("id"),
        alias=session.label("transaction_id"),
        method="wave",
        marker=session.marker("client_reference"),
        status="succeeded",
        asked=amount,
        received=amount,
        currency=currency,
        order_id=order_named_in(session.label("success_url")),
        occurred_at=session.time("when_completed"),
    )


def link(session: Document) -> LinkFact:
    checkout, money = session.required("checkout_status"), session.required("payment_status")
    paid = payment(session)
    found = LinkFact(
        id=session.required("id"),
        marker=session.marker("client_reference"),
        status="processing",
        url=session.url("wave_launch_url") if session.get("wave_launch_url") else "",
        decline_code="" if paid else session.child("last_payment_error").label("code"),
        payments=(paid,) if paid else (),
    )
    # An untouched session reads "processing" too.
    unpaid = money in ("processing", *_DECLINED)
    if (
        paid
        or (checkout == "expired" and unpaid)
        or (checkout == "complete" and money in _DECLINED)
    ):
        return replace(found, status="closed")
    return replace(found, status="open") if checkout == "open" and unpaid else found


def refund(paid: PaymentFact, marker: str = "", at: datetime | None = None) -> RefundFact:
    """A payment has one refund at most, in full, and Wave gives it no id."""
    return RefundFact(
        id=f"{paid.id}:refund",
        marker=marker,
        payment_id=paid.id,
        status="succeeded",
        amount=paid.received,
        currency=paid.currency,
        occurred_at=at,
    )


def payout(row: Document) -> PayoutFact:
    word, currency = row.required("status"), row.currency()
    status = _PAYOUT_STATUSES.get(word, "pending")
    cause = row.child("payout_error").label("error_code") if word == "failed" else ""
    return PayoutFact(
        id=row.required("id"),
        marker=row.marker("client_reference"),
        status=status,
        amount=minor_units(row.number("receive_amount"), currency),
        currency=currency,
        destination={"mobile": row.required("mobile")},
        seller_prefix=seller_named_in(row.prose("payment_reason")),
        fee=fee_of(row.optional_number("fee"), currency),
        failure_code=(cause or word) if status == "failed" else "",
        lacks_funds=cause == NO_FUNDS_CODE,
        occurred_at=row.time("timestamp"),
    )


def notification(event: Document) -> Notification:
    kind, session = event.label("type"), event.child("data")
    ignored = Notification(event_id=event.label("id"), event_type=kind, subject="none")
    if not kind.startswith("checkout.session.") or not session.label("id"):
        return ignored
    return replace(
        ignored,
        subject="payment",
        announced="succeeded" if session.label("payment_status") == "succeeded" else "",
        marker=session.marker("client_reference"),
        link_id=session.label("id"),
        payment_id=session.label("id"),
    )
