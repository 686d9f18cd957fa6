"""Migrates and seeds a sandbox's database. Only the launcher runs it, so it has no help."""

import os
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction


class Command(BaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--again", action="store_true", help="seed even a seeded database")

    def handle(self, *args: Any, again: bool, **options: Any) -> None:
        if not settings.PAYONCE_SANDBOX or "PAYONCE_ADMIN_PASSWORD" not in os.environ:
            raise CommandError("Only `payonce up` runs this, on its own database.")
        call_command("migrate", verbosity=0)
        if again or not User.objects.exists():
            self._seed()

    @transaction.atomic
    def _seed(self) -> None:
        admin, _ = User.objects.get_or_create(
            username=os.environ["PAYONCE_ADMIN_USERNAME"],
            defaults={"is_staff": True, "is_superuser": True},
        )
        admin.set_password(os.environ["PAYONCE_ADMIN_PASSWORD"])
        admin.save()
        call_command("create_api_key", "--merchant=Demo shop", "--scopes=payments,refunds,payouts")
