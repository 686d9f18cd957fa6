"""SQL statements as PostgreSQL counts them: those that it is sent, and all that it runs."""

import re
from collections import Counter
from pathlib import Path

DATA = "reads and writes"
INSIDE = "in triggers and foreign keys"
# The first that matches a statement is its kind.
KINDS = {
    "BEGIN, COMMIT, savepoints": r"(\+ )?(BEGIN|COMMIT|ROLLBACK|SAVEPOINT|RELEASE)\b.*",
    "SET LOCAL": r"(\+ )?SET\b.*",
    "connection checks": r"SELECT 1",
    "metrics and heartbeats, on a timer": r".*INSERT INTO \"?config_(total|heartbeat)\b.*",
    # The released commit sends a request key's lock and look-up that way. Its 98 leave them out.
    "reads in one message with a BEGIN": r"\+ .*",
    DATA: r".*",
}
SWITCHES = {"log_statement": "all", "pg_stat_statements.track": "all", "compute_query_id": "on"}
# The log indents the further lines of a message with a tab.
MESSAGE = re.compile(r"^\S.*? LOG:  (?:statement|execute \S+): (.*(?:\n\t.*)*)", re.MULTILINE)
LITERAL = re.compile(r"'(?:[^']|'')*'")


class Tally:
    """Counting costs processor time, so it begins only when one of these is made."""

    def __init__(self, database, log):
        self._database, self._log = database, Path(log)
        database.execute("SET log_statement = none; SET pg_stat_statements.track = none")
        database.execute("CREATE EXTENSION pg_stat_statements")
        for name, value in SWITCHES.items():
            database.execute(f"ALTER SYSTEM SET {name} = '{value}'")
        database.execute("SELECT pg_reload_conf()")
        # A trigger's plan from before now would go uncounted. A new schema drops every kept plan.
        database.execute("CREATE SCHEMA replanned")

    def start(self):
        self._database.execute("SELECT pg_stat_statements_reset()")
        self._offset = self._log.stat().st_size

    def read(self):
        """Since `start`: the statements sent, and the count of each kind."""
        sent = statements_in(self._log.read_bytes()[self._offset :].decode(errors="replace"))
        [(run,)] = self._database.execute("SELECT coalesce(sum(calls), 0) FROM pg_stat_statements")
        kinds = Counter(map(kind_of, sent))
        # Its own `toplevel` is no guide: it is true of the deferred triggers that COMMIT runs.
        kinds[INSIDE] = int(run) - len(sent)
        return sent, kinds


def statements_in(log):
    """Without their values. Those that follow a BEGIN in its message are marked with a plus."""
    found = []
    for message in MESSAGE.findall(log):
        parts = [" ".join(part.split()) for part in LITERAL.sub("?", message).split(";")]
        mark = "+ " if parts[0].startswith("BEGIN") else ""
        found += [(mark if place else "") + part for place, part in enumerate(parts) if part]
    return found


def kind_of(statement):
    return next(kind for kind, pattern in KINDS.items() if re.fullmatch(pattern, statement))
