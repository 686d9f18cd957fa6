from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.actions.pause import pause


class Command(BaseCommand):
    help = "Hold all refunds and payouts. Payments, look-ups and reconciliation go on."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--reason", default="", help="kept in the history")

    def handle(self, *args: Any, reason: str, **options: Any) -> None:
        in_flight = pause(COMMAND_LINE, reason)
        self.stdout.write("Refunds and payouts are paused until `payonce resume`.")
        if in_flight:
            self.stdout.write(f"Already on their way to a provider, and not held: {in_flight}.")
