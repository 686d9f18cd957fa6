"""Comparing each provider's balance with the ledger.

The ledger first catches up with the provider's lists. A difference is believed only once two
readings of the balance agree on it, with a further catch-up between them.
"""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db.models import Value
from django.db.models.functions import Greatest

from payments.models import BalanceReading, BalanceWatch, FinanceEntry, Posting
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.registry import account_names, enabled_providers
from payments.sentences import Said, Sentence, label
from payments.services.apply import apply_movement
from payments.services.base import clock
from payments.services.base.errors import why_unavailable
from payments.services.sync.comparison import SOURCE, Comparison
from payments.services.sync.explaining import Books, possible_differences
from payments.services.sync.fetch import observe
from payments.services.sync.in_flight import look_at_money_in_flight, read_books
from payments.services.sync.readings import BalanceComparison, keep_readings, last_comparisons
from payments.services.sync.reconcile import RECENT, reconcile_period

logger = logging.getLogger(__name__)

_MOST_READINGS = 4
# Each catch-up goes back over this much of the last one, since lists lag and clocks differ.
_OVERLAP = timedelta(hours=1)
_CLOCK_MARGIN = timedelta(minutes=5)

Sentence("list.movements", "settlements and fees")
Sentence("list.in_flight", "open links and unfinished transfers")
_UNREAD = Sentence(
    "balance.unread",
    "The balance could not be read. %(cause)s",
    plain="the balance could not be read: %(cause)s",
)
_LIST_UNREAD = Sentence(
    "balance.list_unread",
    "The balance differs, but the %(list)s were not checked. %(cause)s",
    plain="the balance differs, but the %(list)s were not checked: %(cause)s",
)
_KEPT_MOVING = Sentence(
    "balance.kept_moving",
    "Money kept moving while the balance was read. Read it again at a quieter time.",
    plain="money kept moving while the balance was read. Read it again at a quieter time.",
)
_TOO_MANY = Sentence(
    "balance.too_many_in_flight",
    "The balance differs, and too many transfers are unfinished to tell whether they explain it. "
    "Read it again once they have ended.",
    plain="the balance differs, and too many transfers are unfinished to tell whether they "
    "explain it. Read it again once they have ended.",
)
_OUR_FAULT = Sentence(
    "balance.our_fault",
    "PayOnce itself failed (%(error)s). The log has the details.",
    plain="%(error)s; the log has the details",
)


def compare_balances(
    accounts: Collection[str] = (), progress: Callable[[Comparison], None] = lambda comparison: None
) -> list[BalanceComparison]:
    """Read the providers now, with no transaction open. By default, every account in use."""
    names = list(accounts) or [
        name
        for name in account_names()
        if name in enabled_providers() or Posting.objects.filter(provider=name).exists()
    ]
    for name in names:
        for _ in range(_MOST_READINGS):
            entries_seen = FinanceEntry.objects.filter(provider=name).count()
            if keep_readings(name, _Comparing(name, progress).run(), entries_seen):
                break
    return last_comparisons(names) if names else []


def _cause(error: Exception) -> Said:
    if isinstance(error, Unavailable):
        return why_unavailable(error)
    logger.error("Could not compare a balance", exc_info=error)
    return _OUR_FAULT(error=type(error).__name__)


