"""Following a list to its end."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TypeVar

from payments.providers.documents import Document, Unreadable
from payments.providers.interface import Unavailable

# Lists filter on when a link was made, and a customer may pay it days later.
LATE_PAYMENT = timedelta(days=7)

_PAGE_TRIES = 3
_LONGEST_PAUSE_SECONDS = 2

Place = TypeVar("Place")
Page = TypeVar("Page")


def numbered_pages(fetch: Callable[[int], tuple[list[Document], int]]) -> Iterator[Document]:
    """`fetch(page)` gives the rows and the number of pages. New rows push old ones down a page."""
    seen: set[str] = set()
    previous: list[str] = []
    page = pages = 1
    while page <= pages:
        rows, pages = _later_page(fetch, page) if page > 1 else fetch(page)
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
) -> Iterator[Document]:
    """`fetch(cursor)` gives the rows, whether more follow, and the next cursor."""
    cursor = ""
    used = {cursor}
    while True:
        rows, more, cursor = _later_page(fetch, cursor) if cursor else fetch(cursor)
        yield from rows
        if more is False:
            return
        if more is None or cursor in used:
            raise Unreadable("The provider's list does not say how it goes on")
        used.add(cursor)


def _later_page(fetch: Callable[[Place], Page], place: Place) -> Page:
    """If any one failure meant starting again, a long list at a flaky provider would never end."""
    for _ in range(_PAGE_TRIES - 1):
        try:
            return fetch(place)
        except Unavailable as error:
            if error.retry_after_seconds > _LONGEST_PAUSE_SECONDS:
                raise
            time.sleep(error.retry_after_seconds)
    return fetch(place)
