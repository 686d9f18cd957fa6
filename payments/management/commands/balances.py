import json
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from payments.management.printing import printable
from payments.money import major_units
from payments.services.sync import BalanceComparison, compare_balances

_AMOUNTS = ("ledger", "provider", "in_transit", "unexplained")


class Command(BaseCommand):
    help = "Compare each provider's balance with the ledger."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print a JSON list, in minor units")

    def handle(self, *args: Any, **options: Any) -> None:
        rows = compare_balances()
        if options["json"]:
            self.stdout.write(json.dumps([_fields(row) for row in rows], indent=2))
        else:
            self.stdout.write(_table(rows) if rows else "No provider is set up.")
        if unknown := sorted({row.account for row in rows if row.unexplained is None}):
            raise CommandError(f"These accounts were not checked: {', '.join(unknown)}.")


def _fields(row: BalanceComparison) -> dict[str, object]:
    return {
        "account": row.account,
        "currency": row.currency or None,
        **{name: getattr(row, name) for name in _AMOUNTS},
        "needs_opening_balance": row.needs_opening,
        "not_checked": row.not_checked or None,
        "read_at": row.read_at.isoformat(),
    }


def _table(rows: list[BalanceComparison]) -> str:
    cells = [["account", "currency", *(name.replace("_", " ") for name in _AMOUNTS)]]
    for row in rows:
        amounts = [getattr(row, name) for name in _AMOUNTS]
        figures = ["?" if n is None else f"{major_units(n, row.currency):f}" for n in amounts]
        cells.append([row.account, row.currency, *figures])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(map(str.ljust, each[:2], widths))
        + "  "
        + "  ".join(map(str.rjust, each[2:], widths[2:]))
        for each in cells
    ]
    notes = [f"{row.account} {row.currency}: {row.not_checked}" for row in rows if row.not_checked]
    return "\n".join([*lines, *([""] if notes else []), *map(printable, notes)])
