"""Celery's entrances for monitoring and the back-office."""

from celery import shared_task
from django.core.management import call_command

from config.monitoring import totals


@shared_task(name="monitoring.ping")
def ping() -> None:
    """Finishing it is the whole point: that is what a worker's heartbeat reports."""


@shared_task(name="monitoring.purge")
def purge() -> None:
    totals.purge_old_hours()


@shared_task(name="backoffice.purge")
def purge_sessions() -> None:
    call_command("clearsessions")
