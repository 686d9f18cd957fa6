"""Writing to the ledger. A mistake is never edited: it is reversed by a new posting."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from payments.models import (
    Adjustment,
    Dispute,
    FinanceEntry,
    Line,
    Movement,
    Order,
    Payment,
    Payout,
    Posting,
    Refund,
)

SALES = "sales"
COMMISSION = "commission"
FEES = "fees"
SURPLUS = "surplus"
UNMATCHED = "unmatched"
EXTERNAL = "external"
ADJUSTMENTS = "adjustments"

Subject = Payment | Refund | Payout | Dispute | Adjustment | Movement | FinanceEntry


def provider_account(provider: str) -> str:
    return f"provider:{provider}"


def seller_account(seller_id: str) -> str:
    return f"seller:{seller_id}"


class Entry(NamedTuple):
    account: str
    kind: str
    amount: int  # a debit is positive


def post(
    fact: str,
    subject: Subject,
    entries: Iterable[Entry],
    *,
    provider_time: datetime | None,
    currency: str = "",
) -> None:
    """Book a fact about a locked row. PostgreSQL refuses the same fact a second time."""
    moving = [entry for entry in entries if entry.amount]
    if not moving:
        return
    order, provider, reference = _whereabouts(subject)
    posting = Posting.objects.create(
        fact=fact,
        subject_id=subject.id,
        currency=currency or subject.currency,
        merchant_id=order.merchant_id if order else getattr(subject, "merchant_id", None),
        order=order,
        provider=provider,
        provider_reference=reference,
        provider_time=provider_time,
        line_count=len(moving),
    )
    Line.objects.bulk_create(Line(posting=posting, **entry._asdict()) for entry in moving)


def _whereabouts(subject: Subject) -> tuple[Order | None, str, str]:
    """Its order, its provider, and its name there."""
    if isinstance(subject, Adjustment):
        return None, "", ""
    if isinstance(subject, Movement | FinanceEntry):
        return None, subject.provider, subject.provider_id
    if isinstance(subject, Payment) and subject.is_external:
        return subject.order, subject.provider, subject.reference
    order = subject.payment.order if isinstance(subject, Dispute) else subject.order
    return order, subject.provider, subject.provider_id


def reverse(fact: str, subject: Subject, *, provider_time: datetime | None = None) -> None:
    posting = Posting.objects.filter(fact=fact).first()
    if posting:
        entries = [Entry(ln.account, ln.kind, -ln.amount) for ln in posting.lines.order_by("id")]
        reversal = f"{fact}:reversed"
        post(reversal, subject, entries, provider_time=provider_time, currency=posting.currency)
