"""Paystack's objects as facts. Its amounts are hundredths in every currency, XOF included."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from payments.money import major_units
from payments.providers.documents import Document, fee_of, minor_units
from payments.providers.facts import (
    DisputeFact,
    DisputeOutcome,
    Fee,
    LinkFact,
    PaymentFact,
    PayoutFact,
    RefundFact,
    TransferStatus,
)
from payments.providers.methods import kind_named
from payments.providers.owners import order_named_in, seller_named_in
from payments.providers.paystack.methods import METHODS
from payments.sentences import Sentence

# Some or all of the money is going back, or has gone. Only a time of payment shows that it came in.
_REVERSED = ("reversal-pending", "reversed")
# A new link reads "abandoned" within a second, and a declined one may still be paid.
_PAYABLE = ("abandoned", "failed")

REFUND_STATUSES: dict[str, TransferStatus] = {"processed": "succeeded", "failed": "failed"}
PAYOUT_STATUSES: dict[str, TransferStatus] = {
    "success": "succeeded",
    **dict.fromkeys(["failed", "reversed", "abandoned", "blocked", "rejected"], "failed"),
}
# Paystack accepts a dispute by itself when the merchant does not answer in time.
_RESOLUTIONS: dict[str, DisputeOutcome] = {
    "merchant-accepted": "lost",
    "auto-accepted": "lost",
    "declined": "won",
}
_REVERSED_UNPAID = Sentence(
    "paystack.reversed_unpaid",
    "Paystack shows this transaction as reversed, but never as paid: "
    "check in its dashboard whether the customer was charged.",
)()
_NEEDS_ACCOUNT = Sentence(
    "paystack.needs_account",
    "Paystack needs the customer's bank account: enter it in its dashboard.",
)
_AWAITS_CODE = Sentence(
    "paystack.awaits_code",
    "Paystack awaits a one-time code: enter it in its dashboard, and turn transfer OTP off.",
)
_REFUND_ATTENTION: dict[str, str] = {"needs-attention": _NEEDS_ACCOUNT()}
_PAYOUT_ATTENTION: dict[str, str] = {"otp": _AWAITS_CODE()}


def hundredths(amount: int, currency: str) -> int:
    return int(major_units(amount, currency) * 100)


def from_hundredths(wire: Decimal, currency: str) -> int:
    return minor_units(wire / 100, currency)


def _fee(wire: Decimal | None, currency: str) -> Fee | None:
    return None if wire is None else fee_of(wire / 100, currency)


def is_live(data: Document) -> bool | None:
    return {"live": True, "test": False}.get(data.label("domain"))


def _paid_at(transaction: Document) -> datetime | None:
    return transaction.time("paid_at") or transaction.time("paidAt")


def payment(transaction: Document) -> PaymentFact | None:
    status, paid_at = transaction.required("status"), _paid_at(transaction)
    if status != "success" and not (status in _REVERSED and paid_at):
        return None
    currency = transaction.currency()
    charged = transaction.number("amount")
    # More is charged than requested when the customer bears the fee. Less is an underpayment.
    price = min(charged, transaction.optional_number("requested_amount") or charged)
    fees = transaction.optional_number("fees")
    amount = from_hundredths(price, currency)
    return PaymentFact(
        id=transaction.required("id"),
        alias=transaction.required("reference"),
        marker=transaction.marker("reference"),
        status="succeeded",
        asked=amount,
        received=amount,
        currency=currency,
        live=is_live(transaction),
        order_id=order_named_in(transaction.child("metadata").label("cancel_action")),
        touched=status in _REVERSED,
        method=kind_named(transaction.label("channel"), METHODS),
        fee=_fee(None if fees is None else fees - (charged - price), currency),
        occurred_at=paid_at,
    )


def link(transaction: Document) -> LinkFact:
    status = transaction.required("status")
    paid = payment(transaction)
    reversed_unpaid = status in _REVERSED and not paid
    found = LinkFact(
        id=transaction.required("reference"),
        marker=transaction.marker("reference"),
        status="open" if status in _PAYABLE else "processing",
        decline_code="declined" if status == "failed" else "",
        payments=(paid,) if paid else (),
        attention=_REVERSED_UNPAID if reversed_unpaid else "",
    )
    return replace(found, status="closed") if paid or reversed_unpaid else found


def refund(row: Document) -> RefundFact:
    word, currency = row.required("status"), row.currency()
    status = REFUND_STATUSES.get(word, "pending")
    return RefundFact(
        id=row.required("id"),
        marker=row.marker("merchant_note"),
        payment_id=row.id_of("transaction") or row.required("transaction_reference"),
        status=status,
        amount=from_hundredths(row.number("amount"), currency),
        currency=currency,
        failure_code=word if status == "failed" else "",
        dispute_id=row.id_of("dispute"),
        attention=_REFUND_ATTENTION.get(word, ""),
        occurred_at=row.time("refunded_at") or row.time("createdAt"),
    )


def dispute(row: Document) -> DisputeFact:
    """Paystack takes the money only once the dispute is lost."""
    resolved = row.required("status") == "resolved"
    status = _RESOLUTIONS.get(row.label("resolution"), "open") if resolved else "open"
    amount, currency = disputed_money(row)
    return DisputeFact(
        id=row.required("id"),
        payment_id=disputed_payment(row),
        status=status,
        withdrawn=status == "lost",
        amount=amount,
        currency=currency,
        occurred_at=row.time("createdAt") or row.time("created_at"),
    )


def disputed_payment(row: Document) -> str:
    return (
        row.id_of("transaction")
        or row.child("transaction").label("reference")
        or row.required("transaction_reference")
    )


def disputed_money(row: Document) -> tuple[int, str]:
    """A dispute that names no amount or no currency has its transaction's."""
    transaction = row.child("transaction")
    currency = (row if row.get("currency") else transaction).currency()
    wire = row.optional_number("refund_amount") or transaction.number("amount")
    return from_hundredths(wire, currency), currency


def payout(transfer: Document) -> PayoutFact:
    word, currency = transfer.required("status"), transfer.currency()
    status = PAYOUT_STATUSES.get(word, "pending")
    return PayoutFact(
        id=transfer.required("transfer_code"),
        marker=transfer.marker("reference"),
        status=status,
        amount=from_hundredths(transfer.number("amount"), currency),
        currency=currency,
        seller_prefix=seller_named_in(transfer.prose("reason")),
        destination=_destination(transfer.child("recipient")),
        fee=_fee(transfer.optional_number("fee_charged"), currency),
        failure_code=word if status == "failed" else "",
        attention=_PAYOUT_ATTENTION.get(word, ""),
        occurred_at=transfer.time("transferred_at") or transfer.time("createdAt"),
    )


def _destination(recipient: Document) -> dict[str, str]:
    """Empty in the reply to a send, which names the recipient only by an internal number."""
    known = {"recipient": recipient.label("recipient_code")}
    # A wallet's number may come back in another spelling, and an account's masked.
    details = recipient.child("details")
    if recipient.label("type") == "mobile_money":
        number = details.label("account_number").lstrip("+")
        known["wallet_ending"] = number[-9:] if number.isdigit() and len(number) >= 9 else ""
    else:
        for name in ("bank_code", "account_number"):
            known[name] = details.label(name) if details.label(name).isdigit() else ""
    return {name: value for name, value in known.items() if value}
