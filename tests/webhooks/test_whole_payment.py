"""The statements and messages that a whole payment costs. A new one must be a decision."""

import re
from contextlib import contextmanager

import pytest
from django.db import connection

from payments.models import Order
from tests.support.shop import PROVIDERS
from tests.support.waiting import wait_until
from tests.webhooks.steps import post_new_webhooks, register, write_event
from webhooks import tasks
from webhooks.outbox import couriers as courier_module
from webhooks.outbox import deliveries

MOST_STATEMENTS = 55
# Stripe sends two webhooks. The others do not mark a refund on its payment, so before a new one
# counts, PayOnce checks that no restore has made it forget one.
EXPECTED = {
    "stripe": {"order": 5, "checkout": 16, "webhooks": 2, "worker": 24, "delivery": 2},
    **{
        name: {"order": 5, "checkout": 16, "webhooks": 1, "worker": 18, "delivery": 2}
        for name in ("paystack", "flutterwave", "wave")
    },
}


@contextmanager
def counting(counts, step):
    """Reads and writes, including each of several that travel together."""

    def count(execute, sql, *rest):
        parts = [part for part in str(sql).split(";") if part.strip()]
        counts[step] += sum(not re.match(r"\s*(SAVEPOINT|RELEASE)", part) for part in parts)
        return execute(sql, *rest)

    counts[step] = 0
    with connection.execute_wrapper(count):
        yield


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_whole_payment_takes_few_statements_and_one_message_for_each_webhook(
    shop, receiver, wakeups, monkeypatch, provider
):
    server, woken, counts = receiver(), [], {}
    register(shop, server)
    monkeypatch.setattr(tasks.couriers, "dispatch", woken.append)
    # The first call to a provider also records its key.
    shop.link(shop.order(), provider)

    with counting(counts, "order"):
        order = shop.order(customer={"email": "awa@example.com"})
    with counting(counts, "checkout"):
        url = shop.link(order, provider)
    shop.sandbox.pay(url)
    wakeups.clear()
    with counting(counts, "webhooks"):
        post_new_webhooks(shop)
    with counting(counts, "worker"):
        for _task, delivery_id, _queue in list(wakeups):
            tasks.process(delivery_id)
    with counting(counts, "delivery"):
        [endpoint_id] = woken
        turn = deliveries.claim_next(endpoint_id)
        deliveries.record(turn, courier_module.post(turn.message))

    assert Order.objects.get(id=order["id"]).status == "paid"
    assert (len(server.requests), turn.more_are_due) == (1, False)
    assert [task for task, *_ in wakeups] == ["webhooks.process"] * counts["webhooks"]
    assert counts == EXPECTED[provider]
    assert sum(counts.values()) <= MOST_STATEMENTS


def test_an_event_that_comes_while_every_courier_is_out_needs_no_sweep(shop, couriers, receiver):
    server = receiver()
    server.answering.clear()
    endpoint_id = register(shop, server)["id"]
    events = []
    for out in range(courier_module.COURIERS_PER_ENDPOINT + 1):
        wait_until(lambda out=out: len(server.requests) == out)
        events.append(write_event(shop))
        assert deliveries.announce() == {endpoint_id}
        couriers.dispatch(endpoint_id)

    server.answering.set()

    wait_until(lambda: server.event_ids == events)
