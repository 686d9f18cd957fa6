"""The business's days, which run from midnight to midnight in PAYONCE_TIME_ZONE."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from django.conf import settings


def business_zone() -> ZoneInfo:
    return ZoneInfo(settings.PAYONCE_TIME_ZONE)


def day_of(moment: datetime) -> date:
    return moment.astimezone(business_zone()).date()


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, business_zone())


def end_of(day: date) -> datetime:
    """Its last microsecond. Where clocks go back at midnight, that is the later of two."""
    return datetime.combine(day, time.max.replace(fold=1), business_zone())
