"""Watching an account that is short: one reading a sweep, one case, and waking what is covered."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from payments.models import Case, Funds, Operation
from payments.sentences import Said, Sentence, Value, account, money
from payments.services.base import clock
from payments.services.base.cases import close_cases, open_case
from payments.services.base.queue import reconsider
from payments.services.dispatch.funds import (
    OVERTAKEN_FOR,
    REFUSAL_LEASES,
    balance_left,
    spendable,
)
from payments.services.intents.funds import AMOUNT, sent_since, unsent_amounts, waiting_on
from payments.services.sync import read_funds
from payments.states import TransferStatus

# As many as one sweep hands out.
_MOST_WOKEN = 500

_SHORT = Sentence(
    "funds.short",
    "Add at least %(missing)s to the balance at %(provider)s. It has %(balance)s, and the payouts "
    "that wait for funds (%(count)s) need %(need)s.",
)
_REFUSED = Sentence(
    "funds.refused",
    "%(provider)s refuses payouts for lack of funds, though it shows %(balance)s. Those that wait "
    "(%(count)s) need %(need)s. Add enough for its fees as well.",
)
_UNREADABLE = Sentence(
    "funds.unreadable",
    "%(provider)s refuses payouts for lack of funds, and PayOnce cannot read the balance. Bring it "
    "to %(need)s, plus fees, for the payouts that wait (%(count)s).",
)
_OVER = Sentence("funds.over", "No payout lacks funds any more.")


def check_funds(funds_id: int) -> None:
    row = Funds.objects.filter(id=funds_id)
    # Made due again first, in case this process dies.
    if not row.filter(due_at__lte=Now()).update(due_at=Now() + clock.leases(1)):
        return
    funds = row.get()
    if funds.available is not None or funds.next_read_at <= clock.now():
        read_funds(funds)
    with transaction.atomic():
        funds = row.select_for_update().get()
        now = clock.now()
        waiting = list(waiting_on(funds).values_list("id", AMOUNT, "unfunded_since"))
        covered = list(islice(_covered(funds, waiting, now), _most_to_wake(funds)))
        _keep_case_true(funds, now, any_waits=bool(waiting))
        # Half a sweep, so that the next one finds it due.
        funds.due_at = now + clock.back_off(0) / 2
        funds.save()
        # A worker that holds one is deciding it anyway, and may be waiting for this row.
        free = Operation.objects.filter(id__in=covered).select_for_update(
            no_key=True, skip_locked=True
        )
        reconsider(Operation.objects.filter(id__in=list(free.values_list("id", flat=True))))


def _covered(
    funds: Funds, waiting: list[tuple[UUID, int, datetime]], now: datetime
) -> Iterator[UUID]:
    """Those that are worth deciding again. `decide` has the last word."""
    left = spendable(funds, now)
    for operation_id, amount, since in waiting:
        if left is None:
            yield operation_id
        elif (cost := funds.cost_of(amount)) <= left:
            left -= cost
            yield operation_id
        elif since < now - OVERTAKEN_FOR:
            return


def _most_to_wake(funds: Funds) -> int:
    """After a refusal one goes first, and each success lets one more follow."""
    if funds.refused_at is None:
        return _MOST_WOKEN
    paid = sent_since(funds, funds.refused_at).filter(_in_status(TransferStatus.SUCCEEDED))
    return 1 + paid[: _MOST_WOKEN - 1].count()


def _in_status(status: str) -> Q:
    return Q(payout__status=status) | Q(refund__status=status)


def _keep_case_true(funds: Funds, now: datetime, *, any_waits: bool) -> None:
    if not any_waits and _is_trying_again(funds, now):
        return
    subject_id = f"{funds.provider}:{funds.currency}"
    # Most of a large run has not had its turn yet, and staff are emailed only the first figure.
    amounts = unsent_amounts(funds, held_too=False)
    balance = balance_left(funds, now)
    is_short = balance is not None and sum(map(funds.cost_of, amounts)) > max(balance, 0)
    is_needed = any_waits or (is_short and funds.short_since is not None)
    if is_needed and (detail := _shortage(funds, amounts, balance)):
        funds.short_since = funds.short_since or now
        cases = Case.objects.filter(subject_id=subject_id, kind=Case.Kind.FUNDS, closed_at=None)
        if not cases.update(detail=detail):
            open_case(Case.Kind.FUNDS, subject_id, detail, order_id=None, occasion=now.isoformat())
    # A read that failed is no sign of a top-up.
    elif not is_needed or balance is not None:
        funds.short_since, funds.refused_at, funds.refusals = None, None, 0
        close_cases(subject_id, Case.Kind.FUNDS, resolution=_OVER())


def _is_trying_again(funds: Funds, now: datetime) -> bool:
    """If its case closed now, each refusal of that try would open another, and email it."""
    if funds.refused_at is None:
        return False
    lately = sent_since(funds, max(funds.refused_at, now - clock.leases(REFUSAL_LEASES)))
    return lately.filter(_in_status(TransferStatus.PENDING), unfunded_since__isnull=False).exists()


def _shortage(funds: Funds, amounts: list[int], balance: int | None) -> Said | None:
    need = sum(map(funds.cost_of, amounts))
    facts: dict[str, Value] = {
        "provider": account(funds.provider),
        "count": len(amounts),
        "need": money(need, funds.currency),
    }
    if balance is None:
        return _UNREADABLE(**facts) if funds.refused_at else None
    facts["balance"] = money(balance, funds.currency)
    # What was in flight during the reading may be counted twice, and must raise no false alarm.
    if need - balance > (0 if funds.short_since else funds.in_flight):
        return _SHORT(missing=money(need - balance, funds.currency), **facts)
    return _REFUSED(**facts) if funds.refused_at else None
