"""The transaction that holds a key: its lock, the work done under it, and the key's row.

The transaction is Django's `atomic`, held open from `Claim.open` to `Claim.close`.
"""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, OperationalError, connections, transaction

from idempotency import conf
from idempotency.answers import Answer
from idempotency.identity import Identity
from idempotency.models import State
from idempotency.notes import Notes
from idempotency.statements import SAVEPOINT, Statements

# What idempotency_try_key() returns if someone else holds the lock. Migration 0003 defines it.
LOCKED = (None,)
# These columns are given as a time from now, by the database's clock.
FROM_NOW = ("expires_at", "running_until", "due_at")
FORGET_EXPIRED = "DELETE FROM idempotency_requestkey WHERE id = %s"


class Stored(NamedTuple):
    """A key that was used before."""

    id: UUID
    caller: str
    state: str
    fingerprint: bytes
    inputs: dict[str, str]
    status: int | None
    answer: Answer | None
    presenter: str
    presenter_argument: dict[str, Any]
    running: bool
    gave_cookie: bool
    is_of_first_release: bool


class Claim:
    """One try at a key. `held` means that the key is unused and ours until `close()`."""

    def __init__(
        self, identity: Identity, fingerprint: bytes, retention: timedelta, *, undoable: bool = True
    ) -> None:
        self.identity = identity
        self.fingerprint = fingerprint
        self.held = False
        self._database = connections[DEFAULT_DB_ALIAS]
        self._retention = retention
        self._undoable = undoable
        self._replaces_expired = False
        self._work: ExitStack | None = None

    def open(self) -> Stored | None:
        """Take the key, or else return its row. With neither, someone else is at work on it."""
        self.is_outermost = is_outermost = transaction.get_autocommit()
        forgiving = is_outermost and not self._undoable
        savepoint = f"; SAVEPOINT {SAVEPOINT}" if forgiving else ""
        with ExitStack() as stack:
            stack.enter_context(transaction.atomic())
            # It is kept for the key's row, which saves setting up a second.
            cursor = self._database.cursor()
            cursor.execute(self._try_key() + savepoint)
            rows = cursor.fetchall() if cursor.rowcount else []
            stored = self._choose(rows) if rows else None
            if stored or LOCKED in rows:
                return stored
            if not is_outermost:
                # The transaction may be a DRF or Ninja view's own, as under ATOMIC_REQUESTS, which
                # it leaves before we leave ours. Leaving any block ends the innermost, so each of
                # ours must start after the lock: rolling back to before it would free the key.
                stack.close()
                stack.enter_context(transaction.atomic())
            if self._undoable:
                # A savepoint of its own, so that a refusal can undo the work and keep the lock.
                self._work = stack.enter_context(ExitStack())
                self._work.enter_context(transaction.atomic())
            self.statements = Statements(forgiving=forgiving)
            stack.enter_context(self._database.execute_wrapper(self.statements))
            self._transaction = stack.pop_all()
        self.held, self._cursor = True, cursor
        self._replaces_expired = bool(rows)
        return None

    def look(self) -> Stored | None:
        """The key's row as it is now. With no transaction open, the lock is let go at once."""
        with self._database.cursor() as cursor:
            cursor.execute(self._try_key())
            return self._choose(cursor.fetchall())

    def undo(self) -> None:
        """Roll the work back, and keep the lock so that no duplicate slips in."""
        self._roll_work_back()
        # Django hides the error of a failed rollback, and marks the outer transaction instead.
        if transaction.get_rollback():
            raise OperationalError("The connection was lost before the work could be undone.")

    def store(self, notes: Notes, answer: Answer) -> None:
        """Write the key with its answer."""
        kept = {"headers": json.dumps(answer.headers), "body": _bytea(answer.body)}
        self._insert(self.identity, notes, state="done", status=str(answer.status), **kept)

    def store_status(self, notes: Notes, status: int, *, still_sending: bool) -> None:
        """Write the key without its answer."""
        lease = _interval(conf.lease_seconds() if still_sending else 0)
        row = {"state": "done", "status": str(status), "body": "", "running_until": lease}
        self._insert(self.identity, notes, **row)

    def store_pending(self, notes: Notes) -> None:
        """Write the key with the name of its finisher."""
        lease = _interval(conf.lease_seconds())
        self._insert(
            self.identity,
            notes,
            state="pending",
            finisher=notes.finisher,
            finisher_argument=notes.finisher_argument,
            queue=notes.queue,
            runs="1",
            running_until=lease,
            due_at=lease,
        )

    def store_as_used_by(self, caller: str, status: int, *, gave_cookie: bool) -> None:
        """Use the key up under another name of its caller's too. That name gets no answer."""
        who = Identity.of(self.identity.source, caller, self.identity.endpoint, self.identity.key)
        notes = Notes(who.id, gave_cookie=gave_cookie)
        self._insert(who, notes, state="done", status=str(status), body="")

    def close(self) -> None:
        """Commit, free the key and run the work's on_commit hooks."""
        self.held = False
        self._transaction.close()

    def abandon(self) -> None:
        """Roll back and free the key, if it is still held. A caller's transaction goes on."""
        if not self.held:
            return
        self.held = False
        with self._transaction:
            self._roll_work_back()
            transaction.set_rollback(True)

    def _try_key(self) -> str:
        # Several statements in one trip can take no parameters. These values are all numbers.
        who = self.identity
        lock = int.from_bytes(who.id.bytes[:8], signed=True)
        ids = ",".join([id.hex for id in (who.id, who.former_id, who.cookieless_id) if id])
        # Work that did not ask for a key waits for a lock as long as it would without one.
        limit_waits = self._undoable
        return f"SELECT idempotency_try_key({lock}, '{{{ids}}}', {limit_waits})"

    def _choose(self, rows: list[tuple[Any, ...]]) -> Stored | None:
        """The key's own row, which comes first, or else one under another of its caller's names."""
        live = (_unless_expired(found) for (found,) in rows if found)
        return next((stored for stored in live if stored and self._is_this_key(stored)), None)

    def _is_this_key(self, stored: Stored) -> bool:
        who = self.identity
        if stored.id == who.id or (stored.id == who.former_id and stored.is_of_first_release):
            return True
        same_request = stored.fingerprint == self.fingerprint
        return stored.id == who.cookieless_id and stored.gave_cookie and same_request

    def _roll_work_back(self) -> None:
        work, self._work = self._work, None
        if work:
            with work:
                transaction.set_rollback(True)

    def _insert(self, who: Identity, notes: Notes, **outcome: str | None) -> None:
        # Values go as text: on every query, psycopg sets up an adapter for each further type.
        row = {
            "id": who.id.hex,
            "source": who.source,
            "caller": who.caller,
            "endpoint": who.endpoint,
            "key": who.key,
            "fingerprint": _bytea(self.fingerprint),
            "inputs": json.dumps(notes.inputs) if notes.inputs else "{}",
            "expires_at": _interval(self._retention.total_seconds()),
            **outcome,
        }
        if notes.gave_cookie:
            row["gave_cookie"] = "true"
        if notes.presenter_argument:
            row["subject"], row["presenter"] = notes.subject, notes.presenter
            row["presenter_argument"] = notes.presenter_argument
        is_locked = who is self.identity
        if is_locked and self._replaces_expired:
            self._cursor.execute(FORGET_EXPIRED, [who.id])
        self._cursor.execute(_insertion(tuple(row), is_locked), list(row.values()))


