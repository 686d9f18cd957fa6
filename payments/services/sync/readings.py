"""Keeping the latest comparison of each balance, and the one case about its difference."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction

from payments.models import BalanceReading, Case, FinanceEntry
from payments.providers.registry import rules_of
from payments.sentences import Sentence, account, joined, money
from payments.services.base.cases import close_cases, open_case
from payments.services.base.locks import lock_name
from payments.services.base.queue import enqueue

_NEEDS_OPENING = Sentence(
    "balance.needs_opening",
    "Finance has not given its opening balance yet. The difference is %(amount)s.",
    plain="it has no opening balance. Give one on the back-office's page “Balances”, "
    "which proposes %(amount)s.",
)
_MORE = Sentence(
    "balance.more", "%(provider)s holds %(amount)s more than the ledger explains (read %(time)s)."
)
_LESS = Sentence(
    "balance.less", "%(provider)s holds %(amount)s less than the ledger explains (read %(time)s)."
)
_ADVICE = Sentence(
    "balance.advice",
    "Find the movement in its dashboard, and enter it on the page “Balances”.",
)
_EXPLAINED = Sentence("balance.explained", "The balance is explained.")
_OPENING_REVERSED = Sentence("balance.opening_reversed", "The opening balance was reversed.")
_ENTERED_SINCE = Sentence(
    "balance.entered_since",
    "Finance has made an entry since this reading, so it is being read again.",
)


@dataclass(frozen=True)
class BalanceComparison:
    """`provider` is `ledger` + `in_transit` + `unexplained`, in minor units."""

    account: str
    currency: str  # empty if the account cannot be read, and has never shown a currency
    ledger: int
    provider: int | None  # None if it could not be read
    in_transit: int  # what has moved at the provider, or in the ledger, and not yet in the other
    unexplained: int | None  # None if it is not known
    # Why this proves nothing yet: a failed read, or a missing opening balance. Else "".
    not_checked: str
    needs_opening: bool
    read_at: datetime


def last_comparisons(accounts: Collection[str] = ()) -> list[BalanceComparison]:
    """As they were last read. This calls no provider."""
    rows = BalanceReading.objects.order_by("provider", "currency")
    return [_shown(row) for row in (rows.filter(provider__in=accounts) if accounts else rows)]


def _shown(row: BalanceReading) -> BalanceComparison:
    asked = _NEEDS_OPENING(amount=money(row.unexplained or 0, row.currency))
    return BalanceComparison(
        account=row.provider,
        currency=row.currency,
        ledger=row.ledger,
        provider=row.balance,
        in_transit=row.in_transit,
        unexplained=row.unexplained,
        not_checked=asked if row.needs_opening else row.trouble,
        needs_opening=row.needs_opening,
        read_at=row.read_at,
    )


def lock_readings(provider: str) -> dict[str, BalanceReading]:
    """By currency. The lock also puts the account's entries by finance in one order."""
    lock_name(f"balances of {provider}")
    return {row.currency: row for row in BalanceReading.objects.filter(provider=provider)}


@transaction.atomic
def keep_readings(provider: str, readings: Collection[BalanceReading], entries_seen: int) -> bool:
    """False if finance has made an entry meanwhile. The figures would then open a false case."""
    stored = lock_readings(provider)
    if FinanceEntry.objects.filter(provider=provider).count() != entries_seen:
        return False
    if "" in stored and all(reading.currency for reading in readings):
        stored.pop("").delete()
    for reading in readings:
        row = stored.get(reading.currency, reading)
        if row.read_at <= reading.read_at:
            for name in ("ledger", "balance", "in_transit", "unexplained", "trouble", "read_at"):
                setattr(row, name, getattr(reading, name))
            _save(row)
    return True


def follow_entry(entry: FinanceEntry, readings: dict[str, BalanceReading]) -> None:
    """Bring the locked readings into line with a new entry, as far as that needs no new read."""
    is_opening = entry.kind == FinanceEntry.Kind.OPENING
    for currency, change in entry.changes.items():
        if (row := readings.get(currency)) is None:
            continue
        if is_opening:
            row.is_opened = entry.reverses_id is None
            row.opening_read_at = row.read_at if row.is_opened else None
        row.ledger += change
        before = row.unexplained
        # An entry that makes the difference grow may be of money that moved after the reading.
        explains = before is not None and row.is_opened and abs(before - change) < abs(before)
        if before is not None and (is_opening or explains):
            row.unexplained = before - change
        elif before is not None:
            row.unexplained, row.trouble = None, _ENTERED_SINCE()
        _save(row)
    enqueue("payments.compare_balances", entry.provider)


def _save(row: BalanceReading) -> None:
    if row.unexplained == 0:
        row.is_opened, row.agreed_at = True, row.read_at
    row.save()
    subject_id = f"{row.provider}:{row.currency}"
    if row.unexplained == 0 or not row.is_opened:
        resolution = _EXPLAINED() if row.is_opened else _OPENING_REVERSED()
        close_cases(subject_id, Case.Kind.DIFFERENCE, resolution=resolution)
    elif row.unexplained:
        _keep_case_true(subject_id, row, row.unexplained)


def _keep_case_true(subject_id: str, row: BalanceReading, difference: int) -> None:
    news = (_MORE if difference > 0 else _LESS)(
        provider=account(row.provider),
        amount=money(abs(difference), row.currency),
        time=row.read_at,
    )
    caveat = rules_of(row.provider).balance_caveat
    detail = joined([news, _ADVICE(), *([caveat] if caveat else [])])
    cases = Case.objects.filter(subject_id=subject_id, kind=Case.Kind.DIFFERENCE)
    last = cases.order_by("id").last()
    if last and last.closed_at is None:
        number = last.occasion.partition(":")[0]
        cases.filter(id=last.id).update(detail=detail, occasion=f"{number}:{difference}")
        return
    # A person has looked into this very figure, and the two have not agreed since.
    is_known = last and last.occasion.endswith(f":{difference}") and last.closed_by != "PayOnce"
    if not (last and is_known) or (row.agreed_at and row.agreed_at > last.created_at):
        occasion = f"{cases.count()}:{difference}"
        open_case(Case.Kind.DIFFERENCE, subject_id, detail, order_id=None, occasion=occasion)
