"""Celery's entrance for the back-office."""

from celery import shared_task
from django.core.management import call_command

from backoffice.access.guesses import purge_guesses


@shared_task(name="backoffice.purge")
def purge_sessions() -> None:
    call_command("clearsessions")
    purge_guesses()
