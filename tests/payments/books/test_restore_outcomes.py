"""A restore also forgets refusals, cancellations, captures, and which payment was the surplus."""

from datetime import UTC, datetime, timedelta

import pytest

from payments.models import Operation
from payments.services.actions import resolutions
from tests.payments.steps import BY, balance, retry, shared
from tests.support.shop import expect

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("provider", ["paystack", "flutterwave"])
@pytest.mark.parametrize("refusals", [1, 2])
def test_a_queued_payout_that_was_refused_and_retried_is_not_sent(shop, backup, provider, refusals):
    seller = shop.seller(provider)
    shop.paid_order(splits=shared(seller))
    first = expect(shop.payout(seller, 5000), 202)
    backup.take()
    shop.sandbox.fault("refuse", operation="payout", times=refusals)

    def retry_until_paid():
        payout = first
        for _ in range(refusals):
            shop.settle(2)
            payout = retry(shop, payout).json()
        shop.settle()
        return payout

    old = retry_until_paid()
    assert backup.recover(unmatched=True, then_the_shop=retry_until_paid)["id"] == old["id"]
    assert (shop.moved("payout"), balance(shop, seller)) == ([5000], 20_000)


def test_a_queued_refund_that_was_refused_and_asked_again_is_not_sent(shop, backup):
    order = shop.paid_order("paystack")
    first = expect(shop.refund(order, amount=5000), 202)
    backup.take()
    shop.sandbox.fault("refuse", operation="refund")
    shop.settle(1)

    def ask_again():
        assert shop.refund(order, amount=5000, reference="again").status_code < 300

    ask_again()
    shop.settle()
    backup.recover(unmatched=True, then_the_shop=ask_again)
    assert (shop.moved("refund"), shop.read(first)["status"]) == ([5000], "failed")


def test_forgotten_refunds_of_two_shares_do_not_block_each_other(shop, backup):
    sellers = [shop.seller(), shop.seller()]
    order = shop.paid_order(splits=[*shared(sellers[0], 10_000), *shared(sellers[1], 10_000)])
    backup.take()

    def refund_each():
        return [
            shop.refund(order, reference=s["reference"], amount=10_000, splits=shared(s, 10_000))
            for s in sellers
        ]

    refund_each()
    shop.settle()
    answers = backup.recover(unmatched=True, then_the_shop=refund_each)
    assert [answer.status_code for answer in answers] == [200, 200]
    assert [balance(shop, seller) for seller in sellers] == [0, 0]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("links_are_forgotten", [False, True])
def test_the_surplus_is_not_taken_for_the_payment(shop, backup, step, links_are_forgotten):
    seller = shop.seller(payouts="automatic")
    order = shop.order(splits=shared(seller))
    if links_are_forgotten:
        backup.take()
    urls = [shop.link(order, "paystack"), shop.link(order, "stripe")]
    if not links_are_forgotten:
        backup.take()
    news = []
    for url in urls:
        shop.sandbox.pay(url)
        news.append(shop.webhooks())
    for webhooks in news[::step]:
        shop.deliver(webhooks)
    shop.settle()
    ledger = shop.ledger()

    def repeat():
        expect(shop.checkout(order, "paystack"), 409, "order_already_paid")

    backup.recover(then_the_shop=repeat)
    assert (shop.read(order)["status"], shop.ledger()) == ("paid", ledger)
    assert (shop.moved("refund"), shop.moved("payout")) == ([25_000], [25_000])


def test_an_order_that_was_cancelled_then_paid_and_repaid_is_not_fulfilled(shop, backup):
    order = shop.order(splits=shared(shop.seller(payouts="automatic")))
    url = shop.link(order, "paystack")
    backup.take()

    def cancel():
        expect(shop.post(f"orders/{order['id']}/cancel"), 202)

    cancel()
    shop.pay(url)
    shop.settle()
    backup.recover(then_the_shop=cancel)
    assert "order.paid" not in shop.events(order)
    assert (shop.moved("refund"), shop.moved("payout")) == ([25_000], [])


def test_the_repeat_of_a_forgotten_part_capture_pays_the_order(shop, backup):
    order = shop.paid_order(capture="manual")
    backup.take()

    def capture():
        expect(shop.post(f"orders/{order['id']}/capture", {"amount": 20_000}), 202)

    capture()
    shop.settle()
    ledger = shop.ledger()
    backup.recover(then_the_shop=capture)
    assert (shop.read(order)["amount_paid"], shop.ledger()) == (20_000, ledger)
    expect(shop.checkout(order), 409, "order_already_paid")


def soon(**duration):
    return (datetime.now(UTC) + timedelta(**duration)).isoformat()


def test_an_order_that_was_paid_in_time_does_not_expire_during_the_restore(shop, backup):
    order = shop.order(expires_at=soon(seconds=60))
    backup.take()
    shop.pay(shop.link(order, "paystack"))

    def repeat():
        expect(shop.checkout(order, "paystack"), 409, "order_already_paid")

    backup.recover(then_the_shop=repeat)
    assert shop.events(order) == ["order.paid"]


def test_a_forgotten_order_can_be_repeated_after_its_expiry(shop, backup):
    backup.take()
    order = shop.paid_order("paystack", reference="cart", expires_at=soon(minutes=30))
    refund = expect(shop.refund(order, amount=5000, reference="return"), 202)
    shop.settle()
    events = expect(shop.get("events"), 200)["results"]

    def repeat():
        again = shop.order(reference="cart", expires_at=soon(minutes=-30))
        expect(shop.checkout(again, "paystack"), 409, "order_already_paid")
        expect(shop.refund(order, amount=5000, reference="return"), 200)

    backup.recover(unmatched=True, then_the_shop=repeat)
    assert shop.read(refund)["status"] == "succeeded"
    assert [e["id"] for e in shop.get("events").json()["results"]] == [e["id"] for e in events]


def test_the_retry_of_a_withdrawn_payout_looks_for_the_original(shop, backup):
    seller = shop.seller("stripe")
    shop.paid_order(splits=shared(seller))
    payout = expect(shop.payout(seller, 5000), 202)
    backup.take()
    shop.settle()
    backup.restore()
    shop.sandbox.fault("drop", operation="list", times=None)
    resolutions.withdraw_unsent(Operation.objects.get(payout=payout["id"]), **BY)
    shop.sandbox.heal()
    expect(retry(shop, payout), 202)
    shop.work()
    assert shop.moved("payout") == [5000]
