"""Django's PostgreSQL back end, with time limits on every transaction.

A frozen process must not hold a lock for ever. The limits are local to each transaction, not
session state, so they hold through PgBouncer in transaction mode.
"""

import select
import time

from django.conf import settings
from django.db.backends.postgresql import base, schema
from django.db.backends.utils import debug_transaction

LOCK_TIMEOUT_SECONDS = 5
TRUSTED_SECONDS = 1


class SchemaEditor(schema.DatabaseSchemaEditor):
    def _create_like_index_sql(self, model: object, field: object) -> None:
        """Django would index every text id a second time, for a LIKE that we never run."""


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = SchemaEditor
    _checked_at = 0.0

    @property
    def begin_statement(self) -> str:
        """Request keys send it too, with their first statement."""
        idle_seconds = max(settings.PAYONCE_LEASE_SECONDS, LOCK_TIMEOUT_SECONDS)
        return (
            f"BEGIN; SET LOCAL lock_timeout = '{LOCK_TIMEOUT_SECONDS}s';"
            f"SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s';"
        )

    def _start_transaction_under_autocommit(self) -> None:
        """Django's hook for `atomic`. Left to psycopg, BEGIN would take a round trip of its own."""
        with self.wrap_database_errors, debug_transaction(self, "BEGIN"):
            self.connection.execute(self.begin_statement)

    def close_if_health_check_failed(self) -> None:
        """Django's check is a query before every request. A busy connection gets one a second."""
        if self.connection is None or self.health_check_done:
            return
        if time.monotonic() - self._checked_at < TRUSTED_SECONDS and not self._has_hung_up():
            self.health_check_done = True
        else:
            super().close_if_health_check_failed()
            self._checked_at = time.monotonic()

    def _has_hung_up(self) -> bool:
        """Between queries, a server says nothing unless it is ending the connection."""
        if self.connection.closed:
            return True
        line = select.poll()
        line.register(self.connection, select.POLLIN)
        return bool(line.poll(0))
