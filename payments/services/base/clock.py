"""Time. Every stored deadline uses the database's clock, which all machines share."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection

_LONGEST_WAIT = timedelta(hours=1)


def now() -> datetime:
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement_timestamp()")
        moment: datetime = cursor.fetchone()[0]
    return moment


def leases(count: float) -> timedelta:
    return timedelta(seconds=settings.PAYONCE_LEASE_SECONDS * count)


def back_off(tries: int) -> timedelta:
    """One sweep at first, then half as long again each time, up to an hour."""
    seconds = settings.PAYONCE_SWEEP_SECONDS * 1.5 ** min(tries, 40)
    return min(timedelta(seconds=seconds), _LONGEST_WAIT)
