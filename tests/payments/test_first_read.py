"""What has gone back of a payment is read before that payment counts."""

import pytest

from tests.payments.steps import balance, shared
from tests.support.shop import PROVIDERS, expect


@pytest.fixture
def unread(shop):
    def pay(provider, **fields):
        seller = shop.seller(payouts="automatic")
        order = shop.order(splits=shared(seller), **fields)
        url = shop.link(order, provider)
        shop.sandbox.pay(url)
        return seller, order, url

    return pay


@pytest.fixture
def seen_late(monkeypatch):
    """The fakes date a payment by the real clock, which a test cannot wait for."""
    monkeypatch.setattr("payments.services.sync.first_read._is_late", lambda fact, seen: True)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_payment_refunded_before_we_read_it_pays_nothing(shop, unread, provider, request):
    if provider in ("flutterwave", "wave"):
        request.getfixturevalue("seen_late")
    seller, order, url = unread(provider)
    shop.sandbox.dashboard_refund(url)
    shop.deliver()
    shop.settle(2)
    assert (shop.read(order)["status"], shop.events()) == ("open", ["refund.succeeded"])
    assert (shop.moved("payout"), shop.moved("refund"), shop.cases()) == ([], [25_000], [])
    assert shop.ledger() == {}

    shop.pay(shop.link(order))
    shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([25_000], 0)


def test_one_refunded_in_part_counts_for_the_rest(shop, unread):
    _, order, url = unread("stripe")
    shop.sandbox.dashboard_refund(url, 5000)
    shop.deliver()
    shop.work()
    assert (shop.read(order)["status"], shop.moved("payout")) == ("partially_refunded", [20_000])
    assert len(shop.get("payouts").json()["results"]) == 1


def test_one_that_is_disputed_pays_no_seller(shop, unread):
    _, order, url = unread("stripe")
    shop.sandbox.dispute(url)
    shop.deliver(shop.webhooks()[:1])
    shop.work()
    assert (shop.read(order)["amount_disputed"], shop.moved("payout")) == (25_000, [])


def test_one_captured_and_refunded_in_the_dashboard_pays_nothing(shop, unread):
    _, order, url = unread("stripe", capture="manual")
    shop.deliver()
    shop.sandbox.fault("drop", operation="capture", when="after")
    expect(shop.post(f"orders/{order['id']}/capture"), 202)
    shop.work()
    shop.sandbox.dashboard_refund(url)
    shop.settle(2)
    assert "order.paid" not in shop.events()
    assert (shop.moved("payout"), shop.ledger(), shop.cases()) == ([], {}, [])


def test_a_mark_that_the_list_does_not_explain_holds_the_payment_back(shop, unread):
    _, order, url = unread("paystack")
    shop.sandbox.configure(list_lag_seconds=600)
    shop.sandbox.dashboard_refund(url, 5000)
    shop.deliver(shop.webhooks()[:1])
    assert (shop.events(), shop.cases()) == ([], ["attention"])
    expect(shop.checkout(order), 409, "payment_in_progress")

    shop.sandbox.advance(601)
    shop.settle(1)
    assert (shop.read(order)["status"], shop.moved("payout")) == ("partially_refunded", [20_000])
    assert "attention" not in shop.cases()


def test_an_unpaid_link_shown_as_reversed_is_a_case(shop):
    order = shop.order(splits=shared(shop.seller(payouts="automatic")))
    shop.sandbox.reverse_unpaid(shop.link(order, "paystack"))
    shop.settle(2)
    assert (shop.read(order)["status"], shop.cases(), shop.ledger()) == ("open", ["attention"], {})
