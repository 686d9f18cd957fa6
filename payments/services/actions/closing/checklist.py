"""What must be so before a month is closed. It calls no provider."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from payments.models import ClosedMonth, FinanceEntry, MonthCheck, Operation, Posting, Recovery
from payments.models.ledger import DATED
from payments.providers.requests import Capture
from payments.sentences import Said, Sentence, account, from_json, label, money, to_json
from payments.services import ledger
from payments.services.actions.closing.checking import Result, covered_from, open_differences
from payments.services.base import clock
from payments.services.base.signs import is_recovering
from payments.services.intents.operations import MOVES_MONEY
from payments.services.sync import last_comparisons
from payments.states import OperationStatus

# A reading is trusted this long, and a failure that lasts this long is taken to be permanent.
_A_DAY = timedelta(days=1)
_CASES_NAMED = 5

_OVER = Sentence("closing.over", "The month ended on %(time)s.")
_NOT_OVER = Sentence("closing.not_over", "The month is not over: it ends on %(time)s.")
_IN_TURN = Sentence("closing.in_turn", "Earlier months are closed.")
_NOT_IN_TURN = Sentence("closing.not_in_turn", "Close %(month)s first.")
_FIRST = Sentence("closing.first", "This is the first closing, so it closes all earlier dates too.")
_FIRST_OF_MANY = Sentence(
    "closing.first_of_many",
    "This is the first closing, so it checks and closes every month since %(month)s too.",
)
_NO_RECOVERY = Sentence("closing.no_recovery", "No recovery is under way.")
_RECOVERY = Sentence(
    "closing.recovery",
    "A recovery is under way, or the workers have stopped, so the records may not be whole.",
)
_NOT_READ = Sentence(
    "closing.not_read",
    "The providers have not been read for this month in the last 24 hours.",
)
_LISTS_AGREE = Sentence(
    "closing.lists_agree", "Every list is reconciled. The providers were read on %(time)s."
)
_NO_LISTS = Sentence("closing.no_lists", "No list was read, because no provider’s key is set.")
_LIST_UNREAD = Sentence(
    "closing.list_unread",
    "The %(what)s at %(provider)s were not checked. %(cause)s",
    plain="The %(what)s at %(provider)s were not checked: %(cause)s",
)
_DIFFERS = Sentence("closing.differs", "The lists are not reconciled. Open cases: %(count)s.")
_CASE = Sentence("closing.case", "Case %(number)s: %(detail)s")
_TO_ASSIGN = Sentence(
    "closing.to_assign", "Give unmatched money its owner on the page “Unmatched money”."
)
_EXPLAINED = Sentence("closing.explained", "Every balance is explained.")
_UNEXPLAINED = Sentence(
    "closing.unexplained", "At %(provider)s, %(amount)s of the balance is unexplained."
)
_BALANCE_UNREAD = Sentence(
    "closing.balance_unread",
    "The balance at %(provider)s was not checked. %(cause)s",
    plain="The balance at %(provider)s was not checked: %(cause)s",
)
_NO_OPENING = Sentence(
    "closing.no_opening",
    "%(provider)s has no opening balance in %(currency)s. Give one on the page “Balances”.",
)
_LATE_OPENING = Sentence(
    "closing.late_opening",
    "The opening balance of %(provider)s in %(currency)s is dated after this month, whose "
    "balances would lack it for good. Reverse it, and give it again with an earlier day.",
)
_NO_UNKNOWN = Sentence("closing.no_unknown", "No outcome from before the cut-off is unknown.")
_UNKNOWN = Sentence(
    "closing.unknown",
    "Unknown outcome: %(call)s of %(amount)s at %(provider)s (%(id)s), sent on %(time)s. "
    "If that money moved, it will be booked in a later month.",
)
_NO_NUMBERS = Sentence(
    "closing.no_numbers",
    "No account has a number, so this month’s journal keeps PayOnce’s own names for good.",
)


class Standing(StrEnum):
    DONE = "done"
    # Kept with the month, and no obstacle.
    NOTED = "noted"
    # Asking again will not help, so a person may answer for it.
    TO_SIGN = "to_sign"
    BLOCKS = "blocks"


class Point(NamedTuple):
    standing: Standing
    words: str

    def stored(self) -> list[Any]:
        return [self.standing, to_json(self.words)]


def checklist(month: ledger.Month) -> list[Point]:
    """How things stand now or, for a closed month, how they stood."""
    if month.closing:
        return [Point(Standing(was), from_json(words)) for was, words in month.closing.checklist]
    points = preconditions(month)
    if month.end > clock.now():
        return points
    if check := _fresh_check(month):
        points += [*_lists(month, check), *_balances(check)]
    else:
        points.append(Point(Standing.BLOCKS, _NOT_READ()))
    points += _late_openings(month)
    points += list(_unknown_outcomes(month)) or [Point(Standing.DONE, _NO_UNKNOWN())]
    return points if ledger.present_chart() else [*points, Point(Standing.NOTED, _NO_NUMBERS())]


def preconditions(month: ledger.Month) -> list[Point]:
    """While one of these blocks, it is no use asking the providers."""
    is_over, is_whole = month.end <= clock.now(), not is_recovering()
    return [
        _either(is_over, _OVER(time=month.end), _NOT_OVER(time=month.end)),
        _turn(month),
        _either(is_whole, _NO_RECOVERY(), _RECOVERY()),
    ]


def blocks(points: list[Point]) -> bool:
    return any(point.standing == Standing.BLOCKS for point in points)


def _either(is_so: bool, done: Said, obstacle: Said) -> Point:
    return Point(Standing.DONE, done) if is_so else Point(Standing.BLOCKS, obstacle)


def _turn(month: ledger.Month) -> Point:
    if last := ClosedMonth.objects.order_by("first_day").last():
        first_open = ledger.month_at(last.ends_at)
        return _either(first_open == month, _IN_TURN(), _NOT_IN_TURN(month=str(first_open)))
    first = covered_from(month)
    return Point(Standing.NOTED, _FIRST() if first == month else _FIRST_OF_MANY(month=str(first)))


def _fresh_check(month: ledger.Month) -> MonthCheck | None:
    since = max(clock.now() - _A_DAY, month.end)
    checks = MonthCheck.objects.filter(first_day=month.first_day, ends_at=month.end)
    check = checks.filter(read_at__gte=since).first()
    restores = Recovery.objects.filter(is_restore=True)
    return None if check and restores.filter(noticed_at__gt=check.read_at).exists() else check


def _lists(month: ledger.Month, check: MonthCheck) -> list[Point]:
    points = []
    for result in check.lists:
        if cause := from_json(result["not_checked"]):
            what, provider = label("list", result["what"]), account(result["account"])
            words = _LIST_UNREAD(what=what, provider=provider, cause=cause)
            points.append(_unread(result, check, words))
    # As they are now: a case may have been dealt with since the reading, or opened.
    found = [case_id for result in check.lists for case_id in result["cases"]]
    cases = open_differences(covered_from(month).start, month.end, found)
    if count := cases.count():
        named = (_CASE(number=case.pk, detail=case.detail) for case in cases[:_CASES_NAMED])
        points += [Point(Standing.BLOCKS, words) for words in (_DIFFERS(count=count), *named)]
        if cases.filter(subject_id__in=ledger.unmatched_amounts()).exists():
            points.append(Point(Standing.BLOCKS, _TO_ASSIGN()))
    if not check.lists:
        points.append(Point(Standing.NOTED, _NO_LISTS()))
    return points or [Point(Standing.DONE, _LISTS_AGREE(time=check.read_at or ""))]


def _balances(check: MonthCheck) -> list[Point]:
    """By their latest comparison, which follows finance's entries."""
    results = {(result["account"], result["what"]): result for result in check.balances}
    if not results:
        return []
    points = []
    for latest in last_comparisons({name for name, _ in results}):
        provider = account(latest.account)
        if latest.needs_opening:
            words = _NO_OPENING(provider=provider, currency=latest.currency)
            points.append(Point(Standing.BLOCKS, words))
        elif latest.not_checked:
            words = _BALANCE_UNREAD(provider=provider, cause=latest.not_checked)
            points.append(_unread(results.get((latest.account, latest.currency), {}), check, words))
        elif latest.unexplained:
            amount = money(latest.unexplained, latest.currency)
            points.append(Point(Standing.BLOCKS, _UNEXPLAINED(provider=provider, amount=amount)))
    # An account that cannot be read says so for each of its currencies.
    return list(dict.fromkeys(points)) or [Point(Standing.DONE, _EXPLAINED())]


