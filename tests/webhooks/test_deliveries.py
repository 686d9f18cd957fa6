import itertools
import threading
from datetime import timedelta

import pytest
from django.db import IntegrityError, transaction
from standardwebhooks import Webhook

from payments.services.base import clock
from tests.support.shop import Shop, at_once, expect, in_background
from tests.support.waiting import wait_until
from tests.webhooks.steps import (
    deliver_all,
    pay_and_post,
    process_all,
    register,
    statuses,
    write_event,
)
from webhooks.models import OutboundDelivery
from webhooks.outbox import deliveries
from webhooks.outbox.couriers import COURIERS_PER_ENDPOINT, Couriers


def test_the_standard_library_verifies_a_delivery_of_the_listed_event(shop, receiver):
    server = receiver()
    secret = register(shop, server)["secret"]
    pay_and_post(shop)
    process_all()
    write_event(shop)
    deliver_all()
    deliver_all()

    listed = expect(shop.get("events"), 200)["results"]
    assert [Webhook(secret).verify(r.body, r.headers) for r in server.requests] == listed
    assert server.event_ids == [event["id"] for event in listed]
    assert server.requests[0].target == "/payonce?shop=1"


def test_an_endpoint_hears_only_its_merchant_its_scopes_and_its_lifetime(shop, receiver):
    server, others = receiver(), receiver()
    write_event(shop)
    register(Shop(shop.sandbox, scopes=["payments"]), server)
    rival = Shop(shop.sandbox, "Rival")
    register(rival, others)
    paid, theirs = write_event(shop), write_event(rival)
    write_event(shop, "payout.succeeded")
    deliver_all()

    assert (server.event_ids, others.event_ids) == ([paid], [theirs])


def test_workers_that_announce_and_deliver_together_send_each_event_once(shop, receiver):
    server = receiver()
    register(shop, server)
    events = [write_event(shop) for _ in range(30)]

    at_once(*[lambda: deliveries.announce(batch_size=4)] * 4)
    at_once(*[deliver_all] * 4)

    assert sorted(server.event_ids) == sorted(events)
    twin = OutboundDelivery.objects.first()
    twin.pk = None
    with pytest.raises(IntegrityError, match="one_delivery_per_event_and_endpoint"):
        twin.save()


def test_an_event_that_commits_late_reaches_pollers_and_endpoints(shop, receiver):
    server = receiver()
    register(shop, server)
    written, may_commit = threading.Event(), threading.Event()

    @transaction.atomic
    def write_slowly():
        event_id = write_event(shop)
        written.set()
        may_commit.wait(60)
        return event_id

    def poll(**query):
        deliver_all()
        return [event["id"] for event in expect(shop.get("events", **query), 200)["results"]]

    with in_background(write_slowly) as late:
        assert written.wait(60)
        prompt = write_event(shop)
        seen = poll()
        may_commit.set()

    assert seen == [prompt]
    assert poll(after=prompt) == [late.result()]
    assert server.event_ids == [prompt, late.result()]


def test_retries_keep_their_id_back_off_fail_after_three_days_and_can_be_resent(shop, receiver):
    server = receiver()
    server.status = 500
    endpoint = f"webhook-endpoints/{register(shop, server)['id']}"
    event_id, waits = write_event(shop), []

    deliver_all()
    while due_at := OutboundDelivery.objects.get().due_at:
        waits.append(clock.back_off(len(waits)))
        assert timedelta(0) < due_at - clock.now() <= waits[-1]
        OutboundDelivery.objects.update(
            due_at=clock.now(), armed_at=clock.now() - sum(waits, timedelta())
        )
        deliver_all()

    assert waits[0] == timedelta(seconds=10)
    assert all(wait <= later <= 2 * wait for wait, later in itertools.pairwise(waits))
    assert timedelta(days=3) <= sum(waits, timedelta()) <= timedelta(days=3, hours=1)
    assert {request.body for request in server.requests} == {server.requests[0].body}
    [failed] = expect(shop.get(f"{endpoint}/deliveries", status="failed"), 200)["results"]
    assert (failed["event"], failed["last_error"]) == (event_id, "The endpoint answered HTTP 500.")
    assert deliveries.failing_deliveries().count() == 1

    server.status = 204
    expect(shop.post(f"{endpoint}/resend", {"event": event_id}), 202)
    deliver_all()
    assert server.event_ids == [event_id] * (len(waits) + 2)
    assert statuses(OutboundDelivery) == ["delivered"]
    assert not deliveries.failing_deliveries()


def test_a_dead_workers_delivery_is_swept_up_and_its_late_word_is_ignored(shop, receiver, wakeups):
    endpoint_id = register(shop, receiver())["id"]
    write_event(shop)
    deliveries.announce()
    abandoned = deliveries.claim_next(endpoint_id)

    def is_woken():
        wakeups.clear()
        deliveries.sweep()
        return ("webhooks.deliver", endpoint_id, "deliveries") in wakeups

    assert not is_woken()
    shop.pass_time(seconds=61)
    assert is_woken()
    deliver_all()
    deliveries.record(abandoned, "Timed out.")
    assert OutboundDelivery.objects.values_list("status", "last_error").get() == ("delivered", "")


def test_more_hanging_endpoints_than_a_worker_has_threads_delay_no_other(
    shop, couriers, receiver, settings
):
    settings.PAYONCE_LEASE_SECONDS = 600
    hanging, healthy = receiver(), receiver()
    hanging.answering.clear()
    endpoints = [register(shop, hanging)["id"] for _ in range(17)]
    healthy_id = register(shop, healthy)["id"]
    events = [write_event(shop) for _ in range(COURIERS_PER_ENDPOINT + 1)]
    deliveries.announce()

    for endpoint_id in endpoints + endpoints[:1] * 10:
        couriers.dispatch(endpoint_id)
    wait_until(lambda: len(hanging.requests) >= 16 + COURIERS_PER_ENDPOINT)
    couriers.dispatch(healthy_id)

    wait_until(lambda: healthy.event_ids == events)
    assert len(hanging.requests) == 16 + COURIERS_PER_ENDPOINT


def test_a_stopping_worker_records_the_delivery_in_flight(shop, receiver):
    server, couriers = receiver(), Couriers()
    server.answering.clear()
    endpoint_id = register(shop, server)["id"]
    write_event(shop)
    deliveries.announce()
    couriers.dispatch(endpoint_id)
    wait_until(lambda: server.requests)

    with in_background(couriers.stop):
        server.answering.set()

    assert statuses(OutboundDelivery) == ["delivered"]
