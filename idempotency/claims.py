"""The transaction that holds a key: its lock, the work done under it, and the key's row.

The SQL is raw because every first request pays for it: one round trip before the work, one after.
"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import Error

from idempotency import conf
from idempotency.answers import Answer
from idempotency.identity import Identity
from idempotency.models import State
from idempotency.notes import Notes
from idempotency.transactions import Transaction

# The read is a statement of its own, so that its snapshot is taken after the lock.
# The savepoint lets a refusal undo the work and keep the lock. It is never released.
OPEN = """
SELECT pg_try_advisory_xact_lock({lock});
SELECT state, fingerprint, status, headers::text, body, presenter, presenter_argument::text,
    running_until > statement_timestamp(), expires_at <= statement_timestamp()
FROM idempotency_requestkey WHERE id = '{id}';
SAVEPOINT key_{id}
"""
# Values go as text: psycopg sets up an adapter for each further type, on every query.
STORE_DONE = """
INSERT INTO idempotency_requestkey (
    id, source, caller, endpoint, key, fingerprint, subject, presenter, presenter_argument,
    expires_at, state, status, headers, body
) VALUES (
    %s, %s, %s, %s, %s, decode(%s, 'hex'), %s, %s, %s, statement_timestamp() + %s,
    'done', %s, %s, decode(%s, 'hex')
)
"""
STORE_PENDING = """
INSERT INTO idempotency_requestkey (
    id, source, caller, endpoint, key, fingerprint, subject, presenter, presenter_argument,
    expires_at, state, finisher, finisher_argument, queue, runs, running_until, due_at
) VALUES (
    %s, %s, %s, %s, %s, decode(%s, 'hex'), %s, %s, %s, statement_timestamp() + %s,
    'pending', %s, %s, %s, 1, statement_timestamp() + %s, statement_timestamp() + %s
)
"""
FORGET_EXPIRED = "DELETE FROM idempotency_requestkey WHERE id = '{id}';"


@dataclass(frozen=True)
class Stored:
    """A key that was used before."""

    state: str
    fingerprint: bytes
    answer: Answer | None
    presenter: str
    presenter_argument: dict[str, Any]
    running: bool


class Claim:
    """One try at a key. `held` means that the key is unused and ours until `close()`."""

    def __init__(self, identity: Identity, fingerprint: bytes, retention: timedelta) -> None:
        self.identity = identity
        self.held = False
        self._fingerprint = fingerprint
        self._retention = retention
        self._replaces_expired = False
        self._earlier_hooks = 0

    def open(self) -> Stored | None:
        """Take the key, or else return its row. With neither, someone else is at work on it."""
        self._transaction = Transaction()
        self._connection = self._transaction.connection
        lock = int.from_bytes(self.identity.id.bytes[:8], signed=True)
        try:
            results = self._transaction.start_with(OPEN.format(lock=lock, id=self.identity.id.hex))
            (locked,) = results.set_result(-3).fetchone()
            row = results.set_result(-2).fetchone()
            stored = _unless_expired(row) if row else None
        except BaseException as error:
            self._transaction.end(error)
            raise
        if stored or not locked:
            self._transaction.end()
            return stored
        self.held, self._replaces_expired = True, row is not None
        self._earlier_hooks = len(self._connection.run_on_commit)
        return None

    def undo(self) -> None:
        """Roll the work back, and keep the lock so that no duplicate slips in."""
        self._connection.needs_rollback = False
        del self._connection.run_on_commit[self._earlier_hooks :]
        self._transaction.cursor.execute(f"ROLLBACK TO SAVEPOINT key_{self.identity.id.hex}")

    def store(self, notes: Notes, answer: Answer) -> None:
        """Commit the work with its answer. Only `close()` may follow."""
        values = (str(answer.status), json.dumps(answer.headers), answer.body.hex())
        self._commit_with(STORE_DONE, notes, *values)

    def store_pending(self, notes: Notes) -> None:
        """Commit the work with the name of its finisher. Only `close()` may follow."""
        lease = timedelta(seconds=conf.lease_seconds())
        intent = (notes.finisher, notes.finisher_argument, notes.queue)
        self._commit_with(STORE_PENDING, notes, *intent, lease, lease)

    def close(self) -> None:
        """Free the key and run the work's on_commit hooks."""
        self.held = False
        self._transaction.end()

    def abandon(self, error: BaseException) -> None:
        """Roll back and free the key, if it is still held."""
        if not self.held:
            return
        self.held = False
        if not self._transaction.is_outermost:
            # Our failure must not doom the caller's transaction.
            with suppress(Error):
                self.undo()
                self._transaction.end()
                return
        self._transaction.end(error)

    def _commit_with(self, insert: str, notes: Notes, *values: Any) -> None:
        who = self.identity
        key = (who.id.hex, who.source, who.caller, who.endpoint, who.key, self._fingerprint.hex())
        about = (notes.subject, notes.presenter, notes.presenter_argument)
        row: list[Any] = [*key, *about, f"{self._retention.total_seconds():f} seconds", *values]
        forget = FORGET_EXPIRED.format(id=who.id.hex) if self._replaces_expired else ""
        self._transaction.commit_with(forget + insert, row)


def _unless_expired(row: tuple[Any, ...]) -> Stored | None:
    state, fingerprint, status, headers, body, presenter, argument, running, expired = row
    if expired and state != State.PENDING:
        return None
    answer = Answer(status, json.loads(headers), bytes(body)) if state == State.DONE else None
    argument = json.loads(argument) if state == State.INVALIDATED else {}
    return Stored(state, bytes(fingerprint), answer, presenter, argument, bool(running))


def brief_wait() -> Iterator[float]:
    """The pause to make after each failed try, until the wait is over; the last one is zero.

    A duplicate polls rather than queues on the lock, so it holds no transaction while it waits,
    and no connection of a pooler.
    """
    deadline = time.monotonic() + conf.wait_seconds()
    pause = 0.005
    while (left := deadline - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(pause * 2, 0.1)
    yield 0
