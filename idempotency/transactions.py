"""A transaction whose BEGIN and COMMIT take no round trip of their own."""

from collections.abc import Sequence
from typing import Any, cast

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from psycopg import ClientCursor

# The limits stop a frozen process from holding its locks for ever; a project's own are kept.
LIMITS = """SELECT
    CASE current_setting('lock_timeout') WHEN '0' THEN set_config('lock_timeout', '1min', true) END,
    CASE current_setting('idle_in_transaction_session_timeout')
        WHEN '0' THEN set_config('idle_in_transaction_session_timeout', '10min', true) END;
"""


class Transaction:
    """Django's `atomic`, from now until `end()`. In a caller's transaction, a part of that one."""

    def __init__(self) -> None:
        self.connection = cast(Any, connections[DEFAULT_DB_ALIAS])
        self.cursor = self.connection.cursor()
        self.is_outermost: bool = self.connection.autocommit
        self._atomic = transaction.atomic(savepoint=False)
        # Given this hook, `atomic` leaves BEGIN to it rather than to the driver.
        self.connection._start_transaction_under_autocommit = lambda: None
        try:
            self._atomic.__enter__()
        finally:
            del self.connection._start_transaction_under_autocommit

    def start_with(self, statements: str) -> Any:
        """Returns a cursor whose last results are theirs."""
        self.cursor.execute((self._opening() if self.is_outermost else LIMITS) + statements)
        return self.cursor.cursor

    def commit_with(self, statements: str, values: Sequence[object]) -> None:
        statements += ";COMMIT" if self.is_outermost else ""
        if isinstance(self.cursor.cursor, ClientCursor):
            self.cursor.execute(statements, values)
        else:  # Server-side binding takes one statement at a time.
            self.cursor.execute(self.connection.ops.compose_sql(statements, values))

    def end(self, error: BaseException | None = None) -> None:
        """Commit, if that is still to do, and run the on_commit hooks. On an error, roll back."""
        self.cursor.close()
        if error is None:
            self._atomic.__exit__(None, None, None)
        else:
            self._atomic.__exit__(type(error), error, error.__traceback__)

    def _opening(self) -> str:
        # A back end may set limits of its own.
        if statement := getattr(self.connection, "begin_statement", ""):
            return statement
        if level := self.connection.connection.isolation_level:
            return f"BEGIN ISOLATION LEVEL {level.name.replace('_', ' ')};{LIMITS}"
        return f"BEGIN;{LIMITS}"
