from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from payments.services.actions.pause import resume


class Command(BaseCommand):
    help = "Release the refunds and payouts that `pause` has held."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--reason", default="", help="kept in the history")

    def handle(self, *args: Any, reason: str, **options: Any) -> None:
        waiting = resume("command line", reason)
        self.stdout.write(f"Refunds and payouts are running. Waiting to be sent: {waiting}.")
