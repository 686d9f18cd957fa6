"""Writing to the ledger. A mistake is never edited: it is reversed by a new posting."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple, Protocol

from payments.models import Adjustment, Dispute, Line, Order, Payment, Posting
from payments.services.base.history import date_noted
from payments.services.ledger.dating import times_of_posting, when_moved

SALES = "sales"
COMMISSION = "commission"
FEES = "fees"
SURPLUS = "surplus"
UNMATCHED = "unmatched"
EXTERNAL = "external"
ADJUSTMENTS = "adjustments"


class AtProvider(Protocol):
    """It may also have an `order`, or a `merchant_id`."""

    @property
    def id(self) -> str: ...
    @property
    def currency(self) -> str: ...
    @property
    def provider(self) -> str: ...
    @property
    def provider_id(self) -> str: ...


Subject = AtProvider | Adjustment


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
    as_of: datetime | None = None,
) -> None:
    """Book a fact about a locked row. PostgreSQL refuses the same fact a second time.

    It falls in the month of `as_of`, of `provider_time`, or else of now. If that one is closed,
    it falls in the first open one.
    """
    if moving := [entry for entry in entries if entry.amount]:
        moved_at = as_of or when_moved(subject, moving[0].kind, provider_time)
        _write(fact, subject, moving, currency or subject.currency, provider_time, moved_at)


def reverse(
    fact: str,
    subject: Subject,
    *,
    provider_time: datetime | None = None,
    as_of: datetime | None = None,
) -> None:
    if not (posting := Posting.objects.filter(fact=fact).first()):
        return
    entries = [Entry(ln.account, ln.kind, -ln.amount) for ln in posting.lines.order_by("id")]
    # Of a transfer that has failed, providers tell when it was made, not when it came back.
    before = max(filter(None, [posting.provider_time, posting.dated_at or posting.booked_at]))
    moved_at = provider_time if provider_time and provider_time > before else None
    _write(f"{fact}:reversed", subject, entries, posting.currency, provider_time, as_of or moved_at)


def _write(
    fact: str,
    subject: Subject,
    entries: list[Entry],
    currency: str,
    provider_time: datetime | None,
    moved_at: datetime | None,
) -> None:
    order, provider, reference = _whereabouts(subject)
    booked_at, dated_at = times_of_posting(subject.id, entries[0].kind, moved_at)
    date_noted(booked_at)
    posting = Posting.objects.create(
        fact=fact,
        subject_id=subject.id,
        currency=currency,
        merchant_id=order.merchant_id if order else getattr(subject, "merchant_id", None),
        order=order,
        provider=provider,
        provider_reference=reference,
        provider_time=provider_time,
        booked_at=booked_at,
        dated_at=dated_at,
        line_count=len(entries),
    )
    Line.objects.bulk_create(Line(posting=posting, **entry._asdict()) for entry in entries)


def _whereabouts(subject: Subject) -> tuple[Order | None, str, str]:
    """Its order, its provider, and its name there."""
    if isinstance(subject, Adjustment):
        return None, "", ""
    if isinstance(subject, Payment) and subject.is_external:
        return subject.order, subject.provider, subject.reference
    owner = subject.payment if isinstance(subject, Dispute) else subject
    return getattr(owner, "order", None), subject.provider, subject.provider_id
