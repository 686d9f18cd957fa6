from datetime import UTC, date
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from payments.management.period import read_month
from payments.management.printing import printable
from payments.management.reconciling import Report
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.actions.closing.checking import check_month, covered_from
from payments.services.actions.closing.checklist import (
    Point,
    Standing,
    blocks,
    checklist,
    preconditions,
)
from payments.services.actions.closing.close import close_month
from payments.services.base.errors import Invalid, Refusal
from payments.services.ledger import Month, month_of

_PROGRESS_SECONDS = 2
_MARKS = {
    Standing.DONE: "ok",
    Standing.NOTED: "note",
    Standing.TO_SIGN: "sign",
    Standing.BLOCKS: "STOP",
}


class Command(BaseCommand):
    help = "Reconcile a month, compare the balances, and close it for good."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("first_day", type=read_month, metavar="YYYY-MM")
        parser.add_argument(
            "--sign",
            metavar="REASON",
            help="close without a list or a balance that cannot be read, and say why",
        )
        parser.add_argument(
            "--check", action="store_true", help="go through the checklist, and do not close"
        )

    def handle(
        self, *args: Any, first_day: date, sign: str | None, check: bool, **options: Any
    ) -> None:
        if sign is not None and not 0 < len(sign.strip()) <= 500:
            raise CommandError("Give --sign a reason of up to 500 characters.")
        self._report = Report(self.stdout, _PROGRESS_SECONDS)
        month = month_of(first_day)
        if month.closing:
            when = month.closing.created_at.astimezone(UTC)
            self._report.say(f"{month} is already closed, since {when:%Y-%m-%d %H:%M} UTC.")
            return
        points = self._go_through(month)
        stops = (Standing.BLOCKS,) if sign else (Standing.BLOCKS, Standing.TO_SIGN)
        if reasons := [point for point in points if point.standing in stops]:
            advice = [] if blocks(reasons) else ['To close without them, add --sign "REASON".']
            lines = [f"{month} cannot be closed.", *(each.words for each in reasons), *advice]
            raise CommandError("\n  ".join(map(printable, lines)))
        if check:
            self._report.say(f"{month} can be closed.")
            return
        try:
            close_month(first_day, by=COMMAND_LINE, reason=sign or "", signed=bool(sign))
        except (Refusal, Invalid) as error:
            raise CommandError(printable(str(error))) from None
        self._report.say(f"{month} is closed.")

    def _go_through(self, month: Month) -> list[Point]:
        report = self._report
        if not blocks(points := preconditions(month)):
            start, end = (
                at.astimezone(month.zone) for at in (covered_from(month).start, month.end)
            )
            period = f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} ({month.zone})"
            report.say(f"Reconciling from {period}, then comparing the balances.")
            check_month(
                month.first_day, even_if_not_due=True, progress=report.progress, done=report.verdict
            )
            points = checklist(month_of(month.first_day))
        for standing, words in points:
            report.say(f"{_MARKS[standing]:<5}{printable(words)}")
        return points
