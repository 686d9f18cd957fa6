"""A process may be killed or frozen at any point: money still moves once."""

import json

import httpx
import pytest

from tests.faults.database import among
from tests.faults.service import Transfers, new_key, together, until_answered
from tests.support.shop import PROVIDERS, expect
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


NEW_KEY = "INSERT ON idempotency_requestkey", "subject", "true"
CLAIM = "UPDATE ON payments_operation", "order_id", "NEW.status = 'sending'"
LINK = "UPDATE ON payments_attempt", "order_id", "NEW.url <> OLD.url"
ANSWER = "UPDATE ON idempotency_requestkey", "subject", "NEW.state = 'done'"


def at_gate(point, *, commits):
    def stop(service, orders):
        change, column, condition = point
        condition = f"{condition} AND {among(column, orders)}"
        return service.database.gate(change, condition, commits=commits)

    return stop


def at_provider(when):
    def stop(service, orders):
        for order in orders:
            service.sandbox.fault("hold", operation="start", when=when, contains=order["id"])

        def count_held():
            return sum(call["when"] == when for call in service.sandbox.held())

        return lambda count: wait_until(lambda: count_held() >= count)

    return stop


# A few steps at a time, because a web process gives checkouts at most 14 of its threads.
CHECKOUT_STEPS = {
    "until the provider acts": {
        "the intent is written": at_gate(NEW_KEY, commits=False),
        "the intent is committed": at_gate(NEW_KEY, commits=True),
        "the call is claimed": at_gate(CLAIM, commits=True),
    },
    "while the provider acts": {
        "the call is on its way": at_provider("before"),
        "the reply is on its way": at_provider("after"),
    },
    "after the provider acts": {
        "the link is written": at_gate(LINK, commits=False),
        "the link is committed": at_gate(LINK, commits=True),
        "the answer is stored": at_gate(ANSWER, commits=True),
    },
}


@pytest.mark.parametrize("stage", CHECKOUT_STEPS)
def test_a_checkout_killed_at_any_step_gives_the_same_key_one_payable_link(brisk, stage):
    steps = CHECKOUT_STEPS[stage]
    orders = {(step, provider): brisk.order() for step in steps for provider in PROVIDERS}
    arrivals = [stop(brisk, [orders[step, p] for p in PROVIDERS]) for step, stop in steps.items()]
    # A call that passes its three seconds never reaches its step. So the process, which may just
    # have started, is warmed up, and then takes one step's requests at a time.
    for provider in PROVIDERS:
        brisk.checkout(brisk.order(), provider, web="web2")
    cut_short = []
    for step, wait_for_arrivals in zip(steps, arrivals, strict=True):
        for provider in PROVIDERS:
            order = orders[step, provider]
            cut_short.append(
                brisk.in_background(brisk.checkout, order, provider, key=order["id"], web="web2")
            )
        wait_for_arrivals(len(PROVIDERS))

    brisk.stack.kill("web2")
    brisk.database.open_gates()
    brisk.sandbox.heal()

    assert all(isinstance(request.exception(), httpx.TransportError) for request in cut_short)

    def retry_and_pay(case):
        order, provider = orders[case], case[1]
        url = brisk.link(order, provider, key=order["id"])
        assert brisk.link(order, provider) == url, case
        # The others cannot be asked for a lost link again, and nobody holds that one.
        assert provider != "stripe" or len(brisk.links(order)) == 1, case
        brisk.pay(url)

    together(retry_and_pay, orders)
    brisk.assert_paid_once(*orders.values())


def test_a_stuck_key_is_finished_by_a_retry_an_operator_or_the_sweeper(brisk):
    stack = brisk.stack
    orders = {new_key(): brisk.order() for _ in range(3)}
    for_client, for_operator, for_sweeper = orders

    def keys(*arguments):
        return json.loads(stack.run("keys", *arguments, "--json").stdout)

    def stuck():
        return {row["key"] for row in keys("stuck")} & orders.keys()

    stack.stop("beat")
    wait_for_replies = at_provider("after")(brisk, orders.values())
    for key, order in orders.items():
        brisk.in_background(brisk.checkout, order, key=key, web="web2")
    wait_for_replies(3)
    stack.kill("web2")
    brisk.sandbox.heal()
    wait_until(lambda: stuck() == orders.keys(), interval=1)

    expect(brisk.checkout(orders[for_client], key=for_client), 200)
    assert [row["state"] for row in keys("retry", for_operator)] == ["done"]
    assert stuck() == {for_sweeper}
    stack.start("beat")
    brisk.wait_until_idle()

    for key, order in orders.items():
        replay = brisk.checkout(order, key=key)
        assert replay.headers["Idempotent-Replayed"] == "true"
        assert [link["url"] for link in brisk.links(order)] == [replay.json()["attempt"]["url"]]


def unpolled_link(service, order, provider):
    url = service.link(order, provider)
    service.database.stop_polling(order)
    return url


