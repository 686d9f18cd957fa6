from datetime import UTC, datetime, timedelta

import pytest

from payments.models import Merchant, PayoutRun, PayoutSchedule
from payments.services.actions.runs import schedules
from payments.services.base import clock
from tests.payments.runs.steps import paid, sellers_owed
from tests.support.shop import at_once


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def schedule_at(monkeypatch, now, frequency, day=1, hour=9, **terms):
    monkeypatch.setattr(schedules.clock, "now", lambda: utc(now))
    merchant = Merchant.objects.get_or_create(name="Boutique")[0]
    return schedules.set_schedule(
        merchant, "XOF", frequency=frequency, day=day, hour=hour, source="kofi", **terms
    )


def beat_at(monkeypatch, now):
    """Every time here is in the past, so the database takes the schedule for due."""
    monkeypatch.setattr(schedules.clock, "now", lambda: utc(now))
    schedules.start_scheduled_run(PayoutSchedule.objects.get().id)
    return [r.reference.rpartition(":")[2] for r in PayoutRun.objects.order_by("reference")]


@pytest.mark.parametrize(
    ("zone", "now", "timing", "expected"),
    [
        ("Africa/Lagos", "2025-01-06 07:59", ("daily", 1, 9), "2025-01-06 08:00"),
        ("Africa/Lagos", "2025-01-06 08:00", ("daily", 1, 9), "2025-01-07 08:00"),
        ("Africa/Nairobi", "2025-01-01 12:00", ("weekly", 1, 0), "2025-01-05 21:00"),
        ("UTC", "2025-02-01 00:00", ("monthly", 31, 9), "2025-02-28 09:00"),
        ("Europe/Paris", "2025-03-29 12:00", ("daily", 1, 2), "2025-03-30 01:00"),
        ("Europe/Paris", "2025-10-26 00:30", ("daily", 1, 2), "2025-10-27 01:00"),
    ],
)
def test_the_next_run_is_in_the_business_zone(
    db, settings, monkeypatch, zone, now, timing, expected
):
    settings.PAYONCE_TIME_ZONE = zone
    assert schedule_at(monkeypatch, now, *timing).due_at == utc(expected)


def test_missed_periods_are_paid_by_one_run_when_beat_returns(db, monkeypatch):
    schedule_at(monkeypatch, "2025-01-01 12:00", "weekly")
    assert beat_at(monkeypatch, "2025-01-22 03:00") == ["2025-W04"]
    assert [name[-3:] for name in PayoutRun.objects.get().missed] == ["W02", "W03"]
    assert PayoutSchedule.objects.get().due_at == utc("2025-01-27 09:00")


def test_moving_the_day_gives_a_period_no_second_run(db, monkeypatch):
    schedule_at(monkeypatch, "2025-01-01 12:00", "weekly")
    assert beat_at(monkeypatch, "2025-01-06 09:00") == ["2025-W02"]
    moved = schedule_at(monkeypatch, "2025-01-06 10:00", "weekly", day=3)
    assert moved.due_at == utc("2025-01-15 09:00")


def test_a_new_minimum_keeps_an_overdue_run(db, monkeypatch):
    schedule_at(monkeypatch, "2025-01-01 12:00", "monthly")
    schedule_at(monkeypatch, "2025-02-03 12:00", "monthly", minimum=500)
    assert beat_at(monkeypatch, "2025-02-03 12:01") == ["2025-02"]
    assert PayoutRun.objects.get().minimum == 500


def test_two_beats_start_one_run_and_a_stopped_schedule_none(shop):
    sellers_owed(shop, 5000, 900)
    terms = {"frequency": "daily", "day": 1, "hour": 0, "minimum": 1000, "source": "kofi"}
    schedule = schedules.set_schedule(shop.merchant, "XOF", **terms)
    schedules.stop_schedule(schedule)
    shop.settle(rounds=1, days=2)
    assert not PayoutRun.objects.exists()

    PayoutSchedule.objects.update(due_at=clock.now() - timedelta(days=2))
    at_once(shop.work, shop.work)
    shop.settle(rounds=1)
    assert (PayoutRun.objects.get().asked_by, paid(shop)) == ("kofi", [5000])
