"""Named as in the first release, where django-axes counted wrong passwords."""

from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.db import transaction

from backoffice.access.accounts import note_account
from backoffice.access.guesses import lift_lock_out
from backoffice.management.accounts import account_named
from payments.services.actions.api_keys import COMMAND_LINE


class Command(BaseCommand):
    help = "Lift the lock-out that follows wrong passwords or codes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username", nargs="+")
        parser.add_argument("--reason", default="", help="kept in the history")

    @transaction.atomic
    def handle(self, *args: Any, username: list[str], reason: str, **options: Any) -> None:
        for user in [account_named(name) for name in username]:
            lift_lock_out(user)
            note_account("unlock", user, by=COMMAND_LINE, reason=reason)
            self.stdout.write(f"The failed sign-ins of {user} are forgotten.")
