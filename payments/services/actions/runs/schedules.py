"""Daily, weekly and monthly runs. A period's run is named after it, so it happens only once."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import count, takewhile

from django.db import transaction
from django.db.models.functions import Now

from payments.days import business_zone, day_of
from payments.models import Merchant, PayoutRun, PayoutSchedule
from payments.services.actions.runs.making import run_id, start_run
from payments.services.base import clock
from payments.services.base.references import RESERVED_PREFIX

Frequency = PayoutSchedule.Frequency

SCHEDULE_PREFIX = f"{RESERVED_PREFIX}schedule:"
_PERIODS = {Frequency.DAILY: "%Y-%m-%d", Frequency.WEEKLY: "%G-W%V", Frequency.MONTHLY: "%Y-%m"}
_LONGEST_PERIOD = timedelta(days=31)
# How many periods in a row a restored database is searched for.
_FORGOTTEN_PERIODS = 62


@transaction.atomic(savepoint=False)
def set_schedule(
    merchant: Merchant,
    currency: str,
    *,
    frequency: str,
    day: int,
    hour: int,
    source: str,
    minimum: int = 0,
    description: str = "",
) -> PayoutSchedule:
    """Add, change or restart the merchant's one schedule in this currency."""
    key = {"merchant": merchant, "currency": currency}
    schedule = PayoutSchedule.objects.select_for_update().filter(**key).first()
    schedule = schedule or PayoutSchedule(**key)
    is_retimed = (schedule.frequency, schedule.day, schedule.hour) != (frequency, day, hour)
    schedule.frequency, schedule.day, schedule.hour = frequency, day, hour
    schedule.minimum, schedule.description, schedule.asked_by = minimum, description, source
    # A new minimum must not lose a run that is overdue.
    if is_retimed or schedule.due_at is None:
        schedule.due_at = _next_time(schedule, clock.now())
    schedule.save()
    return schedule


def stop_schedule(schedule: PayoutSchedule) -> None:
    PayoutSchedule.objects.filter(id=schedule.id).update(due_at=None)


@transaction.atomic
def start_scheduled_run(schedule_id: int) -> None:
    """Start the latest period's run. It pays whole balances, so it stands in for any missed."""
    due = PayoutSchedule.objects.select_for_update().filter(id=schedule_id, due_at__lte=Now())
    if (schedule := due.first()) is None or (since := schedule.due_at) is None:
        return
    now = clock.now()
    times = _times(schedule, day_of(since) - _LONGEST_PERIOD)
    *earlier, latest = takewhile(lambda moment: moment <= now, times)
    missed = [_reference(schedule, moment) for moment in earlier if moment >= since]
    if not _has_run(schedule, latest):
        start_run(
            schedule.merchant,
            reference=_reference(schedule, latest),
            currency=schedule.currency,
            minimum=schedule.minimum,
            description=schedule.description,
            source=schedule.asked_by,
            missed=missed[-_FORGOTTEN_PERIODS:],
        )
    schedule.due_at = _next_time(schedule, now)
    schedule.save(update_fields=["due_at"])


def _next_time(schedule: PayoutSchedule, now: datetime) -> datetime:
    coming = (moment for moment in _times(schedule, day_of(now)) if moment > now)
    return next(moment for moment in coming if not _has_run(schedule, moment))


def _times(schedule: PayoutSchedule, first: date) -> Iterator[datetime]:
    """In UTC, since an hour on the clock may be skipped or repeated."""
    for day in (first + timedelta(days=number) for number in count()):
        if _is_run_day(schedule, day):
            yield datetime.combine(day, time(schedule.hour), business_zone()).astimezone(UTC)


def _is_run_day(schedule: PayoutSchedule, day: date) -> bool:
    if schedule.frequency == Frequency.MONTHLY:
        return day.day == min(schedule.day, monthrange(day.year, day.month)[1])
    return schedule.frequency == Frequency.DAILY or day.isoweekday() == schedule.day


def _reference(schedule: PayoutSchedule, moment: datetime) -> str:
    period = day_of(moment).strftime(_PERIODS[Frequency(schedule.frequency)])
    return f"{SCHEDULE_PREFIX}{schedule.currency}:{period}"


def _has_run(schedule: PayoutSchedule, moment: datetime) -> bool:
    runs = PayoutRun.objects.filter(id=run_id(schedule.merchant, _reference(schedule, moment)))
    return runs.exists()
