"""Comparing our records with the providers' lists, in both directions.

This module walks the lists, and `comparison` deals with each object. What agrees is not written
to, and each difference that remains has one case, so a second run changes nothing.
"""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db.models import Q, QuerySet

from payments.models import Case, Dispute, Payment, Payout, Refund, Transfer
from payments.providers.interface import LATE_PAYMENT, LookUpNotAllowed, Unavailable
from payments.providers.paging import WHOLE_LIST, retried
from payments.providers.registry import account_names, enabled_providers, rules_of
from payments.scratch import Scratch
from payments.sentences import Sentence, account, label
from payments.services.base import clock
from payments.services.base.cases import close_cases
from payments.services.base.errors import why_unavailable
from payments.services.sync import coverage, differences, fetch
from payments.services.sync.comparison import (
    LIST_LAG,
    SOURCE,
    Comparison,
    Period,
    compare_listed,
    compare_unlisted,
)
from payments.services.sync.differences import Row

logger = logging.getLogger(__name__)

# A refund can fail for 30 days after it succeeded.
RECENT = timedelta(days=31)

_ROWS_PER_BATCH = 1000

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
_OF_OBJECT = Sentence("list.of_object", "%(id)s: %(cause)s")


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
    period = Period(start, end, link_age, min(end, listed_until or end))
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
    for comparison in reconcile_period(start, now, (), progress, listed_until=now - LIST_LAG):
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
    comparison: Comparison, period: Period, progress: Callable[[Comparison], None]
) -> Comparison:
    start, end = period.start, period.end
    model = _LISTS[comparison.kind]
    tables = _listed_as(model, comparison.provider)
    compared, unrecorded = Scratch(), Scratch()
    cases = Case.objects.filter(closed_at=None).order_by("id")
    differing = cases.filter(kind=Case.Kind.DIFFERENCE)
    comparison.differed = set(differing.values_list("subject_id", flat=True))

    with _noting_failure(comparison):
        seen = fetch.observe(comparison.provider, SOURCE)
        asked = (start, end, period.link_age) if model is Payment else (start, end)
        for fact in getattr(seen.provider, f"list_{comparison.kind}")(*asked):
            with _noting_failure(comparison, fact.id):
                known = partial(_known, tables, fact.id)
                compare = partial(compare_listed, fact, known, seen, comparison)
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
                        look_again = partial(compare_unlisted, rows, row_id, period, comparison)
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