def test_a_webhook_takes_effect_once_if_the_web_process_dies_on_storing_it(brisk):
    orders = {provider: brisk.order() for provider in PROVIDERS}
    urls = [unpolled_link(brisk, order, provider) for provider, order in orders.items()]
    # It stays dead, so no provider can deliver anything again.
    brisk.sandbox.webhooks(service_url=brisk.stack.urls["web2"])
    storing = "INSERT ON webhooks_inbounddelivery"
    gates = [brisk.database.gate(storing, f"NEW.provider = '{p}'", commits=True) for p in PROVIDERS]
    together(brisk.pay, urls)
    for provider, wait_for_arrivals in zip(PROVIDERS, gates, strict=True):
        wait_for_arrivals(len(brisk.webhooks(provider=provider)))

    brisk.stack.kill("web2")
    brisk.database.open_gates()

    brisk.wait_for("paid", *orders.values())
    assert not brisk.webhooks(state="delivered")
    brisk.sandbox.webhooks(service_url=brisk.stack.url)
    brisk.assert_paid_once(*orders.values())


def test_a_webhook_takes_effect_once_if_the_worker_dies_before_or_after_committing(brisk):
    cases = [(commits, provider) for commits in (False, True) for provider in PROVIDERS]
    orders = {case: brisk.order() for case in cases}
    urls = [unpolled_link(brisk, order, provider) for (_, provider), order in orders.items()]
    gates = [
        brisk.database.gate(
            "INSERT ON payments_posting",
            among("order_id", [orders[commits, provider] for provider in PROVIDERS]),
            commits=commits,
        )
        for commits in (False, True)
    ]
    together(brisk.pay, urls)
    for wait_for_arrivals in gates:
        wait_for_arrivals(len(PROVIDERS))
    wait_until(lambda: all(row["state"] == "delivered" for row in brisk.webhooks()))

    for worker in brisk.stack.workers:
        brisk.stack.kill(worker)
    brisk.database.open_gates()
    brisk.stack.start(*brisk.stack.workers)

    brisk.assert_paid_once(*orders.values())


FIRST_SENDS = """
SELECT count(*) FROM payments_operation
WHERE coalesce(refund_id, payout_id) = ANY(%s) AND status = 'sending' AND sends = 1
"""
AN_HOUR_LATER = """
UPDATE payments_operation
SET first_sent_at = first_sent_at - interval '1 hour',
    last_sent_at = last_sent_at - interval '1 hour'
WHERE coalesce(refund_id, payout_id) = ANY(%s) AND status = 'unknown'
"""


@pytest.mark.parametrize("moment", ["before the call", "during the call", "after the call"])
def test_a_worker_frozen_past_its_lease_moves_no_money_twice(brisk, moment):
    stack, count = brisk.stack, 2 * len(PROVIDERS)
    leaving = brisk.in_background(stack.stop, "worker2")
    transfers = Transfers(brisk, PROVIDERS)
    leaving.result()
    # A webhook would tell the second worker what became of the first one's call.
    brisk.sandbox.webhooks(copies=0)
    if moment == "before the call":
        claimed = "NEW.status = 'sending' AND NEW.kind IN ('refund', 'payout')"
        wait_for_arrivals = brisk.database.gate(CLAIM[0], claimed, commits=True)
    else:
        when = "before" if moment == "during the call" else "after"
        for provider in PROVIDERS:
            for operation in ("refund", "payout"):
                brisk.sandbox.fault("hold", provider, operation, when=when)
        wait_for_arrivals = brisk.sandbox.wait_held
    transfers.ask()
    ids = [transfer["id"] for transfer in transfers.asked]
    wait_for_arrivals(count)

    brisk.freeze("worker")
    brisk.database.open_gates()
    stack.start("worker2")
    wait_until(lambda: not brisk.database.value(FIRST_SENDS, ids), interval=0.2)

    def is_settled_or_with_a_person():
        # Long enough for every resend that the second worker would ever make.
        brisk.database.query(AN_HOUR_LATER, ids)
        now = map(brisk.read, transfers.asked)
        return all(each["status"] == "succeeded" or each["needs_review"] for each in now)

    wait_until(is_settled_or_with_a_person, interval=0.5)
    brisk.sandbox.heal()
    # SIGTERM thaws it too, and lets it finish whatever it was doing.
    stack.stop("worker")

    transfers.assert_each_moved_once()


def test_a_process_frozen_inside_a_transaction_does_not_hold_the_order_for_ever(brisk):
    order, key = brisk.order(), new_key()
    # By then it holds the key and the order, and has more to write.
    wait_for_arrival = brisk.database.gate(
        "INSERT ON payments_attempt", among("order_id", [order]), commits=False
    )
    frozen = brisk.in_background(brisk.checkout, order, key=key, web="web2")
    wait_for_arrival()
    brisk.freeze("web2")
    brisk.database.open_gates()

    urls = together(lambda each: brisk.link(order, key=each), [key, new_key()])
    brisk.pay(urls[0])
    brisk.wait_for("paid", order)
    brisk.stack.thaw("web2")

    expect(frozen.result(), 503, "service_unavailable")
    replay = until_answered(lambda: brisk.checkout(order, key=key, web="web2"))
    assert expect(replay, 200)["attempt"]["url"] == urls[0] == urls[1]
    assert len(brisk.links(order)) == 1
    brisk.assert_paid_once(order)
