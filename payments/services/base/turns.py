"""One process's turn at a long job whose row has a due time."""

import time
from datetime import datetime
from typing import Any, Self

from django.db.models import QuerySet

from payments.services.base import clock

# Longer than a call and the minute that a list may be told to wait, or a second run would join.
_LEASES = 5


class Turn:
    """The row stays due a little later, so the job is taken up again if this process dies."""

    def __init__(self, row: QuerySet[Any], began_at: datetime) -> None:
        self.began_at = began_at
        self._row, self._due_at = row, began_at + clock.leases(_LEASES)
        self._renewed = time.monotonic()

    @classmethod
    def take(cls, row: QuerySet[Any], *, even_if_not_due: bool = False) -> Self | None:
        turn = cls(row, clock.now())
        free = row if even_if_not_due else row.filter(due_at__lte=turn.began_at)
        return turn if free.update(due_at=turn._due_at) else None

    def renew(self, *_progress: object) -> None:
        if time.monotonic() - self._renewed > clock.leases(1 / 3).total_seconds():
            due_at = clock.now() + clock.leases(_LEASES)
            self.end(due_at=due_at)
            self._due_at, self._renewed = due_at, time.monotonic()

    def end(self, **changes: object) -> None:
        """Change the row, unless another process has taken it over."""
        self._row.filter(due_at=self._due_at).update(**changes)
