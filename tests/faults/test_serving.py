"""The web servers and workers themselves: under a hanging provider, on SIGTERM, on the wire."""

import json
import uuid

import pytest
import redis
from celery import Celery

from tests.faults.service import Transfers, new_key, together
from tests.support.shop import PROVIDERS, expect
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


# More than the threads of one web server, and of the worker.
PENDING_CALLS = 40


def test_a_hanging_provider_starves_no_other(service):
    slow, others = "paystack", ["stripe", "flutterwave", "wave"]
    paid = together(service.paid_order, [slow] * (PENDING_CALLS // 4))
    orders = [service.order() for _ in range(PENDING_CALLS)]
    service.sandbox.fault("hold", slow, times=None)
    refunds = together(lambda order: service.refund(order, amount=1000), paid * 4)
    checkouts = [service.in_background(service.checkout, order, slow) for order in orders]
    service.sandbox.wait_held(8)

    def buy_and_return(provider):
        order = service.order()
        url = expect(service.checkout(order, provider), 200)["attempt"]["url"]
        service.database.stop_polling(order)
        service.pay(url)
        service.wait_for("paid", order)
        service.wait_for("succeeded", service.refund(order))
        return len(service.charges(order)), len(service.refunds(order))

    assert together(buy_and_return, others) == [(1, 1)] * 3

    # The others did not merely outwait the first calls' deadline.
    assert not all(checkout.done() for checkout in checkouts)
    assert not any(map(service.refunds, paid))
    service.sandbox.heal()
    for answer in (checkout.result() for checkout in checkouts):
        if answer.status_code != 200:
            expect(answer, 503, "provider_unavailable")
            assert "Retry-After" in answer.headers
    service.wait_for("succeeded", *refunds)
    service.wait_until_idle()
    for order in paid:
        assert [refund["amount"] for refund in service.refunds(order)] == [1000] * 4
    for order in orders:
        assert len(service.links(order)) == 1
        service.database.stop_polling(order)


def test_sweeps_do_not_swell_a_queue_that_is_behind(service):
    """Or repeats would crowd out the work itself, and a backlog would never drain."""
    stack, paid, unpaid = service.stack, service.paid_order("paystack"), service.order()
    service.wait_until_idle()
    polls = "SELECT polls FROM payments_attempt WHERE order_id = %s"
    from_all = {"reply": True, "limit": len(stack.workers), "timeout": 60}
    with Celery(broker=stack.environment["REDIS_URL"], set_as_current=False, fixups=[]) as celery:
        celery.control.cancel_consumer("paystack", **from_all)
        try:
            refund = service.refund(paid)
            # Each poll of this link takes a sweep.
            service.link(unpaid, "wave")
            wait_until(lambda: service.database.value(polls, unpaid["id"]) >= 3, interval=0.2)
            with redis.Redis.from_url(stack.redis_url) as broker:
                queued = broker.lrange("paystack", 0, -1)
        finally:
            celery.control.add_consumer("paystack", **from_all)

    key = str(uuid.UUID(refund["id"].removeprefix("ref_"))).encode()
    assert 1 <= sum(key in message for message in queued) <= 2
    service.wait_for("succeeded", refund)
    assert len(service.refunds(paid)) == 1


def test_sigterm_lets_a_web_server_finish_its_calls_in_flight(service):
    stack, orders = service.stack, {provider: service.order() for provider in PROVIDERS}
    for order in orders.values():
        service.sandbox.fault("hold", operation="start", when="after", contains=order["id"])
    checkouts = [
        service.in_background(service.checkout, order, provider, web="web2")
        for provider, order in orders.items()
    ]
    service.sandbox.wait_held(len(orders))

    stopping = service.in_background(stack.stop, "web2")
    wait_until(lambda: "Handling signal: term" in stack.parts["web2"].output())
    service.sandbox.release()
    stopping.result()

    for order, checkout in zip(orders.values(), checkouts, strict=True):
        url = expect(checkout.result(), 200)["attempt"]["url"]
        assert [link["url"] for link in service.links(order)] == [url]


def test_sigterm_lets_a_worker_finish_its_calls_in_flight(service):
    stack, transfers = service.stack, Transfers(service, PROVIDERS)
    for provider in PROVIDERS:
        for operation in ("refund", "payout"):
            service.sandbox.fault("hold", provider, operation)
    transfers.ask()
    service.sandbox.wait_held(len(transfers.asked))

    worker = stack.parts["worker"]
    worker.ask_to_stop()
    with redis.Redis.from_url(stack.redis_url) as broker:
        # It has stopped waiting for new tasks.
        wait_until(lambda: not broker.info()["blocked_clients"])
    assert worker.running
    service.sandbox.release()
    wait_until(lambda: not worker.running)

    statuses = (
        "SELECT status FROM payments_operation WHERE coalesce(refund_id, payout_id) = ANY(%s)"
    )
    ids = [transfer["id"] for transfer in transfers.asked]
    assert set(service.database.query(statuses, ids)) == {("accepted",)}
    stack.start("worker")
    transfers.assert_each_moved_once()


def in_chunks(text):
    content = text.encode()
    return iter([content[:7], content[7:]])


def test_a_chunked_body_is_read_and_not_taken_as_empty(service):
    order, key = service.order(capture="manual"), new_key()
    service.pay(service.link(order))
    service.wait_for("authorized", order)
    path = f"orders/{order['id']}/capture"

    answer = service.post(path, key=key, content=in_chunks(json.dumps({"amount": 4321})))

    assert answer.request.headers["Transfer-Encoding"] == "chunked"
    expect(answer, 202)
    service.wait_for("paid", order)
    assert len(service.charges({"amount": 4321})) == 1
    assert not service.charges(order)
    assert service.post(path, {"amount": 4321}, key=key).content == answer.content


def test_a_chunked_webhook_is_read_and_its_signature_holds(service):
    service.paid_order("stripe")
    row = wait_until(lambda: service.webhooks(provider="stripe", state="delivered"))[0]

    answer = service.http.post(
        f"{service.stack.url}/webhooks/stripe",
        content=in_chunks(row["body"]),
        headers=row["headers"],
    )

    expect(answer, 200)


def test_a_chunked_body_past_the_limit_is_refused(service):
    body = service.order_body(description="x" * 300 * 1024)

    answer = service.post("orders", content=in_chunks(json.dumps(body)))

    expect(answer, 413, "request_too_large")
