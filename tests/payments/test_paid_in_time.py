from datetime import UTC, datetime, timedelta

import pytest

from payments.services.sync import poll
from tests.support.shop import PROVIDERS, expect


def expiring(shop, **terms):
    return shop.order(expires_at=(datetime.now(UTC) + timedelta(hours=1)).isoformat(), **terms)


def assert_kept(shop, order):
    assert (shop.events(order), shop.moved("refund"), shop.cases()) == (["order.paid"], [], [])


@pytest.mark.parametrize("flow", ["hosted", "embedded"])
def test_a_debit_begun_in_time_pays_its_order_days_later_with_no_webhook(shop, flow):
    order = expiring(shop, currency="EUR")
    attempt = expect(shop.checkout(order, flow=flow), 200)["attempt"]
    link = attempt["url"] or attempt["client_secret"]
    shop.sandbox.pay(link, "processing")
    shop.settle(6, days=2)
    shop.sandbox.pay(link)
    shop.pass_time(hours=1)
    shop.work()
    assert_kept(shop, order)


@pytest.mark.parametrize("provider", ["paystack", "flutterwave"])
@pytest.mark.parametrize("replaced", [False, True])
def test_a_payment_that_cannot_be_stopped_outlasts_the_expiry(shop, provider, replaced):
    order = expiring(shop)
    link = shop.link(order, provider)
    shop.pay(link, "processing")
    if replaced:
        shop.settle(2, minutes=6)
        shop.link(order, "wave")
    shop.settle(3, hours=2)
    shop.pay(link)
    shop.settle(1)
    assert_kept(shop, order)


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
def test_the_order_expires_once_the_verdict_is_a_decline(shop, provider):
    order = expiring(shop)
    link = shop.link(order, provider)
    shop.pay(link, "processing")
    shop.settle(2, hours=2)
    assert shop.events(order) == []
    shop.pay(link, "declined")
    shop.settle(2)
    assert shop.events(order) == ["order.canceled"]


@pytest.mark.parametrize(("provider", "hours"), [("stripe", 1), ("wave", 1), ("paystack", 40)])
def test_a_prompt_that_nobody_answers_does_not_keep_the_order_for_ever(shop, provider, hours):
    order = expiring(shop)
    shop.pay(shop.link(order, provider), "authenticating")
    shop.settle(3, hours=hours)
    assert shop.events(order) == ["order.canceled"]


def test_a_debit_holds_off_other_checkouts_and_cancellation_until_its_verdict(shop):
    order = shop.order()
    link = shop.link(order)
    shop.pay(link, "processing")
    shop.settle(1, days=5)
    expect(shop.checkout(order, "wave"), 409, "payment_in_progress")
    expect(shop.post(f"orders/{order['id']}/cancel"), 409, "payment_in_progress")
    shop.pay(link, "declined")
    expect(shop.checkout(order, "wave"), 200)


def test_a_debit_that_began_while_stripe_could_not_be_read_keeps_its_order(shop):
    order = expiring(shop)
    link = shop.link(order)
    shop.sandbox.pay(link, "processing")
    shop.sandbox.fault("unavailable", times=None)
    shop.settle(2, hours=1)
    shop.sandbox.heal()
    shop.settle(3, days=2)
    shop.pay(link)
    assert_kept(shop, order)


def test_a_debit_with_no_verdict_after_a_month_reaches_a_person(shop):
    shop.pay(shop.link(shop.order()), "processing")
    shop.settle(2, days=16)
    assert shop.cases() == ["attention"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_expiry_waits_until_the_provider_can_be_read(shop, provider):
    order = expiring(shop)
    shop.sandbox.pay(shop.link(order, provider))
    shop.sandbox.fault("unavailable", times=None)
    shop.settle(3, minutes=40)
    shop.sandbox.heal()
    shop.settle(1)
    assert_kept(shop, order)


def test_expiry_reads_a_link_that_was_replaced(shop):
    order = expiring(shop)
    old, _ = shop.link(order, "paystack"), shop.link(order, "wave")
    shop.sandbox.pay(old)
    shop.sandbox.fault("unavailable", "paystack", times=None)
    shop.settle(2, minutes=40)
    shop.sandbox.heal()
    shop.settle(1)
    assert_kept(shop, order)


def test_an_order_that_waits_leaves_its_place_in_the_sweep_and_asks_nothing(shop, monkeypatch):
    monkeypatch.setattr(poll, "_BATCH", 1)
    waiting, plain = expiring(shop), expiring(shop)
    shop.pay(shop.link(waiting), "processing")
    shop.settle(1, hours=2)
    assert [shop.read(order)["status"] for order in (waiting, plain)] == ["open", "canceled"]
    assert shop.sandbox.calls(operation="close") == []


def test_an_order_whose_provider_is_gone_reaches_a_person_and_is_not_cancelled(shop, settings):
    order = expiring(shop)
    shop.link(order, "paystack")
    settings.PAYONCE_PROVIDERS = {"wave": settings.PAYONCE_PROVIDERS["wave"]}
    shop.settle(1, days=2)
    assert shop.cases() == []
    shop.settle(2, days=2)
    assert (shop.events(order), shop.cases()) == ([], ["attention"])
    expect(shop.post(f"orders/{order['id']}/cancel"), 202)
