"""Wave's statement, which is the only place where it shows a refund.

It comes a day at a time, oldest row first, and a busy day has a thousand pages. So a search for
one session's refund carries on from the last page that earlier searches reached, and always asks
Wave for that page and the rest. Of the pages before it, only the refunds are kept.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import NamedTuple

from payments.providers.documents import Document, Unreadable
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.paging import SEARCH, Patience, cursor_pages
from payments.providers.threads import threads_are_short

REFUND = "api_checkout_refund"
SESSION = "checkout_api_session_id"

# A row that is listed late can appear behind the cursor. So pages that were read while their rows
# were younger than the first of these are read again once the second has passed.
SETTLED_AFTER_SECONDS = 2 * 3600
RECENT_PAGES_TRUSTED_SECONDS = 60
# The most that is kept. Other days, and the pages after a day's last kept refund, are read anew.
DAYS_KEPT = 32
REFUNDS_KEPT_A_DAY = 2000

_KEPT_FIELDS = (SESSION, "transaction_id", "transaction_type", "is_reversal", "timestamp")

Page = tuple[list[Document], bool | None, str]


class PageRefused(Unavailable):
    """Wave said no to the request for a page, as it may to a cursor that has grown old."""


class _Bookmark(NamedTuple):
    cursor: str = ""  # of the first page that is still to be read
    settled_cursor: str = ""  # of the first page that may yet gain a row
    trusted_until: float = math.inf  # when to go back to that one, by `time.monotonic`


@dataclass
class _Day:
    # Replaced whole, so searches that overlap can only make each other read a page again.
    bookmark: _Bookmark = field(default_factory=_Bookmark)
    refunds: dict[str, Document] = field(default_factory=dict)  # by session; "" if it names none


class Statement:
    def __init__(self, read_page: Callable[[date, str], Page]) -> None:
        self._read_page = read_page
        self._days: dict[date, _Day] = {}
        self._keeping = threading.Lock()
        self._searching = threading.RLock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Held through a search of any length.

        A slow one is taken up again when its back-off ends, and each of those would otherwise read
        every page beside the first.
        """
        while not self._searching.acquire(timeout=0.05):
            # No bulkhead counts this wait, so it could take the threads of every other provider.
            if threads_are_short():
                raise Unavailable("An earlier search of Wave's statement is still running", 1)
        try:
            yield
        finally:
            self._searching.release()

    def rows(self, start: datetime, end: datetime, patience: Patience) -> Iterator[Document]:
        """All of them, read anew."""
        for day in _days(start, end):
            yield from cursor_pages(partial(self._read_page, day), patience)

    def search(
        self, session_id: str, start: datetime, end: datetime, most_rows: int | None
    ) -> Iterator[Document]:
        """Rows among which this session's refund is, if it has one. Kept rows cost nothing."""
        count = 0
        for day in _days(start, end):
            kept = self._kept(day)
            # In this order: a page's refunds are kept before the bookmark moves past it.
            mark = kept.bookmark
            yield from [kept.refunds[name] for name in (session_id, "") if name in kept.refunds]
            for row in self._read_on(day, kept, mark):
                count += 1
                if most_rows is not None and count > most_rows:
                    raise LookUpNotAllowed(
                        f"Wave's statement has more than {most_rows} rows to search"
                    )
                yield row

    def _kept(self, day: date) -> _Day:
        with self._keeping:
            kept = self._days.setdefault(day, _Day())
            if len(self._days) > DAYS_KEPT:
                del self._days[min(self._days)]
            return kept

    def _read_on(self, day: date, kept: _Day, mark: _Bookmark) -> Iterator[Document]:
        if time.monotonic() >= mark.trusted_until:
            mark = _Bookmark(mark.settled_cursor, mark.settled_cursor)
        used = {mark.cursor}

        def fetch(cursor: str) -> Page:
            nonlocal mark
            began = time.monotonic()
            try:
                rows, more, following = page = self._read_page(day, cursor)
            except PageRefused:
                kept.bookmark = _Bookmark()
                raise
            # The last page is never passed, because it is the one that grows.
            goes_on = more is True and following != "" and following not in used
            if goes_on and cursor == mark.cursor and _keep_refunds(kept, rows):
                used.add(following)
                mark = kept.bookmark = _moved(mark, rows, following, time.monotonic() - began)
            return page

        return cursor_pages(fetch, SEARCH, mark.cursor)


def kind(row: Document) -> str:
    named = row.label("transaction_type")
    # Wave leaves the type out of some rows, but a checkout's must not be passed over.
    if not named and row.get(SESSION):
        raise Unreadable("Wave's statement has a checkout row of no type")
    return REFUND if named == "api_checkout" and row.flag("is_reversal") else named


def _may_be_a_refund(row: Document) -> bool:
    try:
        return kind(row) == REFUND
    except Unreadable:
        return True


def _keep_refunds(kept: _Day, rows: list[Document]) -> bool:
    """Whether there was room for them."""
    refunds = [row for row in rows if _may_be_a_refund(row)]
    if len(kept.refunds.keys() | {row.label(SESSION) for row in refunds}) > REFUNDS_KEPT_A_DAY:
        return False
    for row in refunds:
        kept.refunds[row.label(SESSION)] = Document({name: row.get(name) for name in _KEPT_FIELDS})
    return True


def _moved(mark: _Bookmark, rows: list[Document], cursor: str, seconds: float) -> _Bookmark:
    """Past a page that took this long to read."""
    if mark.trusted_until < math.inf:
        # Or a long day would be stale again by the time that it had been read.
        return mark._replace(cursor=cursor, trusted_until=mark.trusted_until + seconds)
    settled = datetime.now(UTC) - timedelta(seconds=SETTLED_AFTER_SECONDS)
    if rows and all((row.time("timestamp") or settled) < settled for row in rows):
        return _Bookmark(cursor, cursor)
    return _Bookmark(cursor, mark.cursor, time.monotonic() + RECENT_PAGES_TRUSTED_SECONDS)


def _days(start: datetime, end: datetime) -> Iterator[date]:
    """Newest first: should a list break off, earlier runs have seen the older days."""
    day = (end - timedelta(microseconds=1)).astimezone(UTC).date()
    while day >= start.astimezone(UTC).date():
        yield day
        day -= timedelta(days=1)
