"""What customers paid on each of the last days.

No payment keeps a running total, which all would have to lock. Instead a busy day is added up once
it is over, and stored. After that only a capture can change it, and a capture shows as one
authorisation fewer on that day.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import reduce
from itertools import pairwise
from operator import or_

from django.db.models import Count, F, Func, IntegerField, Q, Sum, Value

from config.models import DailyTakings
from payments.days import day_of, start_of
from payments.models import Payment
from payments.services.base import clock
from payments.states import PaymentStatus

DAYS_SHOWN = 30
# A quieter day is added up afresh each time, in a millisecond.
BUSY_DAY_PAYMENTS = 1000
# A payment is dated when its row is written, and is seen only once that has committed.
_LONGEST_TRANSACTION = timedelta(hours=1)


@dataclass
class Takings:
    count: int = 0
    # By currency.
    amounts: dict[str, int] = field(default_factory=dict)

    def add(self, currency: str, count: int, amount: int) -> None:
        self.count += count
        self.amounts[currency] = self.amounts.get(currency, 0) + amount


def past_takings(now: datetime) -> dict[date, Takings]:
    """The days that are shown before today, oldest first."""
    days = [day_of(now) - timedelta(days=back) for back in reversed(range(DAYS_SHOWN))]
    # In UTC: Python finds no time equal to one that a change of clocks makes ambiguous.
    midnights = [start_of(day).astimezone(UTC) for day in days]
    known = _stored(midnights)
    if missing := [number for number in range(len(days) - 1) if number not in known]:
        known |= _add_up(midnights, missing, now)
    return {days[number]: known[number] for number in sorted(known)}


def store_takings() -> None:
    """So that whoever opens the home page after a long absence does not wait for 30 days' sums."""
    now = clock.now()
    past_takings(now)
    DailyTakings.objects.filter(ends_at__lt=now - timedelta(days=DAYS_SHOWN + 1)).delete()


def _day_number(midnights: Sequence[datetime]) -> Func:
    """A payment's day, from 0. PostgreSQL need not know the zone, or agree on its rules."""
    ends = Value(list(midnights[1:]))
    return Func(F("created_at"), ends, function="width_bucket", output_field=IntegerField())


def _stored(midnights: Sequence[datetime]) -> dict[int, Takings]:
    """Those that are still true, by the day's number."""
    rows = {row.starts_at: row for row in DailyTakings.objects.filter(starts_at__in=midnights)}
    if not rows:
        return {}
    held = Payment.objects.filter(status=PaymentStatus.AUTHORIZED, created_at__gte=midnights[0])
    authorized = dict(held.values_list(_day_number(midnights)).annotate(n=Count("*")))
    return {
        number: Takings(row.count, row.amounts)
        for number, (start, end) in enumerate(pairwise(midnights))
        if (row := rows.get(start))
        and (row.ends_at, row.authorized) == (end, authorized.get(number, 0))
    }


def _add_up(midnights: Sequence[datetime], numbers: list[int], now: datetime) -> dict[int, Takings]:
    periods = (Q(created_at__gte=midnights[n], created_at__lt=midnights[n + 1]) for n in numbers)
    payments = Payment.objects.filter(reduce(or_, periods))
    # One statement, so that no capture falls between the sums and the count of authorisations.
    groups = payments.values_list(_day_number(midnights), "status", "currency")
    takings, authorized = {n: Takings() for n in numbers}, dict.fromkeys(numbers, 0)
    for number, status, currency, count, amount in groups.annotate(n=Count("*"), sum=Sum("amount")):
        if status == PaymentStatus.SUCCEEDED:
            takings[number].add(currency, count, amount)
        elif status == PaymentStatus.AUTHORIZED:
            authorized[number] += count
    DailyTakings.objects.bulk_create(
        [
            DailyTakings(
                starts_at=midnights[n],
                ends_at=midnights[n + 1],
                count=day.count,
                amounts=day.amounts,
                authorized=authorized[n],
            )
            for n, day in takings.items()
            if day.count >= BUSY_DAY_PAYMENTS and midnights[n + 1] <= now - _LONGEST_TRANSACTION
        ],
        update_conflicts=True,
        unique_fields=["starts_at"],
        update_fields=["ends_at", "count", "amounts", "authorized"],
    )
    return takings
