"""Comparing our records with the providers' lists, in both directions.

A list only says where to look. It can lag, so the object itself is read before anything that we
know is changed or called missing. What agrees is not written to, and each difference that
remains has one case, so a second run changes nothing.
"""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db.models import Q, QuerySet

from payments.models import Case, Dispute, Operation, Payment, Payout, Posting, Refund, Transfer
from payments.providers.facts import DisputeFact, PaymentFact, RefundFact
from payments.providers.interface import LATE_PAYMENT, LookUpNotAllowed, Provider, Unavailable
from payments.providers.paging import WHOLE_LIST, retried
from payments.providers.registry import account_names, enabled_providers, rules_of
from payments.scratch import Scratch
from payments.sentences import Sentence, account, label
from payments.services.apply import Observation, apply_fact, find_attempt
from payments.services.base import clock
from payments.services.base.cases import close_cases
from payments.services.base.errors import why_unavailable
from payments.services.sync import coverage, differences, fetch
from payments.services.sync.differences import Fact, Row, disagreement, judge, other_fee
from payments.services.sync.first_read import with_repayments
from payments.states import TRANSITIONS

logger = logging.getLogger(__name__)

# A refund can fail for 30 days after it succeeded.
RECENT = timedelta(days=31)
# How long something that only a list can show may be missing from that list.
_LIST_LAG = timedelta(hours=1)

_ROWS_PER_BATCH = 1000

_SOURCE = "reconciliation"
DIFFERENCES = (Case.Kind.DIFFERENCE, Case.Kind.UNMATCHED, Case.Kind.WRONG_AMOUNT)

# Payments first: the others refer to them, and they create the payouts that the list then finds.
_LISTS: dict[str, type[Row]] = {
    "payments": Payment,
    "refunds": Refund,
    "disputes": Dispute,
    "payouts": Payout,
}

_NOT_CHECKED = Sentence(
    "list.not_checked",
    "The %(list)s at %(provider)s were not checked. %(cause)s",
    plain="The %(list)s at %(provider)s were not checked: %(cause)s",
)
_CHECKED_LATER = Sentence("list.checked_later", "A later run checked them.")
_OUR_FAULT = Sentence(
    "list.our_fault",
    "PayOnce itself failed (%(error)s). The log has the details.",
    plain="%(error)s; the log has the details",
)
_OMITTED = Sentence(
    "list.omits_a_payment",
    "The list leaves out the payment %(id)s, which the provider has, so it may leave out others.",
    plain="the list leaves out the payment %(id)s, which the provider has. It may only be late.",
)
_OF_OBJECT = Sentence("list.of_object", "%(id)s: %(cause)s")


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
class _Period:
    start: datetime
    end: datetime
    link_age: timedelta
    listed_until: datetime


def reconcile_period(
    start: datetime,
    end: datetime,
    providers: Collection[str] = (),
    progress: Callable[[Comparison], None] = lambda comparison: None,
    link_age: timedelta = LATE_PAYMENT,
    listed_until: datetime | None = None,
    every_list: bool = False,
) -> Iterator[Comparison]:
    """Compare what was made in [start, end), one list after another.

    A list that omits a payment that we know is not checked, unless that payment was made after
    `listed_until`.
    """
    period = _Period(start, end, link_age, min(end, listed_until or end))
    began_at = clock.now()
    for name, kind in _lists(start, end, providers):
        comparison = _compare(Comparison(name, kind), period, progress)
        if not comparison.not_checked and link_age >= LATE_PAYMENT:
            coverage.note_covered(name, kind, start, min(period.listed_until, began_at))
        # Where they may not be read, disputes come by webhook and finance ends them.
        if every_list or not (kind == "disputes" and comparison.is_refused):
            yield comparison


def unreconciled_accounts(start: datetime, end: datetime) -> list[str]:
    """Those with a list that has not been compared for the whole of this period."""
    lists = _lists(start, end) if start < end else ()
    missing = (name for name, kind in lists if not coverage.is_covered(name, kind, start, end))
    return list(dict.fromkeys(missing))


def _lists(
    start: datetime, end: datetime, providers: Collection[str] = ()
) -> Iterator[tuple[str, str]]:
    for kind, model in _LISTS.items():
        for name in dict.fromkeys(providers or account_names()):
            if kind == "disputes" and not rules_of(name).reports_disputes:
                continue
            ours = model.objects.filter(provider=name, created_at__gte=start, created_at__lt=end)
            # A provider whose key was removed is not checked, and that must be said.
            if providers or name in enabled_providers() or ours.exists():
                yield name, kind


def reconcile_recent_days(
    progress: Callable[[Comparison], None] = lambda comparison: None, since: datetime | None = None
) -> bool:
    """Nobody reads its output, so a list that failed becomes a case. False if it may yet answer."""
    now, is_done = clock.now(), True
    start = min(now - RECENT, since or now)
    for comparison in reconcile_period(start, now, (), progress, listed_until=now - _LIST_LAG):
        is_done &= comparison.is_final
        subject_id = f"{comparison.provider}:{comparison.kind}"
        if not comparison.not_checked:
            close_cases(subject_id, Case.Kind.DIFFERENCE, resolution=_CHECKED_LATER())
        elif not Case.objects.filter(subject_id=subject_id, closed_at=None).exists():
            detail = _NOT_CHECKED(
                list=label("list", comparison.kind),
                provider=account(comparison.provider),
                cause=comparison.not_checked,
            )
            differences.open_difference(subject_id, detail, None, now.date())
    return is_done


