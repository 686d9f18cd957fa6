import re
from functools import partial

import pytest

from idempotency.models import RequestKey
from payments.models import ApiKey, Case, History, Merchant, Operation, Seller
from payments.services.actions.adjustments import adjust_balance
from tests.backoffice import situations
from tests.backoffice.staff import page_of
from tests.support.shop import at_once, expect
from tests.webhooks.steps import process_all
from webhooks.models import InboundDelivery, OutboundDelivery

STALE = "so nothing was done"
PAUSE, RESUME = "/admin/payments/operation/pause/", "/admin/payments/operation/resume/"


def twice_at_once(staff, address, what, **fields):
    """Submit twice at once and once more later. Returns the page of the one that acted."""
    form = staff.open(address)
    submit = partial(staff.submit_in_another_tab, form, **fields)
    (winner,) = [page for page in [*at_once(submit, submit), submit()] if STALE not in page]
    line = History.objects.get(what=what)
    assert line.source == staff.user.username
    assert "The customer called" in line.detail
    return winner


def test_a_stuck_key_is_finished_without_a_second_link(shop, operator):
    order = situations.stuck_key(shop)
    retry = page_of("requestkey", RequestKey.objects.stuck().get().id, "retry_key")
    assert "The request is finished." in twice_at_once(operator, retry, "staff.retry_key")
    answer = shop.checkout(order, key="checkout-7f3a")
    assert (answer.status_code, answer["Idempotent-Replayed"]) == (200, "true")
    assert len(shop.sandbox.links()) == 1


def test_a_key_that_cannot_be_finished_says_so(shop, operator):
    situations.stuck_key(shop)
    shop.sandbox.fault("drop", times=None)
    retry = page_of("requestkey", RequestKey.objects.stuck().get().id, "retry_key")
    assert "cannot be finished yet" in operator.act(retry)


def test_an_order_is_cancelled_once(shop, operator):
    order = shop.order()
    url = shop.link(order)
    page = twice_at_once(operator, page_of("order", order["id"], "cancel"), "staff.cancel")
    assert "The order is cancelled." in page
    assert (shop.events(order), shop.sandbox.pay(url).status_code) == (["order.canceled"], 409)


def test_an_order_that_was_just_paid_is_not_cancelled(shop, operator):
    order = shop.order()
    url = shop.link(order)
    form = operator.open(page_of("order", order["id"], "cancel"))
    shop.sandbox.pay(url)
    assert "Only a refund can undo that" in operator.submit(form)
    assert shop.read(order)["status"] == "paid"


def test_an_unknown_refund_is_declared_lost_only_after_cooling_off(shop, finance):
    order, operation = situations.unknown_refund(shop)
    declare = page_of("operation", operation.id, "never_happened")
    assert "It is too early" in finance.act(declare)
    assert "still reserved" in finance.act(page_of("case", Case.objects.get().pk, "close_case"))

    shop.pass_time(minutes=31)
    twice_at_once(finance, declare, "staff.never_happened")
    expect(shop.refund(order), 202)
    shop.settle(1)
    assert (shop.moved("refund"), shop.cases()) == ([25_000], [])


def test_an_unsent_refund_is_withdrawn_once(shop, finance):
    refund = expect(shop.refund(shop.paid_order()), 202)
    withdraw = page_of("operation", Operation.objects.get(kind="refund").id, "withdraw")
    twice_at_once(finance, withdraw, "staff.withdraw")
    shop.settle(1)
    assert (shop.read(refund)["failure_code"], shop.moved("refund")) == ("withdrawn", [])


def test_an_unknown_refund_is_identified_by_the_providers_reference(shop, finance):
    order, operation = situations.unknown_refund(shop)
    identify = page_of("operation", operation.id, "identify")
    assert "has no refund or payout with this" in finance.act(identify, provider_id="999999")

    made = shop.sandbox.dashboard_refund(shop.sandbox.movements(kind="charge")[0]["id"])
    twice_at_once(finance, identify, "staff.identify", provider_id=f" {made['id']} ")
    shop.settle(1)
    assert (shop.read(order)["status"], shop.moved("refund")) == ("refunded", [25_000])
    assert Operation.objects.get(id=operation.id).status == "accepted"


@pytest.mark.usefixtures("no_destination_wait")
def test_a_failed_payout_is_retried_once_to_the_destination_that_was_shown(shop, finance):
    payout = situations.failed_payout(shop)
    retry = page_of("payout", payout.id, "retry_payout")
    form = finance.open(retry)
    moved = {"destination": {"mobile": "+221770009999"}}
    expect(shop.post(f"sellers/{payout.seller_id}", moved), 200)
    assert STALE in finance.submit(form)

    assert "present destination: Wave · +221770009999" in finance.read(retry)
    twice_at_once(finance, retry, "staff.retry_payout")
    shop.settle(1)
    assert (shop.moved("payout"), shop.cases()) == ([22_500], [])