def _late_openings(month: ledger.Month) -> Iterator[Point]:
    """An account that was first used in a later month rightly opens there."""
    standing = FinanceEntry.objects.filter(
        kind=FinanceEntry.Kind.OPENING, reverses=None, reversal=None
    )
    by_then = Posting.objects.alias(dated=DATED).filter(dated__lt=month.end)
    for entry in standing.filter(day__gt=month.last_day).exclude(amount=0).order_by("created_at"):
        name = ledger.provider_account(entry.provider)
        if by_then.filter(currency=entry.currency, lines__account=name).exists():
            words = _LATE_OPENING(provider=account(entry.provider), currency=entry.currency)
            yield Point(Standing.BLOCKS, words)


def _unread(result: Result, check: MonthCheck, words: Said) -> Point:
    since = result.get("failing_since")
    has_lasted = since and check.read_at and check.read_at - datetime.fromisoformat(since) >= _A_DAY
    may_sign = since and (result["is_refused"] or has_lasted)
    return Point(Standing.TO_SIGN if may_sign else Standing.BLOCKS, words)


def _unknown_outcomes(month: ledger.Month) -> Iterator[Point]:
    unanswered = Operation.objects.filter(
        status__in=[OperationStatus.UNKNOWN, OperationStatus.SENDING],
        due_at__isnull=False,
        kind__in=[*MOVES_MONEY, Capture.kind],
        first_sent_at__lt=month.end,
    )
    for call in unanswered.select_related("payment", "refund", "payout").order_by("first_sent_at"):
        subject: Any = call.refund or call.payout or call.payment
        party = subject.seller if call.payout else subject.order
        words = _UNKNOWN(
            call=label("call", call.kind),
            amount=money(subject.amount, subject.currency),
            provider=account(call.provider),
            id=party.reference if party else subject.id,
            time=call.first_sent_at or month.end,
        )
        yield Point(Standing.NOTED, words)
