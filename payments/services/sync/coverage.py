"""Which periods of each list have been compared. Only warnings read this."""

from datetime import UTC, datetime, time

from django.db import transaction

from payments import days
from payments.models import Coverage
from payments.services.base import clock
from payments.services.base.locks import lock_name


def note_covered(provider: str, kind: str, start: datetime, end: datetime) -> None:
    """Only days that are over count, so a second run has nothing to add."""
    now = clock.now()
    midnights = (
        days.start_of(days.day_of(now)),
        datetime.combine(now.astimezone(UTC), time.min, UTC),
    )
    end = min(end, max(midnights))
    if start >= end or is_covered(provider, kind, start, end):
        return
    with transaction.atomic():
        lock_name(f"coverage:{provider}:{kind}")
        touching = Coverage.objects.filter(
            provider=provider, kind=kind, starts_at__lte=end, ends_at__gte=start
        )
        for period in touching:
            start, end = min(start, period.starts_at), max(end, period.ends_at)
        touching.delete()
        Coverage.objects.create(provider=provider, kind=kind, starts_at=start, ends_at=end)


def is_covered(provider: str, kind: str, start: datetime, end: datetime) -> bool:
    periods = Coverage.objects.filter(provider=provider, kind=kind)
    return periods.filter(starts_at__lte=start, ends_at__gte=end).exists()
