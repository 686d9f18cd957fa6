"""Reading the providers for a month's checklist. It can take long, so its result is a row."""

from collections.abc import Callable, Collection
from datetime import date, datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from payments.models import Case, ClosedMonth, MonthCheck, Posting
from payments.models.ledger import DATED
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.registry import enabled_providers
from payments.sentences import to_json
from payments.services import ledger
from payments.services.base.installation import connect
from payments.services.base.queue import enqueue
from payments.services.base.turns import Turn
from payments.services.sync import (
    DIFFERENCES,
    BalanceComparison,
    Comparison,
    compare_balances,
    reconcile_period,
)

Result = dict[str, Any]


def request_check(first_day: date) -> None:
    """Have a worker do it."""
    MonthCheck.objects.get_or_create(first_day=first_day)
    MonthCheck.objects.filter(first_day=first_day, due_at=None).update(due_at=Now())
    enqueue("payments.check_month", first_day.isoformat())


def wake_due_checks() -> None:
    for check in MonthCheck.objects.filter(due_at__lte=Now()).only("first_day"):
        enqueue("payments.check_month", check.first_day.isoformat())


def covered_from(month: ledger.Month) -> ledger.Month:
    """The first closing covers all the books before it. Any other covers its own month."""
    begin = ledger.books_begin()
    is_wider = begin and begin < month.start and not ClosedMonth.objects.exists()
    return ledger.month_at(begin) if begin and is_wider else month


def open_differences(start: datetime, end: datetime, also: Collection[int] = ()) -> QuerySet[Case]:
    """The open cases about money that is dated in [start, end), and those with these ids."""
    postings = Posting.objects.alias(dated=DATED).filter(
        subject_id=OuterRef("subject_id"), dated__gte=start, dated__lt=end
    )
    wanted = Q(Exists(postings), kind__in=DIFFERENCES) | Q(id__in=also)
    return Case.objects.filter(wanted, closed_at=None).order_by("id")


def check_month(
    first_day: date,
    *,
    even_if_not_due: bool = False,
    progress: Callable[[Comparison], None] = lambda comparison: None,
    done: Callable[[Comparison], None] = lambda comparison: None,
) -> None:
    check, _ = MonthCheck.objects.get_or_create(first_day=first_day)
    row = MonthCheck.objects.filter(first_day=first_day)
    if not (turn := Turn.take(row, even_if_not_due=even_if_not_due)):
        return

    def step(comparison: Comparison) -> None:
        turn.renew()
        progress(comparison)

    month, lists = ledger.month_of(first_day), []
    start = covered_from(month).start
    for comparison in reconcile_period(start, month.end, progress=step, every_list=True):
        done(comparison)
        lists.append(_of_list(comparison))
    balances = [_of_balance(each) for each in compare_balances(progress=step)]
    _date_failures(lists, check.lists, turn.began_at)
    _date_failures(balances, check.balances, turn.began_at)
    row.exclude(read_at__gt=turn.began_at).update(
        read_at=turn.began_at, ends_at=month.end, lists=lists, balances=balances
    )
    turn.end(due_at=None)


def _of_list(comparison: Comparison) -> Result:
    return {
        "account": comparison.provider,
        "what": comparison.kind,
        "cases": comparison.case_ids,
        "not_checked": to_json(comparison.not_checked),
        "is_refused": comparison.is_final,
    }


def _of_balance(comparison: BalanceComparison) -> Result:
    return {
        "account": comparison.account,
        "what": comparison.currency,
        "not_checked": "" if comparison.needs_opening else to_json(comparison.not_checked),
        "is_refused": comparison.provider is None and _may_never_read_balance(comparison.account),
    }


def _may_never_read_balance(name: str) -> bool:
    try:
        connect(name).read_balances()
    except Unavailable as error:
        return isinstance(error, LookUpNotAllowed) or name not in enabled_providers()
    return False


def _date_failures(results: list[Result], earlier: list[Result], now: datetime) -> None:
    since = {(each["account"], each["what"]): each.get("failing_since") for each in earlier}
    for each in results:
        if each["not_checked"]:
            each["failing_since"] = since.get((each["account"], each["what"])) or now.isoformat()
