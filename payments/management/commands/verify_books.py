from typing import Any

from django.core.management.base import BaseCommand, CommandError

from payments.services.ledger import differences


class Command(BaseCommand):
    help = "Check the ledger against orders, refunds, payouts and sellers' balances."

    def handle(self, *args: Any, **options: Any) -> None:
        count = 0
        for difference in differences():
            self.stdout.write(str(difference))
            count += 1
        if count:
            raise CommandError(f"Differences in the books: {count}. Amounts are in minor units.")
        self.stdout.write("The books balance, and agree with every record.")
