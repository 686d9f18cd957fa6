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

    def __init__(self, row: QuerySet[Any], began_at: datetime, leases: int) -> None:
        self.began_at = began_at
        self._row, self._leases, self._due_at = row, leases, began_at + clock.leases(leases)
        self._renewed, self._renew_seconds = time.monotonic(), clock.leases(1 / 3).total_seconds()

    @classmethod
    def take(
        cls, row: QuerySet[Any], *, leases: int = _LEASES, even_if_not_due: bool = False
    ) -> Self | None:
        """A job that money waits for takes fewer `leases`, to be taken up sooner after a crash."""
        turn = cls(row, clock.now(), leases)
        free = row if even_if_not_due else row.filter(due_at__lte=turn.began_at)
        return turn if free.update(due_at=turn._due_at) else None

    @property
    def row(self) -> QuerySet[Any]:
        """Empty once another process has taken it over, or has given it another due time."""
        return self._row.filter(due_at=self._due_at)

    def renew(self, *_progress: object) -> None:
        if time.monotonic() - self._renewed > self._renew_seconds:
            due_at = clock.now() + clock.leases(self._leases)
            self.row.update(due_at=due_at)
            self._due_at, self._renewed = due_at, time.monotonic()

    def end(self, **changes: object) -> bool:
        """Change the row, if the turn is still ours."""
        return bool(self.row.update(**changes))
