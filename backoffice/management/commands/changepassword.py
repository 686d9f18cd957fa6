"""Stands in for Django's, which saves the whole account as it was before the prompt."""

import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from backoffice.access.accounts import set_password
from backoffice.management.accounts import account_named
from payments.services.actions.api_keys import COMMAND_LINE

TRIES = 3


class Command(changepassword.Command):
    help = "Give a member of staff a new password, and lift any lock-out."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--reason", default="", help="kept in the history")

    def handle(self, *args: Any, username: str | None, reason: str, **options: Any) -> str:
        user = account_named(username or getpass.getuser())
        for _ in range(TRIES):
            password = getpass.getpass("Password: ")
            if not password:
                break
            try:
                if password != getpass.getpass("Password (again): "):
                    raise ValidationError("The two passwords differ.")
                validate_password(password, user)
            except ValidationError as error:
                self.stderr.write("\n".join(error.messages))
            else:
                set_password(user, password, by=COMMAND_LINE, reason=reason)
                return f"Password changed successfully for user '{user}'"
        raise CommandError(f"The password of {user} is unchanged.")
