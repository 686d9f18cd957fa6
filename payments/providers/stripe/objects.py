"""Stripe's objects as facts. Its amounts are ISO minor units in every currency that we allow."""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from payments.providers.documents import Document
from payments.providers.facts import (
    BalanceFact,
    DisputeFact,
    DisputeOutcome,
    Fee,
    LinkFact,
    PaymentFact,
    PayoutFact,
    RefundFact,
    TransferStatus,
)
from payments.providers.owners import ORDER_FIELD, order_named_in, seller_named_in
from payments.sentences import Sentence, money

MARKER = "payonce_key"

REFUND_STATUSES: dict[str, TransferStatus] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "canceled": "failed",
}
_PAYMENT_STATUSES: dict[str, Literal["authorized", "succeeded", "canceled"]] = {
    "requires_capture": "authorized",
    "succeeded": "succeeded",
    "canceled": "canceled",
}
_DISPUTES: dict[str, tuple[DisputeOutcome, bool]] = {
    "warning_needs_response": ("open", False),
    "warning_under_review": ("open", False),
    "warning_closed": ("won", False),
    "needs_response": ("open", True),
    "under_review": ("open", True),
    "appeal_needs_response": ("open", True),
    "appeal_under_review": ("open", True),
    "won": ("won", False),
    "lost": ("lost", True),
}

_AWAITS_DETAILS = Sentence("stripe.awaits_details", "Stripe awaits the customer's bank details.")
_PART_REVERSED = Sentence("stripe.part_reversed", "Stripe reversed %(part)s of this transfer.")


def marker(stripe_object: Document) -> str:
    return stripe_object.child("metadata").marker(MARKER)


def owning_payment(stripe_object: Document) -> str:
    """A charge made without a PaymentIntent is none of ours, and is known by its own id."""
    return stripe_object.id_of("payment_intent") or stripe_object.required("charge")


def payment(intent: Document) -> PaymentFact | None:
    status = _PAYMENT_STATUSES.get(intent.required("status"))
    manual = intent.label("capture_method") == "manual"
    # Only an intent with manual capture can have held money before it was cancelled.
    if status is None or (status == "canceled" and not manual):
        return None
    # Automatic capture takes the whole amount or nothing.
    taken = "amount_received" if manual or "amount_received" in intent.fields else "amount"
    charge = intent.child("latest_charge")
    booking = charge.child("balance_transaction")
    return PaymentFact(
        id=intent.required("id"),
        marker=marker(intent),
        status=status,
        asked=int(intent.number("amount")),
        received=int(intent.number(taken)) if status == "succeeded" else 0,
        currency=intent.currency(),
        live=intent.flag("livemode"),
        order_id=order_named_in(intent.child("metadata").label(ORDER_FIELD)),
        touched=bool(charge.flag("disputed") or charge.optional_number("amount_refunded")),
        method="card" if charge.child("payment_method_details").label("type") == "card" else "",
        fee=Fee(int(booking.number("fee")), booking.currency()) if booking.fields else None,
        occurred_at=charge.time("created") or intent.time("created"),
    )


def intent_link(intent: Document) -> LinkFact:
    status = intent.required("status")
    error = intent.child("last_payment_error")
    paid = payment(intent)
    link = LinkFact(
        id=intent.required("id"),
        marker=marker(intent),
        status="closed" if status in _PAYMENT_STATUSES else "processing",
        client_secret=intent.label("client_secret"),
        clearing=status == "processing",
        payments=(paid,) if paid else (),
    )
    if status in ("requires_payment_method", "requires_confirmation"):
        code = error.label("decline_code") or error.label("code") or error.label("type")
        return replace(link, status="open", decline_code=code)
    return link


def session_link(session: Document, intent: Document | None = None) -> LinkFact:
    """The money is the intent's to tell: a complete session may be unpaid."""
    status = session.required("status")
    tried = intent_link(intent) if intent else None
    link = LinkFact(
        id=session.required("id"),
        marker=marker(session),
        status="processing",
        url=session.url("url") if session.get("url") else "",
        decline_code=tried.decline_code if tried else "",
        payments=tried.payments if tried else (),
    )
    if link.payments:
        return replace(link, status="closed")
    if tried and tried.status == "processing":
        # A complete session cannot be expired, even while its voucher waits to be paid.
        return replace(link, clearing=tried.clearing or status == "complete")
    if status == "open":
        return replace(link, status="open")
    # A complete session whose delayed payment failed cannot be paid again.
    if status == "expired" or (status == "complete" and tried):
        return replace(link, status="closed")
    return link


def refund(row: Document) -> RefundFact:
    word = row.required("status")
    status = REFUND_STATUSES.get(word, "pending")
    return RefundFact(
        id=row.required("id"),
        marker=marker(row),
        payment_id=owning_payment(row),
        status=status,
        amount=int(row.number("amount")),
        currency=row.currency(),
        failure_code=(row.label("failure_reason") or word) if status == "failed" else "",
        attention=_AWAITS_DETAILS() if word == "requires_action" else "",
        occurred_at=row.time("created"),
    )


def payout(transfer: Document) -> PayoutFact:
    """A Transfer has no status: it exists, and may be reversed in whole or in part."""
    amount = int(transfer.number("amount"))
    returned = int(transfer.number("amount_reversed"))
    is_reversed = transfer.flag("reversed") or returned >= amount
    in_part = returned and not is_reversed
    return PayoutFact(
        id=transfer.required("id"),
        marker=marker(transfer) or transfer.marker("transfer_group"),
        status="failed" if is_reversed else "succeeded",
        amount=amount,
        currency=transfer.currency(),
        destination={"account": transfer.id_of("destination") or transfer.required("destination")},
        seller_prefix=seller_named_in(transfer.prose("description")),
        failure_code="reversed" if is_reversed else "",
        attention=_PART_REVERSED(part=money(returned, transfer.currency())) if in_part else "",
        occurred_at=transfer.time("created"),
    )


def dispute(row: Document) -> DisputeFact:
    word = row.required("status")
    if word in _DISPUTES:
        status, withdrawn = _DISPUTES[word]
    else:
        # A dispute is prevented either by repaying the customer or by persuading the bank.
        moves = [move.get("amount") for move in row.rows("balance_transactions")]
        withdrawn = sum(amount for amount in moves if isinstance(amount, int)) < 0
        status = "open" if word != "prevented" else "lost" if withdrawn else "won"
    return DisputeFact(
        id=row.required("id"),
        payment_id=owning_payment(row),
        status=status,
        withdrawn=withdrawn,
        inquiry=word in _DISPUTES and word.startswith("warning_"),
        amount=int(row.number("amount")),
        currency=row.currency(),
        occurred_at=row.time("created"),
    )


def balances(balance: Document, currencies: Collection[str]) -> dict[str, BalanceFact]:
    available, pending = (
        {row.currency(): int(row.signed_number("amount")) for row in balance.rows(name)}
        for name in ("available", "pending")
    )
    return {
        code: BalanceFact(
            currency=code, available=available.get(code, 0), pending=pending.get(code, 0)
        )
        for code in available | pending
        if code in currencies
    }
