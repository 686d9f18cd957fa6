"""Django's command, with its lines in the audit."""

from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.contrib.auth.models import User

from backoffice.access.accounts import note_account
from payments.services.actions.api_keys import COMMAND_LINE


class Command(createsuperuser.Command):
    help = "Create an administrator of the back-office."

    def handle(self, *args: Any, **options: Any) -> None:
        super().handle(*args, **options)
        # Django does not say whom it has just created.
        user = User.objects.filter(is_superuser=True).latest("pk")
        for change in ("add_account", "grant_administrator"):
            note_account(change, user, by=COMMAND_LINE)
