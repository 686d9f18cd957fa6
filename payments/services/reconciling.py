"""Comparing our records with a provider's lists, in both directions.

What we missed is settled like any other news. Each difference that remains has one case, so a
second run changes nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from payments.models import Case, Dispute, Payment, Payout, Refund
from payments.money import format_amount
from payments.providers.facts import DisputeFact, PaymentFact, PayoutFact, RefundFact
from payments.providers.interface import LookUpNotAllowed, Provider, Unavailable
from payments.providers.registry import enabled_providers
from payments.services import checking, clock
from payments.services.cases import close_cases, open_case
from payments.services.history import order_id_of
from payments.services.settling import Sighting, settle

# A refund can fail for 30 days after it succeeded.
RECENT_DAYS = 31

_SOURCE = "reconciliation"
_DIFFERENCES = (Case.Kind.DIFFERENCE, Case.Kind.UNMATCHED, Case.Kind.WRONG_AMOUNT)
# A provider's lists may lag this far behind what it has done.
_LAG_LEASES = 10

Row = Payment | Refund | Payout | Dispute
Listed = PaymentFact | RefundFact | PayoutFact | DisputeFact

# Payments first: the others refer to them, and they create the payouts that the list then finds.
_LISTS: dict[str, tuple[type[Row], str]] = {
    "payments": (Payment, "pay"),
    "refunds": (Refund, "ref"),
    "disputes": (Dispute, "dsp"),
    "payouts": (Payout, "out"),
}


@dataclass
class Comparison:
    """The result for one list of one provider."""

    provider: str
    kind: str
    listed: int = 0
    settled: int = 0
    differences: list[str] = field(default_factory=list)
    not_checked: str = ""  # why the list could not be read to its end


def reconcile(
    start: datetime,
    end: datetime,
    providers: list[str] | None = None,
    progress: Callable[[Comparison], None] = lambda comparison: None,
) -> Iterator[Comparison]:
    for kind in _LISTS:
        for name, provider in enabled_providers().items():
            if providers and name not in providers:
                continue
            if kind == "disputes" and not provider.rules.reports_disputes:
                continue
            comparison = Comparison(name, kind)
            try:
                _compare(provider, comparison, start, end, progress)
            except Unavailable as error:
                comparison.not_checked = str(error)
            yield comparison


def reconcile_recent_days() -> None:
    """The nightly run. Nobody reads its output, so a list that failed becomes a case."""
    now = clock.now()
    for comparison in reconcile(now - timedelta(days=RECENT_DAYS), now):
        subject_id = f"{comparison.provider}:{comparison.kind}"
        if comparison.not_checked:
            detail = f"The {comparison.kind} were not checked: {comparison.not_checked}"
            if not Case.objects.filter(subject_id=subject_id, closed_at=None).exists():
                open_case(
                    Case.Kind.DIFFERENCE, subject_id, detail, order_id=None, occasion=now.date()
                )
        else:
            close_cases(subject_id, Case.Kind.DIFFERENCE, resolution="A later run checked them.")


def _compare(
    provider: Provider,
    comparison: Comparison,
    start: datetime,
    end: datetime,
    progress: Callable[[Comparison], None],
) -> None:
    model, prefix = _LISTS[comparison.kind]
    rows: QuerySet[Any] = model.objects.filter(provider=provider.name).exclude(provider_id="")
    seen = checking.sighting(provider.name, _SOURCE)
    listed: set[str] = set()

    def collect(subject_id: str) -> None:
        cases = Case.objects.filter(subject_id=subject_id, kind__in=_DIFFERENCES, closed_at=None)
        comparison.differences += cases.values_list("detail", flat=True)

    for fact in getattr(provider, f"list_{comparison.kind}")(start, end):
        if fact.id in listed:
            continue
        listed.add(fact.id)
        row = _settle_listed(fact, rows, seen, comparison)
        collect(row.id if row else seen.row_id(prefix, fact.id))
        comparison.listed += 1
        progress(comparison)

    ours = rows.filter(created_at__gte=start, created_at__lt=min(end, seen.at))
    for row_id, provider_id in ours.values_list("id", "provider_id").iterator():
        if provider_id not in listed:
            _confirm_unlisted(rows.get(id=row_id), min(end, seen.at))
            collect(row_id)


def _settle_listed(
    fact: Listed, rows: QuerySet[Any], seen: Sighting, comparison: Comparison
) -> Row | None:
    ours = rows.filter(provider_id=fact.id)
    row: Row | None = ours.first()
    if row is None or not _agrees(row, fact):
        before = _state(row)
        if isinstance(fact, RefundFact | DisputeFact):
            checking.paid_payment(seen.provider.name, fact.payment_id, _SOURCE)
        settle(fact, seen)
        row = ours.first()
        comparison.settled += _state(row) != before
    if row is None:
        return None
    if isinstance(row, Payment) and isinstance(fact, PaymentFact):
        _compare_payment(row, fact, seen)
    return row


def _state(row: Row | None) -> object:
    return row and (row.status, getattr(row, "fee", 0), order_id_of(row))


def _agrees(row: Row, fact: Listed) -> bool:
    amount = fact.received if isinstance(fact, PaymentFact) else fact.amount
    fee = getattr(fact, "fee", None)
    return (
        (row.status, row.amount, row.currency) == (fact.status, amount, fact.currency)
        and not (fee and fee.amount and not getattr(row, "fee", 0))
        and not getattr(fact, "attention", "")
        and getattr(row, "withdrawn", None) == getattr(fact, "withdrawn", None)
        and getattr(row, "role", "") != Payment.Role.UNMATCHED
    )


def _compare_payment(payment: Payment, fact: PaymentFact, seen: Sighting) -> None:
    """Settling never changes a payment that succeeded, so a later change needs a person."""
    if payment.status != "succeeded" or not seen.is_news_for(payment):
        return
    if (fact.status, fact.received, fact.currency) != (
        "succeeded",
        payment.amount,
        payment.currency,
    ):
        theirs = format_amount(fact.received, fact.currency, "en")
        _differs(payment, f"but the provider shows {theirs}, {fact.status}", "terms")


def _confirm_unlisted(row: Row, until: datetime) -> None:
    """Lists lag and have edges, so ask for the object itself before calling it missing."""
    if row.status in ("failed", "canceled"):
        return
    found: object
    try:
        if isinstance(row, Payment):
            found = checking.check_payment(row.provider, row.provider_id, _SOURCE)
        elif isinstance(row, Refund):
            found = checking.check_refund(row.provider, row.provider_id, _SOURCE)
        elif isinstance(row, Payout):
            marker = str(UUID(row.marker))
            found = checking.check_payouts(row.provider, marker, row.provider_id, _SOURCE)
        else:
            disputes = checking.check_disputes(row.payment, _SOURCE)
            found = any(dispute.id == row.provider_id for dispute in disputes)
    except LookUpNotAllowed:
        found = row.seen_at and row.seen_at > until - clock.leases(_LAG_LEASES)
    if not found:
        _differs(row, "but the provider does not know it", "missing")


def _differs(row: Row, theirs: str, occasion: str) -> None:
    ours = format_amount(row.amount, row.currency, "en")
    detail = (
        f"We have {row.provider} {row._meta.model_name} {row.provider_id} "
        f"as {ours}, {row.status}, {theirs}."
    )
    open_case(Case.Kind.DIFFERENCE, row.id, detail, order_id=order_id_of(row), occasion=occasion)
