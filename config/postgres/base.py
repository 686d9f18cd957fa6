"""Django's PostgreSQL back end, with time limits on every transaction.

A frozen process must not hold a lock for ever. The limits are local to each transaction, not
session state, so they hold through PgBouncer in transaction mode.
"""

import select
from typing import Any

from django.conf import settings
from django.db.backends.postgresql import base, schema
from psycopg import OperationalError
from psycopg.pq import ExecStatus, TransactionStatus

LOCK_TIMEOUT_SECONDS = 5


class SchemaEditor(schema.DatabaseSchemaEditor):
    def _create_like_index_sql(self, model: object, field: object) -> None:
        """Django would index every text id a second time, for a LIKE that we never run.

        The method is private, but Django has no option for this on a primary key.
        """


class DatabaseWrapper(base.DatabaseWrapper):
    SchemaEditorClass = SchemaEditor

    def is_usable(self) -> bool:
        """Django would ask with a query before every request and every task.

        An idle connection has something to read only once it has been closed or has failed.
        """
        if self.connection is None or self.connection.closed:
            return False
        if self.connection.info.transaction_status == TransactionStatus.INERROR:
            return False
        socket = select.poll()
        socket.register(self.connection.fileno(), select.POLLIN)
        return not socket.poll(0)

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """`atomic` starts a transaction by turning autocommit off."""
        super().set_autocommit(autocommit, *args, **kwargs)
        if autocommit:
            return
        idle_seconds = max(settings.PAYONCE_LEASE_SECONDS, LOCK_TIMEOUT_SECONDS)
        # Whatever the server's default: each check that follows a lock must see what it waited for.
        begin = (
            "BEGIN ISOLATION LEVEL READ COMMITTED;"
            f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_SECONDS}s';"
            f"SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s'"
        )
        try:
            with self.wrap_database_errors:
                # Through a cursor, psycopg would first send a BEGIN of its own.
                result = self.connection.pgconn.exec_(begin.encode())
                if result.status != ExecStatus.COMMAND_OK:
                    raise OperationalError(result.get_error_message())
        except BaseException:
            # `atomic` has not been entered, so nothing else would turn autocommit back on.
            self.close()
            raise
