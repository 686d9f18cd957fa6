import logging
from typing import Any

from celery import signals
from django.core.management.base import BaseCommand

from config.celery import app
from payments.checks import claim_database

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Wake the sweeps and the nightly jobs on time. A second one does no harm."

    def handle(self, *args: Any, **options: Any) -> None:
        claim_database()
        signals.beat_init.connect(self._announce)
        # In memory: the default scheduler's file is locked by one beat and damaged by a kill.
        app.Beat(scheduler="celery.beat:Scheduler", quiet=True).run()

    def _announce(self, **_: Any) -> None:
        logger.info("Beat is ready.")
