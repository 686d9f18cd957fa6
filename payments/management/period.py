"""Months, and the `--from` and `--to` options: whole days, both included."""

import re
from argparse import ArgumentTypeError
from datetime import UTC, date, datetime, time, timedelta

from django.core.management.base import CommandError, CommandParser

from payments.services.base import clock

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})")
_YEAR_LAST = re.compile(r"\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}")
_MONTH = re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})")
_MONTH_FIRST = re.compile(r"(?P<month>\d{1,2})[-/.](?P<year>\d{4})")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def add_period(parser: CommandParser, default_start: str, zone: str = "in UTC") -> None:
    for option, name, default in (("--from", "first", default_start), ("--to", "last", "today")):
        parser.add_argument(
            option,
            dest=f"{name}_day",
            type=read_day,
            metavar="YYYY-MM-DD",
            help=f"the {name} day, {zone} (default: {default})",
        )


def read_day(text: str) -> date:
    text = text.strip()
    if _YEAR_LAST.fullmatch(text):
        raise ArgumentTypeError(
            f"{text} could have the day or the month first. Put the year first: YYYY-MM-DD."
        )
    if not (match := _YEAR_FIRST.fullmatch(text)):
        raise ArgumentTypeError(f"{text!r} is not a whole day. Write it as YYYY-MM-DD.")
    try:
        day = date(*map(int, match.groups()))
    except ValueError as error:
        raise ArgumentTypeError(f"{text} is not in the calendar: {error}.") from None
    if day < EPOCH.date():
        raise ArgumentTypeError(f"{text} is before {EPOCH.year}.")
    return day


def read_month(text: str) -> date:
    """Its first day."""
    text = text.strip()
    if not (match := _MONTH.fullmatch(text) or _MONTH_FIRST.fullmatch(text)):
        raise ArgumentTypeError(f"{text!r} is not a month. Write it as YYYY-MM.")
    year, month = int(match["year"]), int(match["month"])
    if not (1 <= month <= 12 and EPOCH.year <= year < date.max.year):
        raise ArgumentTypeError(f"{text} is not a month of the calendar since {EPOCH.year}.")
    return date(year, month, 1)


def require_order(first_day: date | None, last_day: date | None) -> None:
    if first_day and last_day and first_day > last_day:
        raise CommandError(f"--from {first_day} is after --to {last_day}.")


def period(
    first_day: date | None, last_day: date | None, default_length: timedelta | None = None
) -> tuple[datetime, datetime]:
    """The period as [start, end). It ends now at the latest."""
    end = clock.now().astimezone(UTC)
    require_order(first_day, last_day)
    if first_day and first_day > end.date():
        raise CommandError(f"--from {first_day} is in the future: in UTC, today is {end.date()}.")
    if last_day and last_day < end.date():
        end = datetime.combine(last_day + timedelta(days=1), time.min, UTC)
    if first_day:
        return datetime.combine(first_day, time.min, UTC), end
    return (end - default_length if default_length else EPOCH), end