class _Comparing:
    """One comparison of one account."""

    def __init__(self, name: str, progress: Callable[[Comparison], None]) -> None:
        self.name, self.progress = name, progress
        stored = BalanceReading.objects.filter(provider=name)
        self.known = dict(stored.values_list("currency", "unexplained"))
        self.fees: dict[str, int] = {}
        self.trouble = ""  # why the ledger may lack something that the provider shows
        self.has_read_recent_days = False
        # By currency: the differences that the last reading left possible, and the verdicts.
        self.possible: dict[str, set[int]] = {}
        self.judged: dict[str, BalanceReading] = {}

    def run(self) -> list[BalanceReading]:
        """One account that fails must not hide the others, nor pass for agreeing."""
        try:
            return self._compare()
        except Exception as error:
            now, trouble = clock.now(), _UNREAD(cause=_cause(error))
            books = read_books(self.name, now, {})
            return [
                self._reading(code, books.get(code, Books()), None, now, trouble=trouble)
                for code in {*books, *self.known} - {""} or {""}
            ]

    def _compare(self) -> list[BalanceReading]:
        self._catch_up()
        for _ in range(_MOST_READINGS):
            seen = observe(self.name, SOURCE)
            facts = seen.provider.read_balances().values()
            balances = {fact.currency: fact.available + (fact.pending or 0) for fact in facts}
            if not (possible := self._judge(balances, seen.at)):
                break
            is_new = any(self.known.get(code) not in each for code, each in possible.items())
            self.trouble = ""
            # Before the lists, which then show that they lag if they omit a payment found here.
            with self._noting_failure("in_flight"):
                self.fees = look_at_money_in_flight(self.name, SOURCE)
            # A new difference may be an old refund's late failure, of which no webhook came.
            self._catch_up(recent_days=is_new and not self.has_read_recent_days)
            self.possible = self._judge(balances, seen.at)
        books = read_books(self.name, seen.at, self.fees) if possible else {}
        for code in possible.keys() - self.judged.keys():
            self.judged[code] = self._reading(
                code,
                books.get(code, Books()),
                balances.get(code, 0),
                seen.at,
                trouble=self.trouble or _KEPT_MOVING(),
            )
        return list(self.judged.values())

    def _judge(self, balances: dict[str, int], read_at: datetime) -> dict[str, set[int]]:
        """Give each currency its verdict if it has one. Returns what is possible for the rest."""
        books, undecided = read_books(self.name, read_at, self.fees), {}
        for code in {*balances, *books, *self.known} - {"", *self.judged}:
            ours, theirs = books.get(code, Books()), balances.get(code, 0)
            possible = possible_differences(theirs, ours)
            agreed = possible & self.possible.get(code, set())
            if possible == {0}:
                self.judged[code] = self._reading(code, ours, theirs, read_at, unexplained=0)
            elif not possible and self.possible.get(code) == possible:
                trouble = self.trouble or _TOO_MANY()
                self.judged[code] = self._reading(code, ours, theirs, read_at, trouble=trouble)
            elif len(agreed) != 1:
                undecided[code] = possible
            elif self.trouble:
                self.judged[code] = self._reading(code, ours, theirs, read_at, trouble=self.trouble)
            else:
                self.judged[code] = self._reading(code, ours, theirs, read_at, agreed.pop())
        return undecided

    def _reading(
        self,
        currency: str,
        books: Books,
        balance: int | None,
        read_at: datetime,
        unexplained: int | None = None,
        trouble: str = "",
    ) -> BalanceReading:
        in_transit = -sum(each.least for each in books.outflows if each.is_accepted)
        if balance is not None and unexplained is not None:
            in_transit = balance - books.ledger - unexplained
        return BalanceReading(
            provider=self.name,
            currency=currency,
            ledger=books.ledger,
            balance=balance,
            in_transit=in_transit,
            unexplained=unexplained,
            trouble=trouble,
            read_at=read_at,
        )

    def _catch_up(self, *, recent_days: bool = False) -> None:
        now = clock.now()
        watches = BalanceWatch.objects.filter(provider=self.name)
        watch, _ = watches.get_or_create(provider=self.name, defaults={"since": now - RECENT})
        # The first goes back as far as the nightly reconciliation does. If it did not, that would
        # book money which the opening balance had included.
        start = watch.caught_up_to - _OVERLAP if watch.caught_up_to else watch.since
        start, end = min(start, now - RECENT) if recent_days else start, now + _CLOCK_MARGIN
        self.has_read_recent_days |= start <= now - RECENT
        for result in reconcile_period(start, end, [self.name], self.progress, listed_until=now):
            # A list that is refused for good would otherwise hide every difference for good.
            if result.not_checked and not result.is_refused:
                self._note(result.kind, result.not_checked)
        with self._noting_failure("movements"):
            seen = observe(self.name, SOURCE)
            for fact in seen.provider.list_movements(start, end):
                apply_movement(fact, seen)
        if not self.trouble:
            watches.update(caught_up_to=Greatest("caught_up_to", Value(now)))

    @contextmanager
    def _noting_failure(self, kind: str) -> Iterator[None]:
        try:
            yield
        except LookUpNotAllowed:
            pass
        except Exception as error:
            self._note(kind, _cause(error))

    def _note(self, kind: str, cause: str) -> None:
        self.trouble = self.trouble or _LIST_UNREAD(list=label("list", kind), cause=cause)
