from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from backoffice.importing import preview
from backoffice.importing.faults import BadFile
from backoffice.importing.plan import Outdated, carry_out, plan_import
from backoffice.importing.sheet import MAX_BYTES
from payments.models import Merchant
from payments.services.actions.api_keys import COMMAND_LINE


class Command(BaseCommand):
    help = "Preview, and then import, a CSV of sellers and their opening balances."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--merchant", required=True, help="its name")
        parser.add_argument("--confirm", metavar="CODE", help="the code that the preview gave")

    def handle(self, *args: Any, file: Path, merchant: str, confirm: str, **options: Any) -> None:
        if not (owner := Merchant.objects.filter(name=merchant).first()):
            raise CommandError(f"No merchant is named {merchant!r}.")
        try:
            with file.open("rb") as opened:
                data = opened.read(MAX_BYTES + 1)
            if confirm:
                self.stdout.write(carry_out(owner, data, confirm, COMMAND_LINE))
                return
            plan = plan_import(owner, data)
        except (OSError, BadFile) as error:
            raise CommandError(f"Nothing was imported.\n{error}") from None
        except Outdated:
            raise CommandError("Nothing was imported: it differs from that preview.") from None
        for table in preview.tables(plan):
            if table.rows:
                rows = [[table.title], table.headers, *table.rows]
                self.stdout.write("\n".join(" | ".join(map(str, row)) for row in rows) + "\n\n")
        self.stdout.write("\n".join(preview.summary(plan)))
        if plan.changes:
            self.stdout.write(f"To import this, add: --confirm {plan.digest}")
