import time
from datetime import date
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from payments.management.period import add_period, period
from payments.providers.registry import account_names
from payments.services.sync import RECENT, Comparison, reconcile_period

_PROGRESS_SECONDS = 2


class Command(BaseCommand):
    help = "Compare with the providers: settle what was missed, and open a case for the rest."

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
        self._say(f"Reconciling from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC.")
        self._next_progress = time.monotonic() + _PROGRESS_SECONDS
        results = []
        for comparison in reconcile_period(start, end, providers or (), self._show_progress):
            self._show(comparison)
            results.append(comparison)
        if not results:
            raise CommandError("Nothing was checked: no provider's key is set.")
        differences = sum(len(result.differences) for result in results)
        unchecked = sum(bool(result.not_checked) for result in results)
        if differences or unchecked:
            raise CommandError(
                f"Differences: {differences} (see `payonce cases`). Lists not checked: {unchecked}."
            )
        self._say("Every list was checked, and no difference remains.")

    def _show_progress(self, comparison: Comparison) -> None:
        if time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + _PROGRESS_SECONDS
            self._say(f"{comparison.provider} {comparison.kind}: {comparison.listed} so far...")

    def _show(self, comparison: Comparison) -> None:
        verdict = "agrees"
        if comparison.not_checked:
            verdict = f"not checked: {comparison.not_checked}"
        elif comparison.differences:
            verdict = "differs"
        counts = f"{comparison.listed} listed, {comparison.applied} settled"
        self._say(f"{comparison.provider} {comparison.kind}: {counts}, {verdict}")
        for difference in comparison.differences:
            self._say(f"  {difference}")

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()
