"""The nightly reconciliation is never skipped, and never doubled."""

from datetime import UTC, timedelta

import pytest

from config.celery import app
from payments import tasks
from payments.models import NightlyRun, Payment
from payments.services.base import clock
from payments.services.sync import nightly, reconcile
from tests.monitoring.scraping import scrape
from tests.payments.books.closing.steps import only_these_providers
from tests.payments.books.reading import succeeds
from tests.support.shop import at_once


@pytest.fixture
def shop(shop, settings):
    only_these_providers(shop, settings, "paystack")
    NightlyRun.objects.all().delete()
    return shop


@pytest.fixture
def beat(monkeypatch):
    """One sweep, with a worker that does at once what it wakes."""
    monkeypatch.setattr(nightly, "enqueue", lambda task: app.tasks[task].run())
    assert tasks.sweep_reconciliations.name in {e["task"] for e in app.conf.beat_schedule.values()}
    return tasks.sweep_reconciliations.run


@pytest.fixture
def runs(monkeypatch):
    """The start of the period of each run."""
    starts, real = [], reconcile.reconcile_period
    monkeypatch.setattr(
        reconcile, "reconcile_period", lambda *a, **k: starts.append(a[0]) or real(*a, **k)
    )
    return starts


def overdue_hours():
    return scrape()["payonce_reconciliation_overdue_seconds"] / 3600


def test_a_missed_night_runs_when_beat_returns_and_once_with_two_beats(shop, beat, runs):
    order = shop.order()
    shop.sandbox.pay(shop.link(order, "paystack"))
    beat()
    night = NightlyRun.objects.get().due_at.astimezone(UTC)
    assert (night.hour, night.minute, runs, overdue_hours()) == (2, 0, [], 0)

    shop.pass_time(hours=30)
    assert 6 <= overdue_hours() <= 30.1
    at_once(beat, beat)
    beat()
    assert (len(runs), shop.read(order)["status"], overdue_hours()) == (1, "paid", 0)


def test_a_long_stop_leaves_no_gap(shop, beat, runs):
    beat()
    shop.pass_time(days=50)
    beat()
    assert runs[0] < clock.now() - timedelta(days=50)


def test_a_night_that_fails_stays_overdue_and_is_tried_again(shop, beat, runs):
    beat()
    shop.pass_time(hours=25)
    shop.sandbox.fault("error", "paystack", times=None)
    beat()
    assert (overdue_hours() > 0, set(shop.cases())) == (True, {"difference"})
    shop.sandbox.heal()
    shop.pass_time(minutes=6)
    beat()
    assert (len(runs), overdue_hours(), shop.cases()) == (2, 0, [])


def test_a_night_whose_worker_dies_is_taken_up_again(shop, beat, runs):
    beat()
    shop.pass_time(hours=25)
    assert nightly.Turn.take(NightlyRun.objects.all())
    beat()
    assert runs == []
    shop.pass_time(minutes=6)
    beat()
    assert (len(runs), overdue_hours()) == (1, 0)


def test_our_own_rows_are_read_in_batches_and_none_is_missed(shop, monkeypatch):
    monkeypatch.setattr(reconcile, "_ROWS_PER_BATCH", 2)
    for _ in range(3):
        shop.paid_order("paystack")
    Payment.objects.update(created_at=clock.now() - timedelta(hours=2))
    assert "3 listed" in succeeds("reconcile")
    shop.sandbox.reset(wipe=True)
    reconcile.reconcile_recent_days()
    assert shop.cases() == ["difference"] * 3
