from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from payments.management.recovery_report import describe_recovery
from payments.models import Recovery
from payments.sentences import in_words
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.actions.outlook import outlook_on_resuming
from payments.services.actions.pause import resume
from payments.services.actions.recovery import check_lists_again, end_recovery
from payments.services.base.errors import Refusal
from payments.services.sync import watch_for_restore


class Command(BaseCommand):
    help = "Release the refunds and payouts that `pause`, or the recovery from a restore, holds."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--reason", default="", help="kept in the history")
        parser.add_argument(
            "--without-lists",
            action="store_true",
            help="end a recovery though a provider's list cannot be read; needs --reason",
        )

    def handle(self, *args: Any, reason: str, without_lists: bool, **options: Any) -> None:
        if without_lists and not reason.strip():
            raise CommandError("--without-lists needs a --reason.")
        recovery = watch_for_restore()
        if recovery and (recovery.is_restore or without_lists):
            self._end(recovery, reason, without_lists)
        # First, or the workers would have sent some of it before it was counted.
        outlook = outlook_on_resuming()
        resume(COMMAND_LINE, reason)
        if recovery := watch_for_restore():
            self.stdout.write(
                "Refunds and payouts will run once the providers' lists have been read at "
                f"{recovery.lists_whole_at:%H:%M:%S} UTC or later, unless they show more "
                "forgotten money."
            )
        else:
            self.stdout.write("Refunds and payouts are running.")
        for line in outlook:
            self.stdout.write(in_words(line))

    def _end(self, recovery: Recovery, reason: str, without_lists: bool) -> None:
        check_lists_again(recovery)
        for line in describe_recovery(recovery):
            self.stdout.write(line)
        try:
            end_recovery(recovery, by=COMMAND_LINE, reason=reason, waive_lists=without_lists)
        except Refusal as refusal:
            advice = "`payonce recovery` shows how things stand."
            if refusal.code == "lists_unchecked":
                advice = "If that cannot be mended, add --without-lists and a --reason."
            raise CommandError(f"{refusal} {advice}") from None