@cache
def _insertion(columns: tuple[str, ...], is_locked: bool) -> str:
    values = ("statement_timestamp() + %s" if name in FROM_NOW else "%s" for name in columns)
    # Under the lock a conflict is a bug, and must undo the work.
    return (
        f"INSERT INTO idempotency_requestkey ({', '.join(columns)}) VALUES ({', '.join(values)})"
        + ("" if is_locked else " ON CONFLICT DO NOTHING")
    )


def _interval(seconds: float) -> str:
    return f"{seconds:f} seconds"


def _bytea(value: bytes) -> str:
    return f"\\x{value.hex()}"


def _unless_expired(found: bytes) -> Stored | None:
    details, _, body = found.partition(b"\n")
    row = json.loads(details.decode())
    expired, state, status, headers = row["expired"], row["state"], row["status"], row["headers"]
    if expired and state != State.PENDING:
        return None
    has_answer = state == State.DONE and headers is not None
    return Stored(
        id=UUID(row["id"]),
        caller=row["caller"],
        state=state,
        fingerprint=bytes.fromhex(row["fingerprint"]),
        inputs=row["inputs"] or {},
        status=status,
        answer=Answer(status, headers, body) if has_answer else None,
        presenter=row["presenter"],
        presenter_argument=row["presenter_argument"] or {},
        running=bool(row["running"]),
        gave_cookie=row["gave_cookie"],
        is_of_first_release=row["inputs"] is None,
    )


def brief_wait() -> Iterator[float]:
    """The pause to make after each failed try, until the wait is over; the last one is zero.

    A duplicate polls rather than queues on the lock, so it holds no transaction while it waits,
    and no connection of a pooler.
    """
    deadline = time.monotonic() + conf.wait_seconds()
    pause = 0.005
    while (left := deadline - time.monotonic()) > 0 and not conf.stops_waiting():
        yield min(pause, left)
        pause = min(pause * 2, 0.1)
    yield 0