def test_a_failed_payout_is_retried_only_for_the_amount_that_was_shown(shop, finance):
    payout = situations.failed_payout(shop)
    expect(shop.post(f"sellers/{payout.seller_id}", {"payouts": "manual"}), 200)
    adjust = partial(adjust_balance, payout.seller, currency="XOF", reason="Audit", source="api")
    adjust(reference="penalty", amount=-20_000)
    retry = page_of("payout", payout.id, "retry_payout")
    assert "A new payout of 2 500 F CFA" in finance.read(retry)
    form = finance.open(retry)

    adjust(reference="bonus", amount=15_000)
    page = finance.submit(form)
    shop.settle(1)
    assert (shop.moved("payout"), STALE in page) == ([], True)

    assert "A new payout of 17 500 F CFA" in finance.read(retry)
    finance.act(retry)
    shop.settle(1)
    assert shop.moved("payout") == [17_500]


def test_a_pause_holds_money_until_finance_resumes(shop, operator, finance):
    order = shop.paid_order()
    stale_pause = finance.open(PAUSE)
    assert "Outgoing money is paused awa" in twice_at_once(operator, PAUSE, "staff.pause")
    expect(shop.refund(order), 202)
    shop.settle(1)
    assert shop.moved("refund") == []

    twice_at_once(finance, RESUME, "staff.resume")
    assert STALE in finance.submit(stale_pause)
    shop.settle(1)
    assert shop.moved("refund") == [25_000]


def test_a_parked_webhook_is_reprocessed(shop, operator):
    order, webhook = situations.parked_webhook(shop)
    reprocess = page_of("inbounddelivery", webhook.pk, "reprocess")
    twice_at_once(operator, reprocess, "staff.reprocess_webhook")
    process_all()
    assert InboundDelivery.objects.get(pk=webhook.pk).status == "processed"
    assert shop.events(order) == ["order.paid"]


def test_an_event_is_resent_until_its_endpoint_is_disabled(shop, operator, administrator):
    delivery = situations.failed_delivery(shop)
    resend = page_of("outbounddelivery", delivery.pk, "resend")
    twice_at_once(operator, resend, "event.resent")
    assert OutboundDelivery.objects.get().status == "pending"
    resend_event = page_of("event", delivery.event_id, "resend")
    assert "will be sent again" in operator.act(resend_event, endpoint=delivery.endpoint_id)

    form = operator.open(resend)
    administrator.act(page_of("endpoint", delivery.endpoint_id, "disable"))
    assert STALE in operator.submit(form)
    assert OutboundDelivery.objects.get().status == "canceled"


def test_a_case_is_closed_once(shop, operator):
    payout = situations.failed_payout(shop)
    close = page_of("case", Case.objects.get().pk, "close_case")
    assert "The seller is still owed this" in operator.act(close)
    expect(shop.post(f"sellers/{payout.seller_id}", {"payouts": "manual"}), 200)
    twice_at_once(operator, close, "staff.close_case")
    assert (shop.cases(), Case.objects.get().closed_by) == ([], "awa")


def test_a_seller_is_paused_and_moved(shop, finance, administrator):
    seller = shop.seller("wave")
    pause, move = (page_of("seller", seller["id"], a) for a in ("set_payouts", "set_destination"))
    twice_at_once(finance, pause, "staff.set_payouts", payouts="paused")
    assert "without a country code" in administrator.act(move, mobile="77 000 99 99")
    administrator.act(move, mobile="+221 77 000 99 99")
    seller = Seller.objects.get()
    assert (seller.payouts, seller.destination) == ("paused", {"mobile": "+221770009999"})


def test_an_api_key_is_shown_once_and_can_be_revoked(shop, administrator):
    add = "/admin/payments/merchant/create_merchant/"
    assert "already has this name" in administrator.act(add, name="boutique")
    twice_at_once(administrator, add, "staff.create_merchant", name="Marché")
    merchant = Merchant.objects.get(name="Marché")

    administrator.client.defaults["HTTP_IDEMPOTENCY_KEY"] = "sent-by-a-proxy"
    form = administrator.open(page_of("merchant", merchant.pk, "create_api_key"))
    secret = re.search(r"po_\w{64}", administrator.submit(form, scopes=["payments"]))[0]
    again = administrator.submit(form, scopes=["payments"])
    assert (STALE in again, secret in again, RequestKey.objects.count()) == (True, False, 0)
    expect(shop.get("orders", token=secret), 200)
    expect(shop.get("payouts", token=secret), 403)

    administrator.act(page_of("apikey", ApiKey.objects.get(merchant=merchant).pk, "revoke_api_key"))
    expect(shop.get("orders", token=secret), 401)
    lines = History.objects.filter(what__endswith="_api_key").exclude(source="command line")
    assert sorted((line.what, line.source, bool(line.detail)) for line in lines) == [
        ("staff.create_api_key", "administrator", True),
        ("staff.revoke_api_key", "administrator", True),
    ]


def test_the_ledger_is_exported_with_its_last_day(shop, finance):
    shop.paid_order(reference="CMD-1")
    export, today = "/admin/payments/posting/export/", History.objects.first().created_at.date()
    response = finance.get(export, first="2020-01-01", last=today, language="en")
    assert b"CMD-1" in response.getvalue()
    assert "before the first" in finance.read(export, first=today, last="2020-01-01", language="en")
