"""A refund is found with few calls, and no other object's trouble or stale row misleads."""

import pytest

from payments.models import Payment, Refund
from payments.providers.facts import Notification
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.services.sync import fetch
from payments.services.sync.notifications import follow_notification
from tests.support.shop import expect


def refunded(shop, provider):
    refund = expect(shop.refund(shop.paid_order(provider)), 202)
    shop.settle(rounds=2)
    return Refund.objects.get(id=refund["id"], status="succeeded")


def test_a_surplus_goes_back_though_another_orders_wave_session_cannot_be_read(shop, sandbox):
    other = refunded(shop, "wave").payment
    order = shop.order()
    left, kept = shop.link(order, "paystack"), shop.link(order, "wave")
    shop.pay(kept)
    shop.pay(left)
    sandbox.fault("error", "wave", "read", contains=other.provider_id, times=None)
    shop.settle()
    assert shop.moved("refund", "paystack") == [25_000]


@pytest.mark.parametrize("operation", ["list", "read"])
def test_a_search_at_wave_outlasts_a_failed_call_and_finds_only_its_own(shop, sandbox, operation):
    orders = [shop.paid_order("wave") for _ in range(2)]
    for charge in sandbox.movements(kind="charge"):
        sandbox.dashboard_refund(charge["id"])
    sandbox.fault("error", "wave", operation)
    fetch.search_refunds(Payment.objects.get(order_id=orders[1]["id"]), "poll")
    assert [shop.read(order)["status"] for order in orders] == ["paid", "refunded"]


def test_a_search_that_cannot_be_made_is_not_taken_for_an_empty_one(shop, sandbox):
    for provider in ("wave", "flutterwave"):
        shop.paid_order(provider)
    sandbox.configure(refund_list_unauthorized=True)
    sandbox.fault("error", "wave", "list", times=None)
    for provider, error in (("wave", Unavailable), ("flutterwave", LookUpNotAllowed)):
        with pytest.raises(error):
            fetch.search_refunds(Payment.objects.get(provider=provider), "poll")


@pytest.mark.parametrize("currency", ["XOF", "NGN"])
def test_a_dashboard_refund_at_flutterwave_takes_our_payments_currency(shop, sandbox, currency):
    order = shop.paid_order("flutterwave", 50_000, currency)
    sandbox.dashboard_refund(Payment.objects.get().provider_id, 12_345)
    listed = sandbox.calls("flutterwave", "list")
    assert shop.deliver() == [True]
    assert (shop.read(order)["amount_refunded"], Refund.objects.get().currency) == (
        12_345,
        currency,
    )
    assert sandbox.calls("flutterwave", "list") == listed


def test_a_refund_of_a_payment_that_we_lack_waits_without_a_search(shop, sandbox):
    payment = sandbox.stray_payment("flutterwave", 7000, "XOF")
    shop.webhooks()
    sandbox.dashboard_refund(payment["id"])
    assert shop.deliver() == [False]
    assert (sandbox.calls("flutterwave", "list"), Refund.objects.count()) == ([], 0)


@pytest.mark.parametrize("look", [fetch.fetch_refunds, fetch.search_refunds])
@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
def test_a_stale_list_does_not_revive_a_failed_refund(shop, sandbox, provider, look):
    refund = refunded(shop, provider)
    sandbox.settle(refund.provider_id, "failed")
    shop.deliver()
    ledger, events = shop.ledger(), shop.events()
    sandbox.configure(stale_refund_lists=True)
    look(refund.payment, "poll")
    refund.refresh_from_db()
    assert (refund.status, shop.ledger(), shop.events()) == ("failed", ledger, events)


def test_a_stale_list_does_not_fail_a_refund_that_was_tried_again(shop, sandbox):
    refund = refunded(shop, "flutterwave")
    for status in ("failed", "succeeded"):
        sandbox.settle(refund.provider_id, status)
        shop.deliver()
    sandbox.configure(stale_refund_lists=True)
    assert [fact.status for fact in fetch.fetch_refunds(refund.payment, "poll")] == ["succeeded"]
    refund.refresh_from_db()
    assert refund.status == "succeeded"


@pytest.mark.parametrize(
    ("subject", "failed_at"), [("refund", "paystack"), ("payout", "flutterwave")]
)
def test_a_notification_is_not_ended_by_the_failure_of_a_namesake(
    shop, sandbox, subject, failed_at
):
    namesake = refunded(shop, failed_at)
    sandbox.settle(namesake.provider_id, "failed")
    shop.deliver()
    if subject == "refund":
        name = refunded(shop, "flutterwave").provider_id
    else:
        name = sandbox.dashboard_payout("flutterwave", 3000, "XOF")["id"]
    Refund.objects.filter(id=namesake.id).update(provider_id=name)
    notification = Notification(
        event_id="", event_type="", subject=subject, announced="failed", object_id=name
    )
    assert not follow_notification("flutterwave", notification)


def test_a_notification_of_a_failure_is_done_once_that_refund_was_tried_again(shop, sandbox):
    refund = refunded(shop, "flutterwave")
    sandbox.settle(refund.provider_id, "failed")
    failure = shop.webhooks()
    shop.deliver(failure)
    sandbox.settle(refund.provider_id, "succeeded")
    assert shop.deliver(failure) == [True]
