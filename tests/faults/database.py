"""Stopping the service's processes at an exact point, by making them wait in PostgreSQL."""

import contextlib
import itertools

import psycopg

from tests.support.waiting import wait_until

_gate_numbers = itertools.count(1)

GATE_FUNCTION = """
CREATE OR REPLACE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS
$$ BEGIN PERFORM pg_advisory_xact_lock_shared(0, TG_ARGV[0]::int); RETURN NULL; END $$
"""
AT_GATE = """
SELECT count(*) FROM pg_locks
WHERE locktype = 'advisory' AND objsubid = 2 AND objid = %s AND NOT granted
"""
BLOCKED = "SELECT pid, query_start FROM pg_stat_activity WHERE wait_event_type = 'Lock'"


class Database:
    def __init__(self, url):
        self._url = url
        self._gates = []

    def query(self, statement, *values):
        # A connection each time, since some tests kill the server.
        with psycopg.connect(self._url, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []

    def value(self, statement, *values):
        return self.query(statement, *values)[0][0]

    def gate(self, change, condition, *, commits):
        """Make a transaction wait, until `open_gates`, once it has made a matching change.

        With `commits` it waits inside its COMMIT, which PostgreSQL finishes even if the process
        is dead or frozen by then. Without, it waits in the statement, and a kill undoes it.
        Returns a function that waits until so many transactions stand there.
        """
        number = next(_gate_numbers)
        holder = psycopg.connect(self._url, autocommit=True)
        self._gates.append(holder)
        holder.execute("SELECT pg_advisory_lock(0, %s)", [number])
        holder.execute(GATE_FUNCTION)
        holder.execute(
            f"CREATE CONSTRAINT TRIGGER gate_{number} AFTER {change} "
            f"{'INITIALLY DEFERRED' if commits else ''} FOR EACH ROW WHEN ({condition}) "
            f"EXECUTE FUNCTION wait_at_gate({number})"
        )
        return lambda count=1: wait_until(lambda: self.value(AT_GATE, number) >= count)

    def open_gates(self):
        while self._gates:
            self._gates.pop().close()

    @contextlib.contextmanager
    def locking(self, order):
        """Hold an order's lock. Yields a function that waits until more have queued for it."""
        seen = set()

        def count_arrivals():
            seen.update(self.query(BLOCKED))
            return len(seen)

        def wait_for_another(count=1):
            wanted = len(seen) + count
            wait_until(lambda: count_arrivals() >= wanted)

        with psycopg.connect(self._url) as holder:
            lock = "SELECT FROM payments_order WHERE id = %s FOR NO KEY UPDATE"
            holder.execute(lock, [order["id"]])
            yield wait_for_another

    def poll_now(self, order):
        self.query("UPDATE payments_attempt SET due_at = now() WHERE order_id = %s", order["id"])

    def stop_polling(self, order):
        """So that only a webhook can bring the news of a payment."""
        with psycopg.connect(self._url) as connection:
            for statement in (
                "SELECT FROM payments_order WHERE id = %s FOR NO KEY UPDATE",
                "UPDATE payments_attempt SET due_at = now() + '1 day' WHERE order_id = %s",
            ):
                connection.execute(statement, [order["id"]])


def among(column, things):
    """A gate's condition: this column of the new row holds the id of one of these."""
    ids = ", ".join(f"'{thing['id']}'" for thing in things)
    return f"NEW.{column} IN ({ids})"
