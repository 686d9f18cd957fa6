"""Forgetting finished deliveries. Parked and unfinished ones are never taken."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from webhooks.models import InboundDelivery, OutboundDelivery

# Past the 30 days during which Stripe can resend an event.
RETENTION = timedelta(days=45)


def purge_deliveries(batch_size: int = 1000) -> int:
    finished: list[QuerySet[Any]] = [
        InboundDelivery.objects.filter(status=InboundDelivery.Status.PROCESSED),
        OutboundDelivery.objects.all(),
    ]
    total = 0
    for rows in finished:
        while count := _purge_batch(rows, batch_size):
            total += count
    return total


@transaction.atomic
def _purge_batch(rows: QuerySet[Any], size: int) -> int:
    old = rows.filter(finished_at__lt=Now() - RETENTION).order_by("finished_at")
    # Locked, so that a row which a duplicate is re-arming at this moment is left alone.
    ids = list(old.select_for_update(skip_locked=True).values_list("id", flat=True)[:size])
    return rows.filter(id__in=ids).delete()[0]
