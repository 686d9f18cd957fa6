from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from backoffice.access.accounts import note_account
from backoffice.access.browsers import sign_in_link
from backoffice.management.accounts import account_named
from payments.services.actions.api_keys import COMMAND_LINE


class Command(BaseCommand):
    help = "Print a link that lets a member of staff sign in despite a lock-out, for one hour."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--reason", default="", help="kept in the history")

    def handle(self, *args: Any, username: str, reason: str, **options: Any) -> None:
        user = account_named(username)
        note_account("sign_in_link", user, by=COMMAND_LINE, reason=reason)
        self.stdout.write(sign_in_link(user))
