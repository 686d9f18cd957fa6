"""Remembering what a long list has shown, in constant memory."""

import sqlite3
import weakref


class Scratch:
    """Names, each with a text. Past 2 MB they spill into a temporary file that SQLite removes."""

    def __init__(self) -> None:
        # Whichever thread collects it closes it.
        self._file = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._file.close)
        self._file.execute("CREATE TABLE kept (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")

    def add(self, name: str, value: str = "") -> None:
        self._file.execute("REPLACE INTO kept VALUES (?, ?)", (name, value))

    def __getitem__(self, name: str) -> str:
        for (value,) in self._file.execute("SELECT value FROM kept WHERE name = ?", (name,)):
            return str(value)
        raise KeyError(name)

    def __contains__(self, name: str) -> bool:
        return bool(self._file.execute("SELECT 1 FROM kept WHERE name = ?", (name,)).fetchone())
