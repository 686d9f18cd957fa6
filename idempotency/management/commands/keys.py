import json
from argparse import SUPPRESS
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from uuid import UUID

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connections

from idempotency import upkeep
from idempotency.models import RequestKey, State

# Several at a time, so that a hanging finisher does not hold up the others.
SWEEP_THREADS = 8

ACTIONS = {
    "stuck": "List the keys that have been pending for too long: over 60 seconds, by default.",
    "show": "Show a key and its stored response, without secrets.",
    "retry": "Run a pending key's finisher now. The view is never run again.",
    "sweep": "Run the finishers that are due. Without Celery, call this from cron.",
    "purge": "Delete the keys that are past their retention.",
}


class Command(BaseCommand):
    help = "Look at request keys, finish stuck ones and purge old ones."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print JSON.")
        actions = parser.add_subparsers(dest="action", required=True)
        for name, text in ACTIONS.items():
            action = actions.add_parser(name, help=text, description=text)
            action.add_argument("--json", action="store_true", default=SUPPRESS, help="Print JSON.")
            if name in ("show", "retry"):
                action.add_argument("key", help="The Idempotency-Key, or the id of its row.")

    def handle(self, *args: Any, **options: Any) -> None:
        self.as_json = options["json"]
        match options["action"]:
            case "stuck":
                self.stuck()
            case "show":
                self.show(options["key"])
            case "retry":
                self.retry(options["key"])
            case "sweep":
                self.sweep()
            case "purge":
                purged = upkeep.purge_keys()
                self.print({"purged": purged}, f"Expired keys purged: {purged}.")

    def stuck(self) -> None:
        keys = [upkeep.describe(key) for key in upkeep.stuck_keys()]
        line = "{key}  {endpoint}  {caller}  since {created_at}  runs {runs}  id {id}"
        self.print(keys, "\n".join(line.format_map(key) for key in keys) or "No key is stuck.")

    def show(self, text: str) -> None:
        keys = [upkeep.describe(key) for key in _find(text)]
        self.print(keys, "\n\n".join(_as_lines(key) for key in keys))

    def retry(self, text: str) -> None:
        found = _find(text)
        pending = [key for key in found if key.state == State.PENDING]
        if not pending:
            self.print([upkeep.describe(key) for key in found], "The key is not pending.")
            return
        keys = [upkeep.describe(upkeep.retry_key(key.id)) for key in pending]
        self.print(keys, "\n\n".join(_as_lines(key) for key in keys))
        if any(key["state"] == State.PENDING for key in keys):
            raise CommandError("The finisher could not finish yet. The sweeper will try again.")

    def sweep(self) -> None:
        with ThreadPoolExecutor(SWEEP_THREADS) as pool:
            ran = sum(pool.map(_finish, [key_id for key_id, _ in upkeep.due_keys()]))
        self.print({"ran": ran}, f"Finishers run: {ran}.")

    def print(self, value: object, text: str) -> None:
        self.stdout.write(json.dumps(value, indent=2) if self.as_json else text)


def _find(text: str) -> list[RequestKey]:
    # A key is pasted as the header showed it, which may be in quotes.
    text = text.strip()
    keys = list(upkeep.find_keys(text)) or list(upkeep.find_keys(text.strip('"')))
    if not keys:
        raise CommandError(
            f"No key {text!r} is stored: its request never took effect, or it has been purged."
        )
    return keys


def _finish(key_id: UUID) -> bool:
    try:
        return upkeep.finish_due_key(key_id)
    finally:
        connections.close_all()


def _as_lines(key: dict[str, Any]) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) and name != 'body' else json.dumps(value)}"
        for name, value in key.items()
        if value not in (None, "")
    )
