from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.db import transaction

from backoffice.access.accounts import note_account
from backoffice.access.second_factor import reset_sign_in
from backoffice.management.accounts import account_named
from payments.services.actions.api_keys import COMMAND_LINE


class Command(BaseCommand):
    help = "Let a member of staff back in: forget their second factor, and lift any lock-out."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--reason", default="", help="kept in the history")

    @transaction.atomic
    def handle(self, *args: Any, username: str, reason: str, **options: Any) -> None:
        user = account_named(username)
        reset_sign_in(user)
        note_account("reset_sign_in", user, by=COMMAND_LINE, reason=reason)
        self.stdout.write(f"{user} sets up a new second factor at their next sign-in.")
