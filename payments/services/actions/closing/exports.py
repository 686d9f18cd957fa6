"""The three files that finance can export, and what makes one provisional."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property

from payments.sentences import Said, Sentence, account, joined
from payments.services import ledger
from payments.services.actions.closing.checking import open_differences
from payments.services.base import clock
from payments.services.sync import unreconciled_accounts

LEDGER, JOURNAL, TRIAL_BALANCE = FORMATS = ("ledger", "journal", "trial-balance")

_NOT_OVER = Sentence("export.not_over", "This period is not over, so more will be booked in it.")
_NOT_RECONCILED = Sentence(
    "export.not_reconciled",
    "This period is not reconciled with %(accounts)s, so fees or other money may be missing.",
)
_DIFFERS = Sentence(
    "export.differs",
    "This period is not reconciled: some of its money has an open case. Such cases: %(count)s.",
)
_NOT_CLOSED = Sentence(
    "export.not_closed",
    "The month %(month)s is not closed, so its lines and its piece numbers can still change.",
)


@dataclass(frozen=True)
class Export:
    """Both days are included. They are UTC's for the ledger, and otherwise the business's."""

    format: str
    first_day: date | None
    last_day: date | None
    language: str
    merchant_id: int | None = None

    def chunks(self) -> Iterator[bytes]:
        if self.format == LEDGER:
            return ledger.ledger_csv(*self._in_utc(), self.language, self.merchant_id)
        write = ledger.journal_csv if self.format == JOURNAL else ledger.trial_balance_csv
        return write(self._parts, self.language, self.merchant_id)

    def totals(self) -> list[ledger.AccountTotal]:
        return ledger.trial_balance(self._parts, self.language, self.merchant_id)

    def warnings(self) -> list[Said]:
        """A closed month has none: its checklist has answered for it."""
        if not (still_open := [part for part in self._parts if not part.month.closing]):
            return []
        start, end, now = still_open[0].start, still_open[-1].end, clock.now()
        if self.format == LEDGER:
            start, end = max(self._in_utc()[0], still_open[0].month.start), self._in_utc()[1]
        warnings = [_NOT_OVER()] if end > now else []
        start = max(start, ledger.books_begin() or start)
        if names := unreconciled_accounts(start, min(end, now)):
            warnings.append(_NOT_RECONCILED(accounts=joined(map(account, names), ", ")))
        elif count := open_differences(start, end).count():
            warnings.append(_DIFFERS(count=count))
        if self.format != LEDGER:
            warnings.append(_NOT_CLOSED(month=str(still_open[0].month)))
        return warnings

    @cached_property
    def _parts(self) -> list[ledger.Part]:
        return ledger.parts_of(self.first_day, self.last_day)

    def _in_utc(self) -> tuple[datetime, datetime]:
        last_day = min(self.last_day or date.max, date.max - timedelta(days=1))
        first, last = self.first_day or date(1970, 1, 1), last_day + timedelta(days=1)
        return datetime.combine(first, time.min, UTC), datetime.combine(last, time.min, UTC)
