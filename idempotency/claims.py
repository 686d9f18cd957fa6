"""The transaction that holds a key: its lock, the work done under it, and the key's row.

The SQL is raw because every first request pays for it: one round trip before the work, one after.
"""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import DEFAULT_DB_ALIAS, Error, connections, transaction

from idempotency import conf
from idempotency.answers import Answer
from idempotency.identity import Identity
from idempotency.models import State
from idempotency.notes import Notes

# The limits stop a frozen process from holding the key for ever; a project's own are kept.
# The read is a statement of its own, so that its snapshot is taken after the lock.
# The savepoint lets a refusal undo the work and keep the lock. It is never released.
OPEN = """
SELECT pg_try_advisory_xact_lock({lock}),
    CASE current_setting('lock_timeout') WHEN '0' THEN set_config('lock_timeout', '1min', true) END,
    CASE current_setting('idle_in_transaction_session_timeout')
        WHEN '0' THEN set_config('idle_in_transaction_session_timeout', '10min', true) END;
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
FORGET_EXPIRED = "DELETE FROM idempotency_requestkey WHERE id = %s"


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
        self._connection = connections[DEFAULT_DB_ALIAS]
        self._transaction = ExitStack()
        self._earlier_hooks = 0

    def open(self) -> Stored | None:
        """Take the key, or else return its row. With neither, someone else is at work on it."""
        with ExitStack() as stack:
            stack.enter_context(transaction.atomic(savepoint=False))
            lock = int.from_bytes(self.identity.id.bytes[:8], signed=True)
            with self._connection.cursor() as cursor:
                cursor.execute(OPEN.format(lock=lock, id=self.identity.id.hex))
                locked = cursor.fetchone()[0]
                cursor.nextset()
                row = cursor.fetchone()
            if row and (stored := _unless_expired(row)):
                return stored
            if locked:
                self.held, self._replaces_expired = True, row is not None
                self._earlier_hooks = len(self._connection.run_on_commit)
                self._transaction = stack.pop_all()
        return None

    def undo(self) -> None:
        """Roll the work back, and keep the lock so that no duplicate slips in."""
        self._connection.needs_rollback = False
        del self._connection.run_on_commit[self._earlier_hooks :]
        with self._connection.cursor() as cursor:
            cursor.execute(f"ROLLBACK TO SAVEPOINT key_{self.identity.id.hex}")

    def store(self, notes: Notes, answer: Answer) -> None:
        values = (str(answer.status), json.dumps(answer.headers), answer.body.hex())
        self._insert(STORE_DONE, notes, *values)

    def store_pending(self, notes: Notes) -> None:
        lease = timedelta(seconds=conf.lease_seconds())
        intent = (notes.finisher, notes.finisher_argument, notes.queue)
        self._insert(STORE_PENDING, notes, *intent, lease, lease)

    def close(self) -> None:
        """Commit, free the key and run the work's on_commit hooks."""
        self.held = False
        self._transaction.close()

    def abandon(self, error: BaseException) -> None:
        """Roll back and free the key, if it is still held."""
        if not self.held:
            return
        self.held = False
        if len(self._connection.atomic_blocks) > 1:
            # Inside a caller's transaction, which our failure must not doom.
            with suppress(Error):
                self.undo()
                self._transaction.close()
        self._transaction.__exit__(type(error), error, error.__traceback__)

    def _insert(self, statement: str, notes: Notes, *values: Any) -> None:
        who = self.identity
        key = (who.id.hex, who.source, who.caller, who.endpoint, who.key, self._fingerprint.hex())
        about = (notes.subject, notes.presenter, notes.presenter_argument)
        row: list[Any] = [*key, *about, f"{self._retention.total_seconds():f} seconds", *values]
        with self._connection.cursor() as cursor:
            if self._replaces_expired:
                cursor.execute(FORGET_EXPIRED, [who.id])
            cursor.execute(statement, row)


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
