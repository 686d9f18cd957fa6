"""Everything that must outlive the process, in one SQLite file."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .wire import Json

SCHEMA = """
CREATE TABLE IF NOT EXISTS objects (
    provider TEXT, kind TEXT, id TEXT, status TEXT, amount INTEGER, currency TEXT,
    parent TEXT, reference TEXT, marker TEXT, token TEXT,
    created REAL, listed_at REAL, due_at REAL, data TEXT,
    UNIQUE (id, provider, kind)
);
CREATE INDEX IF NOT EXISTS by_time ON objects (provider, kind, created, listed_at);
CREATE INDEX IF NOT EXISTS by_parent ON objects (provider, kind, parent, created, listed_at);
CREATE INDEX IF NOT EXISTS by_reference ON objects (provider, kind, reference, created, listed_at);
CREATE INDEX IF NOT EXISTS by_token ON objects (token, kind, created);
CREATE INDEX IF NOT EXISTS by_due_time ON objects (due_at) WHERE due_at IS NOT NULL;
CREATE TABLE IF NOT EXISTS keys (
    provider TEXT, key TEXT, fingerprint TEXT, status INTEGER, body TEXT, stored_at REAL,
    PRIMARY KEY (provider, key)
);
CREATE TABLE IF NOT EXISTS calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT, provider TEXT, operation TEXT, method TEXT, path TEXT,
    query TEXT, key TEXT, body TEXT, status INTEGER, fault TEXT, at REAL
);
CREATE TABLE IF NOT EXISTS deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, provider TEXT, type TEXT, subject TEXT, body TEXT,
    headers TEXT DEFAULT '{}', state TEXT, attempts INTEGER DEFAULT 0, status INTEGER, due_at REAL
);
CREATE INDEX IF NOT EXISTS by_state ON deliveries (state, due_at);
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT);
"""


@dataclass
class Record:
    """A link, a try to pay it, a refund, a payout and so on, in ISO minor units."""

    provider: str  # the account's name, as in every table here
    kind: str
    id: str
    status: str
    amount: int = 0
    currency: str = ""
    parent: str | None = None
    # What the provider lets a caller find it by.
    reference: str | None = None
    marker: str | None = None
    # The last part of the payment page's URL.
    token: str | None = None
    # Real time, and unique, so that it serves as a cursor.
    created: float = 0
    # These two are on the movable clock.
    listed_at: float = 0
    due_at: float | None = None
    data: Json = field(default_factory=dict)


class Store:
    """One connection under one lock: use it only inside `transaction()`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._db = sqlite3.connect(
            folder / "providers.sqlite3", check_same_thread=False, isolation_level=None
        )
        self._db.row_factory = sqlite3.Row
        # A commit reaches the kernel without a sync: enough for kill -9, and far quicker.
        self._db.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; {SCHEMA}")
        self._last_moment = 0.0
        self._last_number = 0
        self._load_settings()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            self._db.execute("BEGIN")
            try:
                yield
            except BaseException:
                self._db.execute("ROLLBACK")
                self._load_settings()
                raise
            self._db.execute("COMMIT")

    def savepoint(self) -> None:
        self._db.execute("SAVEPOINT step")

    def undo_since_savepoint(self) -> None:
        self._db.execute("ROLLBACK TO step")
        self._load_settings()

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self._db.execute(sql, values)

    def _load_settings(self) -> None:
        rows = self.run("SELECT name, value FROM settings")
        self._settings = {name: json.loads(value) for name, value in rows}

    def setting(self, name: str, default: Any = None) -> Any:
        return self._settings.get(name, default)

    def set(self, name: str, value: Any) -> None:
        self.run("REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))
        self._settings[name] = value

    def reset(self, wipe: bool) -> None:
        # The clock stays: turning it back would strand the deadlines already set on it.
        self.run("DELETE FROM settings WHERE name != 'clock'")
        self._load_settings()
        if wipe:
            for table in ("objects", "keys", "calls", "deliveries"):
                self.run(f"DELETE FROM {table}")

    def now(self) -> float:
        """The movable clock, for deadlines."""
        return time.time() + float(self.setting("clock", 0))

    def moment(self) -> float:
        self._last_moment = max(time.time(), self._last_moment + 1e-6)
        return self._last_moment

    def number(self) -> int:
        """A numeric id past 32 bits, never used before, even by a run on another folder."""
        self._last_number = max(int(time.time() * 1000), self._last_number + 1)
        return self._last_number

    def save(self, record: Record) -> Record:
        *columns, data = vars(record).values()
        self.run(f"REPLACE INTO objects VALUES ({'?, ' * 13}?)", *columns, json.dumps(data))
        return record

    def find(
        self,
        where: Sequence[tuple[str, Any]] = (),
        *,
        order: str = "created DESC",
        limit: int = -1,
        offset: int = 0,
        **equal: Any,
    ) -> list[Record]:
        """`where` holds (SQL with one placeholder, value). Conditions on None are left out."""
        sql, values = conditions(where, equal)
        rows = self.run(
            f"SELECT * FROM objects WHERE {sql} ORDER BY {order} LIMIT ? OFFSET ?",
            *values,
            limit,
            offset,
        )
        return [Record(**{**row, "data": json.loads(row["data"])}) for row in rows]

    def latest(self, **equal: Any) -> Record | None:
        return next(iter(self.find(limit=1, **equal)), None)

    def count(self, where: Sequence[tuple[str, Any]] = (), **equal: Any) -> int:
        sql, values = conditions(where, equal)
        return int(self.run(f"SELECT count(*) FROM objects WHERE {sql}", *values).fetchone()[0])


def conditions(where: Sequence[tuple[str, Any]], equal: Json) -> tuple[str, list[Any]]:
    pairs = [*((f"{column} = ?", value) for column, value in equal.items()), *where]
    given = [pair for pair in pairs if pair[1] is not None]
    return " AND ".join(sql for sql, _ in given) or "1", [value for _, value in given]
