from datetime import date
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from payments.management.period import add_period, period
from payments.management.reconciling import Report
from payments.providers.registry import account_names
from payments.services.sync import RECENT, reconcile_period

_PROGRESS_SECONDS = 2


class Command(BaseCommand):
    help = "Compare with the providers: resolve what was missed, and open a case for the rest."

    def add_arguments(self, parser: CommandParser) -> None:
        add_period(parser, f"{RECENT.days} days before the end")
        parser.add_argument(
            "--provider",
            action="append",
            dest="providers",
            type=lambda name: name.strip().lower(),
            choices=account_names(),
            help="only this provider; may be repeated",
        )

    def handle(
        self,
        *args: Any,
        first_day: date | None,
        last_day: date | None,
        providers: list[str] | None,
        **options: Any,
    ) -> None:
        start, end = period(first_day, last_day, RECENT)
        report = Report(self.stdout, _PROGRESS_SECONDS)
        report.say(f"Reconciling from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC.")
        results = []
        for comparison in reconcile_period(start, end, providers or (), report.progress):
            report.verdict(comparison)
            for difference in comparison.differences:
                report.say(f"  {difference}")
            results.append(comparison)
        if not results:
            raise CommandError("Nothing was checked: no provider's key is set.")
        differences = sum(len(result.differences) for result in results)
        unchecked = sum(bool(result.not_checked) for result in results)
        if differences or unchecked:
            raise CommandError(
                f"Differences: {differences} (see `payonce cases`). Lists not checked: {unchecked}."
            )
        report.say("Every list was checked, and no difference remains.")
