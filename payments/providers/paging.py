"""Following a list to its end."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from payments.providers.documents import Document, Unreadable
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.threads import threads_are_short
from payments.scratch import Scratch

_TRIES = 3

T = TypeVar("T")


@dataclass(frozen=True)
class Patience:
    """How hard the reads of one list are tried."""

    retries_first_page: bool
    longest_pause_seconds: float


# A customer or a lease may be waiting, and starting again from the first page loses nothing.
LOOK_UP = Patience(retries_first_page=False, longest_pause_seconds=2)
# A look-up that takes several lists, where a first page comes after others were read.
SEARCH = Patience(retries_first_page=True, longest_pause_seconds=2)
# Reconciliation, whose next try is a day away. A rate limit may be counted by the minute.
WHOLE_LIST = Patience(retries_first_page=True, longest_pause_seconds=60)


def numbered_pages(
    fetch: Callable[[int], tuple[list[Document], int]], patience: Patience
) -> Iterator[Document]:
    """`fetch(page)` gives the rows and the number of pages. New rows push old ones down a page."""
    seen = Scratch()
    previous: list[str] = []
    page = pages = 1
    while page <= pages:
        rows, pages = _page(partial(fetch, page), patience, first=page == 1)
        ids = [row.label("id") for row in rows]
        if ids == previous and pages > 1:
            raise Unreadable("The provider's list does not advance")
        if not rows and page < pages:
            raise Unreadable("The provider's list has an empty page before its end")
        for row_id, row in zip(ids, rows, strict=True):
            if not row_id or row_id not in seen:
                seen.add(row_id)
                yield row
        previous = ids
        page += 1


def cursor_pages(
    fetch: Callable[[str], tuple[list[Document], bool | None, str]],
    patience: Patience,
    cursor: str = "",
) -> Iterator[Document]:
    """`fetch(cursor)` gives the rows, whether more follow, and the next cursor."""
    used = {cursor}
    while True:
        rows, more, cursor = _page(partial(fetch, cursor), patience, first=not cursor)
        yield from rows
        if more is False:
            return
        if more is None or cursor in used:
            raise Unreadable("The provider's list does not say how it goes on")
        used.add(cursor)


def _page(read: Callable[[], T], patience: Patience, *, first: bool) -> T:
    return read() if first and not patience.retries_first_page else retried(read, patience)


def retried(read: Callable[[], T], patience: Patience) -> T:
    """If any one failure meant starting again, a long list at a flaky provider would never end."""
    for _ in range(_TRIES - 1):
        try:
            return read()
        except LookUpNotAllowed:
            raise
        except Unavailable as error:
            if error.retry_after_seconds > patience.longest_pause_seconds:
                raise
            # A look-up is made again later, whereas a whole list would have to start again.
            if error.retry_after_seconds and patience != WHOLE_LIST and threads_are_short():
                raise
            time.sleep(error.retry_after_seconds)
    return read()
