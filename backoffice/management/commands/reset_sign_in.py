from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from backoffice.access.second_factor import note_account, reset_sign_in


class Command(BaseCommand):
    help = "Let a member of staff back in: forget their second factor, and lift any lock-out."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    @transaction.atomic
    def handle(self, *args: Any, username: str, **options: Any) -> None:
        user = User.objects.filter(username=username.strip()).first()
        if user is None:
            known = ", ".join(User.objects.order_by("username").values_list("username", flat=True))
            raise CommandError(
                f"There is no account named {username}. There are: {known or 'none'}."
            )
        reset_sign_in(user)
        note_account("reset_sign_in", user, by="command line")
        self.stdout.write(f"{user} sets up a new second factor at their next sign-in.")
