"""Celery's entrances for monitoring."""

from celery import shared_task

from config.monitoring import takings, totals


@shared_task(name="monitoring.ping")
def ping() -> None:
    """Finishing it is the whole point: that is what a worker's heartbeat reports."""


@shared_task(name="monitoring.purge")
def purge() -> None:
    totals.purge_old_hours()


@shared_task(name="monitoring.store_takings")
def store_takings() -> None:
    takings.store_takings()