def _compare(
    comparison: Comparison, period: _Period, progress: Callable[[Comparison], None]
) -> Comparison:
    start, end = period.start, period.end
    model = _LISTS[comparison.kind]
    tables = _listed_as(model, comparison.provider)
    compared, unrecorded = Scratch(), Scratch()
    cases = Case.objects.filter(closed_at=None).order_by("id")
    differing = cases.filter(kind=Case.Kind.DIFFERENCE)
    comparison.differed = set(differing.values_list("subject_id", flat=True))

    with _noting_failure(comparison):
        seen = fetch.observe(comparison.provider, _SOURCE)
        asked = (start, end, period.link_age) if model is Payment else (start, end)
        for fact in getattr(seen.provider, f"list_{comparison.kind}")(*asked):
            with _noting_failure(comparison, fact.id):
                known = partial(_known, tables, fact.id)
                compare = partial(_compare_listed, fact, known, seen, comparison)
                if row := _insisting(compare, comparison):
                    compared.add(row.id)
                else:
                    unrecorded.add(seen.row_id(model, fact.id))
            comparison.listed += 1
            progress(comparison)

        # Reached only if the list was read to its end: half a list shows nothing to be missing.
        for rows in tables:
            ours = rows.filter(created_at__gte=start, created_at__lt=min(end, seen.at))
            for row_id in _ids_of(_at_provider(ours)):
                if row_id not in compared:
                    with _noting_failure(comparison, row_id):
                        look_again = partial(_compare_unlisted, rows, row_id, period, comparison)
                        _insisting(look_again, comparison)
                    compared.add(row_id)
                    progress(comparison)

    for pk, subject_id, kind, detail in cases.values_list("id", "subject_id", "kind", "detail"):
        if subject_id in unrecorded or (subject_id in compared and kind in DIFFERENCES):
            comparison.differences.append(detail)
            comparison.case_ids.append(pk)
    return comparison


def _insisting(compare: Callable[[], Row | None], comparison: Comparison) -> Row | None:
    """One failed read spoils the list, so at a flaky provider a recovery would seldom end."""
    return compare() if comparison.not_checked else retried(compare, WHOLE_LIST)


def _ids_of(rows: QuerySet[Any]) -> Iterator[str]:
    rest = keys = rows.order_by("created_at", "id").values_list("created_at", "id")
    while batch := list(rest[:_ROWS_PER_BATCH]):
        yield from (row_id for _, row_id in batch)
        at, last_id = batch[-1]
        rest = keys.filter(Q(created_at__gt=at) | Q(id__gt=last_id), created_at__gte=at)


@contextmanager
def _noting_failure(comparison: Comparison, name: str = "") -> Iterator[None]:
    """One object or list that fails must not hide the others, nor pass for agreeing."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Unavailable):
            reason = why_unavailable(error)
        else:
            logger.exception("Could not reconcile %s %s", comparison.provider, comparison.kind)
            reason = _OUR_FAULT(error=type(error).__name__)
        if not comparison.not_checked:
            comparison.not_checked = _OF_OBJECT(id=name, cause=reason) if name else reason
            comparison.is_refused = not name and isinstance(error, LookUpNotAllowed)


def _listed_as(model: type[Row], provider: str) -> list[QuerySet[Any]]:
    """Our rows that belong in that list. A refund that was sent as a payout is among payouts."""
    rows: QuerySet[Any] = model.objects.filter(provider=provider)
    if model is Payout:
        return [rows, Refund.objects.filter(provider=provider, destination__isnull=False)]
    return [rows.filter(destination__isnull=True) if model is Refund else rows]


def _known(tables: list[QuerySet[Any]], provider_id: str) -> Row | None:
    named = (rows.filter(provider_id=provider_id).exclude(provider_id="") for rows in tables)
    return next((row for rows in named if (row := rows.first())), None)


def _at_provider(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Those that the provider must know. The sender answers for what is still being sent."""
    if rows.model is Refund:
        rows = rows.exclude(origin=Transfer.Origin.EXTERNAL)
    return rows.filter(~Q(provider_id="") | Q(status="succeeded"))


def _compare_listed(
    fact: Fact, known: Callable[[], Row | None], seen: Observation, comparison: Comparison
) -> Row | None:
    row = known()
    if row is None:
        if isinstance(fact, PaymentFact) and _lacks_its_order(fact, seen):
            fact = seen.provider.read_payment(fact.id) or fact
        if isinstance(fact, RefundFact | DisputeFact):
            fetch.paid_payment(comparison.provider, fact.payment_id, _SOURCE)
        apply_fact(fact, with_repayments([fact], seen) if isinstance(fact, PaymentFact) else seen)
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


def _compare_unlisted(
    rows: QuerySet[Any], row_id: str, period: _Period, comparison: Comparison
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


def _list_must_have(payment: Payment, period: _Period) -> bool:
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
    return start <= moved_at < min(end - clock.leases(1), clock.now() - _LIST_LAG)


def _look_again(row: Row, comparison: Comparison, listed: Fact | None = None) -> bool:
    """Whether the provider has it."""
    seen = fetch.observe(row.provider, _SOURCE)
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
    apply_fact(fact, seen)
    row.refresh_from_db()
    comparison.applied += state() != before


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
