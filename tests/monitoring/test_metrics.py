from datetime import timedelta

import pytest
from django.db import DatabaseError, connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from config.models import Heartbeat, HourlyTotal
from config.monitoring import totals
from config.monitoring.figures import key_figures, observe_request
from config.monitoring.heartbeats import record_heartbeat, stopped_parts
from payments import counters
from payments.services.actions.pause import pause
from tests.monitoring.scraping import scrape
from tests.support.shop import at_once, expect

ORDER = {"reference": "A-1", "amount": 5000, "currency": "XOF"}


@pytest.mark.parametrize(
    ("token", "header"),
    [("", ""), ("", "Bearer "), ("right", ""), ("right", "Bearer wrong"), ("right", "Bearer é")],
)
def test_metrics_are_closed_without_the_token(client, settings, token, header):
    settings.PAYONCE_METRICS_TOKEN = token
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 401


def test_requests_are_counted_by_outcome_and_strangers_do_not_move_the_rates(shop):
    for body in (ORDER, ORDER, ORDER, ORDER | {"amount": 1}):
        shop.post("orders", body, key="k")
    shop.post("orders", ORDER, token="nobody")
    metrics = scrape()
    counted = [
        metrics[f"payonce_key_requests_total{{{o}}}"] for o in ("first", "replayed", "reused")
    ]
    assert counted == [1, 2, 1]
    assert metrics["payonce_key_refusals_total{denied}"] == 1
    assert metrics["payonce_key_middleware_seconds_count"] == 4
    [hour] = [hour for hour in key_figures() if hour.requests]
    assert (hour.requests, hour.replay_rate, hour.reuse_rate) == (4, 0.5, 0.25)


def test_a_counted_replay_writes_nothing(shop):
    shop.post("orders", ORDER, key="k")
    with CaptureQueriesContext(connection) as queries:
        assert shop.post("orders", ORDER, key="k")["Idempotent-Replayed"] == "true"
    assert not [q for q in queries if "INSERT" in q["sql"] or q["sql"].startswith("UPDATE")]
    assert scrape()["payonce_key_requests_total{replayed}"] == 1


def test_each_hour_has_its_own_figures_and_old_hours_leave_the_totals_alone(db):
    for seconds in [0.0007] * 90 + [0.0045] * 10:
        observe_request("first", seconds)
    totals.save_counts()
    HourlyTotal.objects.update(hour=F("hour") - timedelta(hours=5))
    hours = key_figures()
    assert [hour.hour - hours[0].hour for hour in hours] == [timedelta(hours=n) for n in range(24)]
    assert [hour.p95_ms for hour in hours if hour.requests] == [pytest.approx(4.5)]
    assert (hours[-1].replay_rate, hours[-1].p95_ms) == (None, None)

    totals.purge_old_hours()
    assert HourlyTotal.objects.exists()
    HourlyTotal.objects.update(hour=F("hour") - timedelta(days=36))
    totals.purge_old_hours()
    assert not HourlyTotal.objects.exists()
    assert scrape()["payonce_key_middleware_seconds_bucket{0.005}"] == 100


def test_counts_saved_at_once_all_add_up(transactional_db):
    def count():
        for number in range(50):
            observe_request(("first", "replayed")[number % 2], number / 1000)
            totals.save_counts()

    at_once(*[count] * 4)
    assert scrape()["payonce_key_requests_total{replayed}"] == 100


def test_counts_that_could_not_be_saved_are_kept(db):
    observe_request("first", 0.001)
    with connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION READ ONLY")
    with pytest.raises(DatabaseError):
        totals.save_counts()
    assert counters.take_unsaved()["payonce_key_requests_total", "first"] == 1


def test_gauges_show_what_needs_a_person(shop):
    order = shop.paid_order("paystack")
    shop.pay(shop.link(shop.order(), "wave"), amount=1)
    shop.sandbox.fault("drop", provider="paystack", operation="refund")
    expect(shop.refund(order), 202)
    shop.work()
    shop.sandbox.fault("unavailable", provider="stripe", times=None)
    expect(shop.checkout(shop.order(), "stripe"), 503)
    shop.pass_time(seconds=61)
    pause("a test")
    metrics = scrape()
    assert metrics["payonce_stuck_keys"] == metrics["payonce_paused"] == 1
    assert metrics["payonce_unknown_operations"] == 2
    assert metrics["payonce_open_cases{wrong_amount}"] == 1
    assert metrics["payonce_provider_calls_total{paystack,lost}"] == 1


def test_copies_of_a_webhook_and_its_wait_are_measured(shop, client):
    shop.sandbox.pay(shop.link(shop.order(), "wave"))
    row = shop.sandbox.resend(shop.webhooks()[-1]["id"])
    for _ in range(3):
        answer = client.post(
            "/webhooks/wave", row["body"], "application/json", headers=row["headers"]
        )
        assert answer.status_code == 200
    shop.pass_time(hours=1)
    metrics = scrape()
    assert metrics["payonce_webhooks_total{wave}"] == 3
    assert metrics["payonce_duplicate_webhooks_total{wave}"] == 2
    assert metrics["payonce_inbox_lag_seconds"] >= 3600


def test_a_part_counts_as_stopped_until_it_runs_and_after_three_missed_sweeps(db):
    assert stopped_parts() == ["worker", "beat"]
    record_heartbeat("worker")
    record_heartbeat("beat")
    Heartbeat.objects.filter(part="beat").update(seen_at=F("seen_at") - timedelta(seconds=36))
    assert stopped_parts() == ["beat"]
