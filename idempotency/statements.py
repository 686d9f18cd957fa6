"""Following the statements that run under a key, to know what they have left in its transaction."""

import re
from collections.abc import Callable
from typing import Any

from django.db import DatabaseError, connection, transaction

SAVEPOINT = "before_the_view"
# A query as the ORM writes it. Any other statement may write, a SELECT of a function included.
ONLY_READS = re.compile(r'\(*SELECT .* FROM "', re.DOTALL)


class Statements:
    """An `execute_wrapper`. With `forgiving`, the transaction must have made `SAVEPOINT`.

    A view written for autocommit goes on after a database error that it catches, whereas
    PostgreSQL refuses the rest of a transaction. Until the view has written, a rollback loses
    nothing, so a forgiving one makes it. Later it cannot: Django does not tell whether the error
    came in the middle of `atomic(savepoint=False)`, whose first half must not be kept.
    """

    def __init__(self, *, forgiving: bool) -> None:
        self._forgiving = forgiving
        # Whether each holds a write: the work itself, and then each savepoint that is open in it.
        self._blocks = [False]
        self._failed = self._just_rolled_back = self._last_block_undone = False

    @property
    def wrote(self) -> bool:
        """Whether there is a write that no savepoint has undone."""
        return any(self._blocks)

    @property
    def were_undone(self) -> bool:
        """Whether the last `atomic` block to end was rolled back, and no write is left."""
        return self._last_block_undone and not self.wrote

    def recover(self) -> bool:
        """Get over an error, if that loses nothing. Returns whether the transaction can go on."""
        if not (self._failed or transaction.get_rollback()):
            return True
        if not self._forgiving or self._blocks != [False]:
            return False
        self._failed = False
        transaction.set_rollback(False)
        with connection.cursor() as cursor:
            cursor.execute(f"ROLLBACK TO SAVEPOINT {SAVEPOINT}")
        return True

    def __call__(
        self, execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: Any
    ) -> Any:
        if self._forgiving and self._blocks == [False]:
            self.recover()
        try:
            result = execute(sql, params, many, context)
        except DatabaseError:
            self._failed = True
            raise
        self._note(str(sql))
        return result

    def _note(self, sql: str) -> None:
        rolled_back = sql.startswith("ROLLBACK TO SAVEPOINT")
        if rolled_back:
            self._blocks[-1] = self._failed = False
        elif sql.startswith("SAVEPOINT"):
            self._blocks.append(False)
        elif sql.startswith("RELEASE SAVEPOINT"):
            self._blocks[-2:] = [any(self._blocks[-2:])]
            self._last_block_undone = self._just_rolled_back
        elif not ONLY_READS.match(sql):
            self._blocks[-1] = True
        self._just_rolled_back = rolled_back
