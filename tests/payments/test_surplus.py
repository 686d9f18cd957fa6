import pytest

from payments.models import Payment
from payments.services.actions.refunds import refund_payment
from tests.support.shop import at_once, expect


def two_links(shop, second="stripe"):
    order = shop.order()
    return order, shop.link(order, "paystack"), shop.link(order, second)


@pytest.mark.parametrize("second", ["stripe", "flutterwave", "wave"])
def test_a_second_payment_is_booked_and_returned_once(shop, second):
    order, left, kept = two_links(shop, second)
    shop.pay(kept)
    shop.pay(left)
    assert shop.cases() == ["surplus"]
    assert shop.ledger()["surplus"] == -25_000
    shop.settle()

    assert (shop.moved("charge"), shop.moved("refund", "paystack")) == ([25_000] * 2, [25_000])
    order = shop.read(order)
    assert (order["status"], order["amount_paid"], order["amount_refunded"]) == ("paid", 25_000, 0)
    assert shop.events(order).count("order.paid") == 1
    assert [refund["surplus"] for refund in shop.get("refunds").json()["results"]] == [True]
    assert shop.ledger() == {f"provider:{second}": 25_000, "sales": -25_000}
    assert shop.cases() == []


def test_paying_the_old_link_first_closes_the_new_one(shop):
    order, left, new = two_links(shop)
    shop.pay(left)
    shop.work()
    assert shop.read(order)["status"] == "paid"
    assert shop.sandbox.pay(new).status_code == 409


def test_two_payments_seen_at_once_keep_one(shop):
    order, *urls = two_links(shop)
    batches = []
    for url in urls:
        shop.sandbox.pay(url)
        batches.append(shop.webhooks())
    at_once(*(lambda rows=rows: shop.deliver(rows) for rows in batches))
    shop.settle()
    assert (shop.events(order).count("order.paid"), shop.moved("refund")) == (1, [25_000])


def test_one_link_paid_twice_is_two_payments(shop):
    shop.sandbox.configure(second_payment=True)
    order = shop.order()
    url = shop.link(order, "flutterwave")
    shop.pay(url)
    shop.pay(url)
    shop.settle()
    assert (shop.events(order).count("order.paid"), shop.moved("refund")) == (1, [25_000])


def test_a_payment_after_cancellation_goes_back(shop):
    order = shop.order()
    url = shop.link(order, "paystack")
    expect(shop.post(f"orders/{order['id']}/cancel"), 202)
    shop.pay(url)
    shop.settle()
    assert (shop.read(order)["status"], shop.moved("refund")) == ("canceled", [25_000])
    assert shop.ledger() == {}


@pytest.mark.parametrize("second", ["stripe", "flutterwave", "wave"])
def test_a_surplus_stays_if_the_kept_payment_was_refunded_at_the_provider(shop, second):
    _, left, kept = two_links(shop, second)
    shop.pay(kept)
    shop.pay(left)
    shop.sandbox.dashboard_refund(kept)
    shop.webhooks()
    shop.settle()

    assert shop.moved("refund", "paystack") == []
    assert shop.cases() == ["surplus"]

    surplus = Payment.objects.get(role="surplus")
    refund_payment(surplus, by="awa", reason="The customer wants neither", refunds_seen=1)
    shop.settle()
    assert (shop.moved("refund", "paystack"), shop.cases()) == ([25_000], [])


@pytest.mark.parametrize("kept_at", ["stripe", "paystack"])
def test_a_surplus_stays_if_the_kept_payment_shows_a_refund_that_is_not_listed_yet(shop, kept_at):
    _, *urls = two_links(shop)
    kept, second = urls if kept_at == "paystack" else urls[::-1]
    shop.sandbox.fault("unavailable", operation="close", times=None)
    shop.pay(kept)
    shop.pay(second)
    shop.sandbox.configure(list_lag_seconds=3600)
    shop.sandbox.dashboard_refund(kept)
    shop.webhooks()
    shop.work()
    assert (shop.moved("refund"), shop.cases()) == ([25_000], ["surplus"])


def test_a_surplus_stays_if_the_shop_refunds_the_order_on_hearing_of_it(shop):
    order, left, kept = two_links(shop)
    shop.pay(kept)
    shop.pay(left)
    expect(shop.refund(order), 202)
    shop.settle()
    assert (shop.moved("refund"), shop.cases()) == ([25_000], ["surplus"])


def test_an_earlier_refund_of_the_shops_own_does_not_hold_a_surplus(shop):
    order, left, kept = two_links(shop)
    shop.pay(kept)
    expect(shop.refund(order, amount=5000), 202)
    shop.pay(left)
    shop.settle()
    assert sorted(shop.moved("refund")) == [5000, 25_000]


def test_a_surplus_waits_while_the_kept_payment_cannot_be_seen(shop):
    _, left, kept = two_links(shop)
    shop.pay(kept)
    shop.pay(left)
    shop.sandbox.fault("unavailable", "stripe", times=None)
    shop.settle()
    assert shop.moved("refund") == []
    shop.sandbox.heal()
    shop.settle()
    assert shop.moved("refund") == [25_000]
