"""The months of the books. A closed one keeps its bounds, and the next starts where it ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import Min

from payments.days import business_zone
from payments.models import ClosedMonth, Posting
from payments.models.ledger import DATED
from payments.services.base import clock

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Month:
    first_day: date
    start: datetime
    end: datetime
    zone: ZoneInfo
    # Its own row or, for a month that the first closing took with it, that closing's.
    closing: ClosedMonth | None

    def __str__(self) -> str:
        return f"{self.first_day:%Y-%m}"

    @property
    def last_day(self) -> date:
        return month_after(self.first_day) - _DAY

    def day_of(self, moment: datetime) -> date:
        """After a change of zone, the hours that a month gains count as its first day."""
        return min(max(moment.astimezone(self.zone).date(), self.first_day), self.last_day)

    def start_of(self, day: date) -> datetime:
        if day <= self.first_day:
            return self.start
        return min(max(_midnight(day, self.zone), self.start), self.end)


class Part(NamedTuple):
    """What a period has of one month, as [start, end)."""

    month: Month
    start: datetime
    end: datetime


def month_of(day: date) -> Month:
    first_day = day.replace(day=1)
    since = ClosedMonth.objects.filter(first_day__gte=(first_day - _DAY).replace(day=1))
    rows = list(since.order_by("first_day")[:2])
    previous = rows.pop(0) if rows and rows[0].first_day < first_day else None
    closing = rows[0] if rows else None
    zone = ZoneInfo(closing.zone) if closing else business_zone()
    if closing and closing.first_day == first_day:
        return Month(first_day, closing.starts_at, closing.ends_at, zone, closing)
    start = previous.ends_at if previous else _midnight(first_day, zone)
    return Month(first_day, start, _midnight(month_after(first_day), zone), zone, closing)


def month_at(moment: datetime) -> Month:
    month = month_of(moment.astimezone(UTC).date())
    if moment < month.start:
        return month_of(month.first_day - _DAY)
    return month if moment < month.end else month_of(month_after(month.first_day))


def month_after(day: date) -> date:
    """Its first day."""
    return (day.replace(day=1) + 31 * _DAY).replace(day=1)


def books_begin() -> datetime | None:
    first: datetime | None = Posting.objects.aggregate(first=Min(DATED))["first"]
    return first


def parts_of(first_day: date | None, last_day: date | None) -> list[Part]:
    """Whole days of the business, both included, without the months that can have no posting."""
    now = clock.now()
    first_day = max(first_day or date.min, month_at(books_begin() or now).first_day)
    present = month_at(now)
    last_day = min(last_day or present.day_of(now), present.last_day)
    return [
        Part(month, month.start_of(first_day), month.start_of(last_day + _DAY))
        for month in months_between(first_day, last_day)
    ]


def months_between(first_day: date, last_day: date) -> Iterator[Month]:
    while first_day <= last_day:
        yield month_of(first_day)
        first_day = month_after(first_day)


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time.min, zone).astimezone(UTC)
