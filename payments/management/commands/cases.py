import json
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from payments.management.printing import printable
from payments.models import Case


class Command(BaseCommand):
    help = "List the open cases, oldest first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print a JSON list")

    def handle(self, *args: Any, **options: Any) -> None:
        cases = Case.objects.filter(closed_at=None).order_by("created_at", "id")
        if options["json"]:
            self.stdout.write(json.dumps([_fields(case) for case in cases], indent=2))
        else:
            self.stdout.write("\n".join(map(_lines, cases)) or "No case is open.")


def _fields(case: Case) -> dict[str, object]:
    return {
        "id": case.id,
        "kind": case.kind,
        "subject": case.subject_id,
        "order": case.order_id,
        "detail": case.detail,
        "created_at": case.created_at.isoformat(),
    }


def _lines(case: Case) -> str:
    order = f"  {case.order_id}" if case.order_id else ""
    return (
        f"{case.id}  {case.created_at:%Y-%m-%d %H:%M} UTC  {case.kind}  {case.subject_id}{order}\n"
        f"    {printable(case.detail)}"
    )
