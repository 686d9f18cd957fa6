"""Comparing one row with the provider's object, and the result for a whole list.

A list only says where to look. It can lag, so the object itself is read before anything that we
know is changed or called missing.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from payments.models import Case, Dispute, Operation, Payment, Payout, Posting
from payments.providers.facts import DisputeFact, PaymentFact, RefundFact
from payments.providers.interface import LATE_PAYMENT, LookUpNotAllowed, Provider
from payments.providers.registry import enabled_providers
from payments.sentences import Sentence
from payments.services.apply import Observation, apply_fact, find_attempt
from payments.services.base import clock
from payments.services.sync import differences, fetch
from payments.services.sync.differences import Fact, Row, disagreement, judge, other_fee
from payments.services.sync.first_read import with_repayments
from payments.states import TRANSITIONS

# How long something that only a list can show may be missing from that list.
LIST_LAG = timedelta(hours=1)

SOURCE = "reconciliation"

_OMITTED = Sentence(
    "list.omits_a_payment",
    "The list leaves out the payment %(id)s, which the provider has, so it may leave out others.",
    plain="the list leaves out the payment %(id)s, which the provider has. It may only be late.",
)


@dataclass
class Comparison:
    """The result for one list of one provider."""

    provider: str
    kind: str
    listed: int = 0
    applied: int = 0
    differences: list[str] = field(default_factory=list)
    case_ids: list[int] = field(default_factory=list)  # of those differences
    not_checked: str = ""  # the first reason why some of it could not be compared
    is_refused: bool = False  # that reason is one that asking again will not change
    differed: Collection[str] = ()  # the rows that had an open difference when it began

    @property
    def is_final(self) -> bool:
        """Whether it was checked, or cannot be with the key that is set."""
        is_off = self.provider not in enabled_providers()
        return not self.not_checked or self.is_refused or is_off


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    link_age: timedelta
    listed_until: datetime


def compare_listed(
    fact: Fact, known: Callable[[], Row | None], seen: Observation, comparison: Comparison
) -> Row | None:
    row = known()
    if row is None:
        if isinstance(fact, PaymentFact) and _lacks_its_order(fact, seen):
            fact = seen.provider.read_payment(fact.id) or fact
        if isinstance(fact, RefundFact | DisputeFact):
            fetch.paid_payment(comparison.provider, fact.payment_id, SOURCE)
        _record(fact, seen)
        row = known()
        comparison.applied += row is not None
    elif isinstance(row, Payment) and (_is_news(row, fact) or row.role == Payment.Role.UNMATCHED):
        # A payment never goes back, so a stale row does no harm; and some fees are only listed.
        _apply(row, fact, seen, comparison)
    if row is None:
        return None
    if _is_news(row, fact) or disagreement(row, fact):
        with suppress(LookUpNotAllowed):
            _look_again(row, comparison, listed=fact)
            return row
    if _is_news(row, fact):
        _apply(row, fact, seen, comparison)  # the list is all that this provider will show
    # Nearly every row agrees, and has no case to close.
    if (found := disagreement(row, fact)) or row.id in comparison.differed:
        judge(row, found)
    return row


def _lacks_its_order(fact: PaymentFact, seen: Observation) -> bool:
    """A list may leave out the order's name, which a forgotten payment needs."""
    named = fact.order_id or find_attempt(seen.provider.name, fact.marker)
    return bool(fact.marker) and not named


def compare_unlisted(
    rows: QuerySet[Any], row_id: str, period: Period, comparison: Comparison
) -> None:
    row = rows.get(id=row_id)
    is_owed_a_row = isinstance(row, Payment) and _list_must_have(row, period)
    try:
        exists = _look_again(row, comparison)
    except LookUpNotAllowed:
        if row.status == "succeeded" and _should_be_listed(row, period.start, period.end):
            judge(row, differences.UNLISTED)
        return
    if exists and is_owed_a_row and not comparison.not_checked:
        comparison.not_checked = _OMITTED(id=row.provider_id)


