from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from payments.models import SCOPES, Merchant
from payments.services.actions.api_keys import (
    COMMAND_LINE,
    DEFAULT_SCOPES,
    create_api_key,
    history_subject,
)
from payments.services.base.errors import Invalid
from payments.services.base.history import note


class Command(BaseCommand):
    help = "Create an API key, and its merchant if that is new. The key is the last line."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--merchant", required=True, metavar="NAME")
        parser.add_argument(
            "--scopes",
            default=",".join(DEFAULT_SCOPES),
            help=f"any of {', '.join(SCOPES)}, with commas (default: %(default)s)",
        )

    @transaction.atomic
    def handle(self, *args: Any, merchant: str, scopes: str, **options: Any) -> None:
        name = merchant.strip()
        if not (0 < len(name) <= 100 and name.isprintable()):
            raise CommandError("--merchant takes a name of 1 to 100 printable characters.")
        owner, created = Merchant.objects.get_or_create(name__iexact=name, defaults={"name": name})
        if created:
            subject_id = history_subject(owner)
            note("staff.create_merchant", subject_id=subject_id, order_id=None, source=COMMAND_LINE)
        try:
            key, secret = create_api_key(owner, scopes.lower().replace(",", " ").split())
        except Invalid as error:
            raise CommandError(f"--{error}") from error
        whose = f"the new merchant {owner}" if created else str(owner)
        self.stdout.write(f"A key for {whose} ({', '.join(key.scopes)}). It is shown only now:")
        self.stdout.write(secret)
