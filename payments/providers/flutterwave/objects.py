"""Flutterwave's objects as facts. Its amounts are JSON numbers in major units."""

import re
import uuid
from decimal import Decimal

from payments.money import major_units
from payments.providers.documents import Document, as_marker, fee_of, minor_units
from payments.providers.facts import (
    BalanceFact,
    DisputeFact,
    DisputeOutcome,
    PaymentFact,
    PayoutFact,
    RefundFact,
    TransferStatus,
)
from payments.providers.flutterwave.methods import METHODS
from payments.providers.methods import kind_named
from payments.providers.owners import ORDER_FIELD, order_named_in, seller_named_in
from payments.sentences import Sentence

NO_FUNDS_WORDS = r"insufficient (\w+ )?(balance|funds)"
PAYOUT_STATUSES: dict[str, TransferStatus] = {"SUCCESSFUL": "succeeded", "FAILED": "failed"}
# A bare "completed" means accepted, and not yet paid out.
_PAID_OUT = [f"completed-{way}" for way in ("bank-transfer", "momo", "mpgs", "offline", "preauth")]
# "declined" is only the merchant's answer, and the bank has yet to decide.
_CHARGEBACK_ENDINGS: dict[str, DisputeOutcome] = {"won": "won", "lost": "lost", "accepted": "lost"}

_AWAITS_APPROVAL = Sentence(
    "flutterwave.awaits_approval", "Flutterwave awaits an approval in its dashboard."
)


def wire_amount(amount: int, currency: str) -> int | float:
    """JSON's 19.99. A float prints back any 15 digits exactly, and our amounts have 12."""
    major = major_units(amount, currency)
    return int(major) if major == int(major) else float(major)


def refund_comment(key: str) -> str:
    """Letters and digits only, because Flutterwave escapes a comment's punctuation."""
    return uuid.UUID(key).hex


def refund_marker(row: Document) -> str:
    comment = row.label("comments") or row.label("comment")
    return str(uuid.UUID(comment)) if re.fullmatch("[0-9a-f]{32}", comment) else ""


def disbursement(row: Document) -> str:
    """`meta` is an object in one reply, and JSON inside a string in the others."""
    meta = row.get("meta")
    inner = Document.parse(meta) if isinstance(meta, str) and meta != "null" and meta else None
    return (inner or row.child("meta")).label("disburse_status").lower()


def refund_status(row: Document) -> TransferStatus:
    word = row.required("status").lower()
    if "failed" in (word, disbursement(row)):
        return "failed"
    return "succeeded" if word in _PAID_OUT else "pending"


def payment(transaction: Document) -> PaymentFact | None:
    if transaction.required("status") != "successful":
        return None
    currency = transaction.currency()
    price = transaction.number("amount")
    charged = transaction.optional_number("charged_amount")
    charged = price if charged is None else charged
    amount = minor_units(min(price, charged), currency)
    return PaymentFact(
        id=transaction.required("id"),
        alias=transaction.required("flw_ref"),
        marker=transaction.marker("tx_ref"),
        status="succeeded",
        asked=amount,
        received=amount,
        currency=currency,
        order_id=order_named_in(transaction.child("meta").label(ORDER_FIELD)),
        method=_method(transaction.label("payment_type").replace("_", "")),
        fee=fee_of(_merchants_fee(transaction, min(price, charged), charged), currency),
        occurred_at=transaction.time("created_at"),
    )


def _method(word: str) -> str:
    """A transaction spells a wallet in its own way: `mobilemoneygh`, `mobilemoneysn`."""
    return "mobile_money" if word.startswith("mobilemoney") else kind_named(word, METHODS)


def _merchants_fee(transaction: Document, price: Decimal, charged: Decimal) -> Decimal | None:
    # What is settled also shows the tax on the fee, which `app_fee` leaves out.
    settled = transaction.optional_number("amount_settled")
    if settled and settled <= price:
        return price - settled
    fee = transaction.optional_number("app_fee")
    return None if fee is None else fee - (charged - price)


def refund(row: Document, currency: str) -> RefundFact:
    """A refund names no currency, and its transaction id may not be the payment's."""
    status = refund_status(row)
    return RefundFact(
        id=row.required("id"),
        marker=refund_marker(row),
        payment_id=row.required("flw_ref"),
        status=status,
        amount=minor_units(row.number("amount_refunded"), currency),
        currency=currency,
        failure_code="disbursement_failed" if status == "failed" else "",
        may_revive=status == "failed",
        occurred_at=row.time("created_at"),
    )


def dispute(chargeback: Document, currency: str) -> DisputeFact:
    """Flutterwave holds the money from the start. `currency` is the payment's."""
    status = _CHARGEBACK_ENDINGS.get(chargeback.required("status").lower(), "open")
    currency = chargeback.currency() if chargeback.get("currency") else currency
    return DisputeFact(
        id=chargeback.required("id"),
        payment_id=chargeback.required("flw_ref"),
        status=status,
        withdrawn=status != "won",
        amount=minor_units(chargeback.number("amount"), currency),
        currency=currency,
        occurred_at=chargeback.time("created_at"),
    )


def payout_key(transfer: Document) -> tuple[str, int]:
    """Our marker in its reference, and the key's number if that follows it."""
    if numbered := re.fullmatch(r"(.{36})-([1-9][0-9]{0,8})", transfer.label("reference")):
        return as_marker(numbered[1]), int(numbered[2])
    return transfer.marker("reference"), 0


def payout(transfer: Document) -> PayoutFact:
    marker, key_number = payout_key(transfer)
    currency = transfer.currency()
    status = PAYOUT_STATUSES.get(transfer.required("status"), "pending")
    unapproved = transfer.get("requires_approval") and not transfer.get("is_approved")
    waiting = unapproved and status == "pending"
    cause = transfer.prose("complete_message")
    return PayoutFact(
        id=transfer.required("id"),
        marker=marker,
        key_number=key_number,
        status=status,
        amount=minor_units(transfer.number("amount"), currency),
        currency=currency,
        # Digits only: a wallet's name may be respelled, and a number masked.
        destination={
            name: transfer.label(name)
            for name in ("bank_code", "account_number")
            if transfer.label(name).isdigit()
        },
        seller_prefix=seller_named_in(transfer.prose("narration")),
        fee=fee_of(transfer.optional_number("fee"), currency),
        failure_code=code_for(cause) if status == "failed" else "",
        lacks_funds=status == "failed" and bool(re.search(NO_FUNDS_WORDS, cause, re.IGNORECASE)),
        attention=_AWAITS_APPROVAL() if waiting else "",
        occurred_at=transfer.time("created_at"),
    )


def balance(wallet: Document) -> BalanceFact:
    """Not `ledger_balance` for what is pending: nothing says what it counts."""
    currency = wallet.currency()
    available = minor_units(wallet.signed_number("available_balance"), currency)
    return BalanceFact(currency=currency, available=available)


def code_for(message: str) -> str:
    """Flutterwave has no error codes, so its words become one."""
    words = re.findall("[a-z0-9]+", message.lower().removeprefix("error:"))
    return "_".join(words)[:60].rstrip("_") or "failed"