def _list_must_have(payment: Payment, period: Period) -> bool:
    """Whether the period that we asked for is sure to cover this payment, and its link."""
    paid_at = payment.occurred_at or payment.created_at
    if payment.status != "succeeded" or not period.start <= paid_at < period.listed_until:
        return False
    link = Operation.objects.filter(id=payment.marker).first() if payment.marker else None
    return (link.created_at if link else paid_at - LATE_PAYMENT) >= period.start - period.link_age


def _should_be_listed(row: Row, start: datetime, end: datetime) -> bool:
    """Whether the provider moved this money well inside the period, and long enough ago."""
    postings = Posting.objects.filter(subject_id=row.id).order_by("id")
    told = postings.values_list("provider_time", flat=True).first()
    moved_at = told or row.seen_at or row.created_at
    return start <= moved_at < min(end - clock.leases(1), clock.now() - LIST_LAG)


def _look_again(row: Row, comparison: Comparison, listed: Fact | None = None) -> bool:
    """Whether the provider has it."""
    seen = fetch.observe(row.provider, SOURCE)
    fact = _read(row, seen.provider)
    if fact is None:
        no_money = row.status in ("failed", "canceled") and listed is None
        judge(row, None if no_money else differences.UNKNOWN)
        return False
    if _is_news(row, fact) or fact.id != row.provider_id:
        _apply(row, fact, seen, comparison)
    # A webhook may have told us more since the call, and then there is nothing to compare.
    row.refresh_from_db()
    if seen.is_news_for(row):
        judge(row, disagreement(row, fact) or other_fee(row, listed))
    return True


def _read(row: Row, provider: Provider) -> Fact | None:
    """The provider's object as it is now. Unlike `fetch`, this writes nothing."""
    if isinstance(row, Payment):
        return provider.read_payment(row.provider_id)
    if isinstance(row, Dispute):
        disputes = provider.read_disputes(row.payment.provider_id, row.payment.alias)
        return next((fact for fact in disputes if fact.id == row.provider_id), None)
    marker = row.marker
    if isinstance(row, Payout) or row.by_payout:
        return next(iter(provider.read_payouts(marker, row.provider_id)), None)
    if row.provider_id:
        return provider.read_refund(row.provider_id, row.currency)
    refunds = provider.read_refunds(row.payment.provider_id, row.payment.alias)
    return next((fact for fact in refunds if fact.marker == marker), None)


def _apply(row: Row, fact: Fact, seen: Observation, comparison: Comparison) -> None:
    def state() -> list[object]:
        return [getattr(row, name, None) for name in ("status", "fee", "role", "withdrawn")]

    before = state()
    _record(fact, seen)
    row.refresh_from_db()
    comparison.applied += state() != before


def _record(fact: Fact, seen: Observation) -> None:
    """A payment that is new, or newly captured, counts only with its refunds and disputes."""
    apply_fact(fact, with_repayments([fact], seen) if isinstance(fact, PaymentFact) else seen)


def _is_news(row: Row, fact: Fact) -> bool:
    """Whether applying this fact could change more than the time at which we last looked."""
    if fact.status in TRANSITIONS[str(row._meta.model_name)].get(row.status, ()):
        return True
    if isinstance(row, Dispute):
        if row.repaid_by_id or not isinstance(fact, DisputeFact):
            return False
        reserved = fact.status != "won" and not fact.inquiry
        return (row.withdrawn, row.reserved, row.amount) != (fact.withdrawn, reserved, fact.amount)
    if getattr(fact, "attention", ""):
        told = Case.objects.filter(subject_id=row.id, kind=Case.Kind.ATTENTION)
        if not told.filter(occasion=fact.status).exists():
            return True
    fee = getattr(fact, "fee", None)
    return bool(fee and fee.amount and row.status == "succeeded" and not getattr(row, "fee", 0))
