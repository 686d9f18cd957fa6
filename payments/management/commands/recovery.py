from typing import Any

from django.core.management.base import BaseCommand

from payments.management.recovery_report import describe_recovery
from payments.services.sync import watch_for_restore


class Command(BaseCommand):
    help = "After a restore, show what was found, and what will leave when the recovery ends."

    def handle(self, *args: Any, **options: Any) -> None:
        recovery = watch_for_restore()
        for line in describe_recovery(recovery) if recovery else ["No recovery is under way."]:
            self.stdout.write(line)
