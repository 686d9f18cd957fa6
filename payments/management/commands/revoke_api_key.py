from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from payments.models import ApiKey
from payments.services.actions.api_keys import revoke_api_key


class Command(BaseCommand):
    help = "Revoke an API key at once. Its merchant's other keys, and its replays, are kept."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--merchant", required=True, metavar="NAME")
        parser.add_argument("ending", help="the key's last four characters")

    def handle(self, *args: Any, merchant: str, ending: str, **options: Any) -> None:
        keys = ApiKey.objects.filter(merchant__name__iexact=merchant.strip(), revoked_at=None)
        matches = list(keys.filter(last_four=ending.strip()[-4:]))
        if len(matches) != 1:
            active = ", ".join(str(key) for key in keys) or "none"
            raise CommandError(f"That does not name one key. This merchant's keys: {active}.")
        revoke_api_key(matches[0])
        self.stdout.write(f"Revoked {matches[0]}.")
