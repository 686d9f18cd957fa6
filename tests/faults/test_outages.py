"""Redis and PostgreSQL may fail: what was accepted is finished once, with no help."""

import dataclasses

import psycopg
import pytest
import redis
from celery import Celery

from tests.faults.service import Transfers, new_key, together
from tests.support.shop import PROVIDERS, expect
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def broker(brisk):
    with redis.Redis.from_url(brisk.stack.redis_url) as client:
        yield client


class Business:
    """A payment, a refund and a payout at each provider, none of which the client repeats."""

    def __init__(self, service):
        self._service = service
        self._transfers = Transfers(service, PROVIDERS)
        self._orders = []

    def begin(self):
        service = self._service

        def buy(provider):
            order = service.order()
            url = expect(service.checkout(order, provider), 200)["attempt"]["url"]
            service.database.stop_polling(order)
            service.pay(url)
            return order

        self._orders = together(buy, PROVIDERS)
        self._transfers.ask()
        wait_until(lambda: all(row["attempts"] for row in service.webhooks()))
        assert {(row["status"], row["attempts"]) for row in service.webhooks()} == {(200, 1)}

    def assert_finished_once(self):
        self._transfers.assert_each_moved_once()
        self._service.assert_paid_once(*self._orders)


@pytest.mark.parametrize("mishap", ["repeats every task", "is emptied"])
def test_accepted_work_finishes_once_if_redis(brisk, broker, mishap):
    business = Business(brisk)
    for worker in brisk.stack.workers:
        brisk.freeze(worker)
    # Until its wait runs out, even a frozen worker would be handed a message.
    wait_until(lambda: not broker.info()["blocked_clients"])
    business.begin()
    queues = {queue: broker.lrange(queue, 0, -1) for queue in PROVIDERS}
    assert all(len(messages) >= 3 for messages in queues.values())

    broker.flushall()
    if mishap == "repeats every task":
        for queue, messages in queues.items():
            broker.rpush(queue, *[copy for message in messages for copy in [message] * 3])
    for worker in brisk.stack.workers:
        brisk.stack.thaw(worker)

    business.assert_finished_once()


@pytest.mark.parametrize("mishap", ["kill", "freeze"])
def test_requests_are_answered_without_redis_and_finished_once_it_is_back(brisk, mishap):
    business = Business(brisk)
    getattr(brisk.stack, mishap)("broker")

    business.begin()

    brisk.stack.thaw("broker")
    brisk.stack.start("broker")
    business.assert_finished_once()


def test_a_worker_that_holds_unstarted_tasks_outlives_redis(service):
    stack = service.stack
    pid = stack.parts["worker"].pid
    # Again, so that a worker that has reconnected is tried too.
    for _ in range(2):
        with (
            psycopg.connect(stack.database_url) as database,
            redis.Redis.from_url(stack.redis_url) as broker,
            Celery(broker=stack.environment["REDIS_URL"], set_as_current=False, fixups=[]) as app,
        ):
            database.execute("LOCK payments_operation")
            for _ in range(30):
                app.send_task("payments.send", [new_key()], queue="stripe", ignore_result=True)
            wait_until(lambda: not broker.llen("stripe"))
            stack.kill("broker")
        stack.start("broker")
        with redis.Redis.from_url(stack.redis_url) as broker:
            wait_until(
                lambda: broker.info()["blocked_clients"] or not stack.parts["worker"].running
            )
        assert (stack.parts["worker"].running, stack.parts["worker"].pid) == (True, pid)


def test_without_postgresql_all_is_told_to_retry_and_then_recovers_unaided(brisk):
    stack, sandbox = brisk.stack, brisk.sandbox
    transfers = Transfers(brisk, PROVIDERS)
    webhook = brisk.webhooks(provider="stripe", state="delivered")[0]
    paid_meanwhile, body, key = brisk.order(), brisk.order_body(), new_key()
    url = brisk.link(paid_meanwhile)
    for provider in PROVIDERS:
        sandbox.fault("hold", provider, "refund", when="after")
    transfers.ask()
    sandbox.wait_held(len(PROVIDERS))

    stack.kill("database")
    sandbox.heal()
    brisk.pay(url)

    for answer in [
        brisk.post("orders", body, key=key),
        brisk.checkout(paid_meanwhile, web="web2"),
        brisk.get(f"orders/{paid_meanwhile['id']}"),
        brisk.http.get(f"{stack.url}/readyz"),
        brisk.http.post(
            f"{stack.url}/webhooks/stripe", content=webhook["body"], headers=webhook["headers"]
        ),
    ]:
        expect(answer, 503, "service_unavailable")
        assert answer.headers["Content-Type"] == "application/problem+json"
        assert int(answer.headers["Retry-After"]) > 0
    assert brisk.http.get(f"{stack.url}/healthz").status_code == 200

    stack.start("database")

    expect(brisk.post("orders", body, key=key), 201)
    transfers.assert_each_moved_once()
    brisk.assert_paid_once(paid_meanwhile)
    assert all(part.running for part in stack.parts.values())


def test_a_second_beat_does_no_harm(brisk):
    stack = brisk.stack
    first = stack.parts["beat"]
    log = first.log.with_stem("beat2")
    stack.parts["beat2"] = dataclasses.replace(first, name="beat2", log=log, _child=None)
    try:
        stack.start("beat2", wait=False)
        transfers = Transfers(brisk, PROVIDERS)
        stack.start("beat2")
        # With every first reply and every webhook lost, the rest is up to the sweeps.
        brisk.sandbox.webhooks(copies=0)
        for provider in PROVIDERS:
            for operation in ("refund", "payout"):
                brisk.sandbox.fault("drop", provider, operation, when="after")

        transfers.ask()

        transfers.assert_each_moved_once()
        assert first.running
        assert stack.parts["beat2"].running
    finally:
        stack.stop("beat2")
        del stack.parts["beat2"]
