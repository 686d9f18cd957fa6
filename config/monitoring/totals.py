"""Every process's counts, added up in PostgreSQL."""

import threading
from datetime import timedelta

from django.db import connection
from django.db.models.functions import Now

from config.models import HourlyTotal, Total
from config.monitoring.background import repeat
from payments import counters
from payments.counters import Series

SAVE_EVERY_SECONDS = 1
HOURS_KEPT = timedelta(days=35)
SEPARATOR = " "

# One statement, so a frozen process holds no lock; in one order, so two cannot deadlock.
ADD = """
WITH counts AS (SELECT * FROM unnest(%s::text[], %s::float8[]) AS counts (series, value)),
totals AS (
    INSERT INTO config_total AS total (series, value) SELECT * FROM counts ORDER BY series
    ON CONFLICT (series) DO UPDATE
    SET value = total.value + excluded.value, counted_at = excluded.counted_at
)
INSERT INTO config_hourlytotal AS total (hour, series, value)
SELECT date_trunc('hour', now(), 'UTC'), * FROM counts ORDER BY series
ON CONFLICT (hour, series) DO UPDATE SET value = total.value + excluded.value
"""

_started = threading.Lock()


def keep_saving(**_: object) -> None:
    """Call it in the process that counts: a thread does not survive a fork. Repeats are free."""
    if _started.acquire(blocking=False):
        repeat(save_counts, SAVE_EVERY_SECONDS, also_at_exit=True)


def save_counts() -> None:
    counts = counters.take_unsaved()
    if not counts:
        return
    try:
        with connection.cursor() as cursor:
            cursor.execute(ADD, [list(map(SEPARATOR.join, counts)), list(counts.values())])
    except Exception:
        counters.put_back(counts)
        raise


def read_totals() -> dict[Series, float]:
    return {tuple(total.series.split(SEPARATOR)): total.value for total in Total.objects.all()}


def purge_old_hours() -> None:
    HourlyTotal.objects.filter(hour__lt=Now() - HOURS_KEPT).delete()
