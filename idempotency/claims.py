"""The transaction that holds a key: its lock, the work done under it, and the key's row.

The transaction is Django's `atomic`, held open from `Claim.open` to `Claim.close`.
"""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import OperationalError, connection, transaction

from idempotency import conf
from idempotency.answers import Answer
from idempotency.identity import Identity
from idempotency.models import State
from idempotency.notes import Notes

# The limits stop a frozen process from holding its locks for ever; a project's own are kept.
# The read is a statement of its own, so that its snapshot is taken after the lock.
OPEN = """
SELECT
    CASE current_setting('lock_timeout') WHEN '0' THEN set_config('lock_timeout', '1min', true) END,
    CASE current_setting('idle_in_transaction_session_timeout')
        WHEN '0' THEN set_config('idle_in_transaction_session_timeout', '10min', true) END;
SELECT pg_try_advisory_xact_lock({lock});
SELECT state, fingerprint, status, headers::text, body, presenter, presenter_argument::text,
    running_until > statement_timestamp(), expires_at <= statement_timestamp()
FROM idempotency_requestkey WHERE id = '{id}'
"""
STORE_DONE = """
INSERT INTO idempotency_requestkey (
    id, source, caller, endpoint, key, fingerprint, subject, presenter, presenter_argument,
    expires_at, state, status, headers, body
) VALUES (
    %s, %s, %s, %s, %s, %s, %s, %s, %s, statement_timestamp() + %s,
    'done', %s, %s, %s
)
"""
STORE_PENDING = """
INSERT INTO idempotency_requestkey (
    id, source, caller, endpoint, key, fingerprint, subject, presenter, presenter_argument,
    expires_at, state, finisher, finisher_argument, queue, runs, running_until, due_at
) VALUES (
    %s, %s, %s, %s, %s, %s, %s, %s, %s, statement_timestamp() + %s,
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
        self._work: ExitStack | None = None
        self._committed_at: float | None = None

    def open(self) -> Stored | None:
        """Take the key, or else return its row. With neither, someone else is at work on it."""
        lock = int.from_bytes(self.identity.id.bytes[:8], signed=True)
        is_outermost = transaction.get_autocommit()
        with ExitStack() as stack:
            stack.enter_context(transaction.atomic())
            with connection.cursor() as cursor:
                cursor.execute(OPEN.format(lock=lock, id=self.identity.id.hex))
                (locked,) = cursor.set_result(-2).fetchone()
                row = cursor.set_result(-1).fetchone()
            stored = _unless_expired(row) if row else None
            if stored or not locked:
                return stored
            if is_outermost:
                transaction.on_commit(self._note_commit)
            # The work has a savepoint of its own, so that a refusal can undo it and keep the lock.
            self._work = stack.enter_context(ExitStack())
            self._work.enter_context(transaction.atomic())
            self._transaction = stack.pop_all()
        self.held, self._replaces_expired = True, row is not None
        return None

    def undo(self) -> None:
        """Roll the work back, and keep the lock so that no duplicate slips in."""
        self._roll_work_back()
        # Django hides the error of a failed rollback, and marks the outer transaction instead.
        if transaction.get_rollback():
            raise OperationalError("The connection was lost before the work could be undone.")

    def store(self, notes: Notes, answer: Answer) -> None:
        """Write the key with its answer. Only `close()` may follow."""
        self._insert(STORE_DONE, notes, answer.status, json.dumps(answer.headers), answer.body)

    def store_pending(self, notes: Notes) -> None:
        """Write the key with the name of its finisher. Only `close()` may follow."""
        lease = timedelta(seconds=conf.lease_seconds())
        intent = (notes.finisher, notes.finisher_argument, notes.queue)
        self._insert(STORE_PENDING, notes, *intent, lease, lease)

    def close(self) -> float:
        """Commit, free the key and run the work's on_commit hooks. Returns the hooks' seconds."""
        self.held = False
        self._transaction.close()
        return time.perf_counter() - self._committed_at if self._committed_at else 0

    def abandon(self) -> None:
        """Roll back and free the key, if it is still held. A caller's transaction goes on."""
        if not self.held:
            return
        self.held = False
        with self._transaction:
            self._roll_work_back()
            transaction.set_rollback(True)

    def _roll_work_back(self) -> None:
        work, self._work = self._work, None
        if work:
            with work:
                transaction.set_rollback(True)

    def _note_commit(self) -> None:
        self._committed_at = time.perf_counter()

    def _insert(self, statement: str, notes: Notes, *values: Any) -> None:
        who = self.identity
        key = (who.id, who.source, who.caller, who.endpoint, who.key, self._fingerprint)
        about = (notes.subject, notes.presenter, notes.presenter_argument)
        row: list[Any] = [*key, *about, self._retention, *values]
        with connection.cursor() as cursor:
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
