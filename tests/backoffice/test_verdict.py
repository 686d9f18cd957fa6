from datetime import timedelta

import pytest

from backoffice.pages import verdict
from tests.backoffice.situations import (
    paid_twice,
    parked_webhook,
    payment_of,
    stuck_key,
    unknown_refund,
)
from tests.backoffice.staff import page_of
from tests.support.shop import PROVIDERS, expect
from tests.webhooks.steps import pay_and_post

SAFE = "Not paid: safe to pay again"
SO_FAR = "Not paid so far: Wave cannot show a payment in progress"
UNKNOWN = "Unknown: do not ask the customer to pay again"


def ask(operator, order):
    return operator.act(page_of("order", order["id"], "check"))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_link_is_unknown_until_its_provider_is_asked(shop, operator, provider):
    order = shop.order()
    assert operator.verdict(order) == SAFE
    url = shop.link(order, provider)
    shop.settle(1)
    assert operator.verdict(order) == UNKNOWN
    ask(operator, order)
    assert operator.verdict(order) == (SO_FAR if provider == "wave" else SAFE)

    shop.sandbox.pay(url)
    ask(operator, order)
    assert operator.verdict(order) == "Paid once"


def test_an_answer_vouches_only_for_a_while(shop, operator, monkeypatch):
    order = shop.order()
    shop.link(order)
    ask(operator, order)
    monkeypatch.setattr(verdict, "FRESH", timedelta(0))
    assert operator.verdict(order) == UNKNOWN


def test_a_provider_that_does_not_answer_leaves_it_unknown(shop, operator):
    order = shop.order()
    shop.link(order)
    shop.sandbox.fault("unavailable", times=None)
    assert "no answer that can be trusted" in ask(operator, order)
    assert operator.verdict(order) == UNKNOWN


@pytest.mark.parametrize("left", [False, True])
def test_a_payment_in_progress_is_unknown_even_on_a_link_that_we_left(shop, operator, left):
    order = shop.order()
    url = shop.link(order, "paystack")
    if left:
        shop.link(order, "stripe")
    shop.sandbox.pay(url, "processing")
    assert "A payment at Paystack is in progress" in ask(operator, order)
    assert operator.verdict(order) == UNKNOWN

    shop.sandbox.pay(url, "declined")
    ask(operator, order)
    assert operator.verdict(order) == SAFE


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_cancelled_order_is_unpaid_only_if_its_link_is_dead(shop, operator, provider):
    order = shop.order()
    url = shop.link(order, provider)
    operator.act(page_of("order", order["id"], "cancel"))
    if provider != "paystack":
        assert operator.verdict(order) == "Cancelled: not paid"
        return
    assert operator.verdict(order) == UNKNOWN
    shop.pay(url)
    assert operator.verdict(order) == "Cancelled, but the customer has paid"
    shop.settle()
    assert operator.verdict(order) == "Cancelled: not paid"


def test_an_expired_order_is_not_called_payable(shop, viewer):
    order = shop.order(expires_at="2099-01-01T00:00:00Z")
    shop.pass_time(days=40_000)
    assert viewer.verdict(order) == "Expired: not paid"


def test_unfinished_work_is_unknown_and_is_named(shop, viewer):
    for order, cause in [
        (stuck_key(shop), "has not finished"),
        (parked_webhook(shop)[0], "has not been processed"),
        (pay_and_post(shop, "stripe"), "has not been processed"),
    ]:
        assert viewer.verdict(order) == UNKNOWN
        assert cause in viewer.read(page_of("order", order["id"]))


def test_refunds_change_the_verdict(shop, viewer):
    order = shop.paid_order()
    expect(shop.refund(order, amount=5000), 202)
    assert viewer.verdict(order) == "Paid, with a refund under way"
    shop.settle(1)
    assert viewer.verdict(order) == "Paid, then refunded in part"
    expect(shop.refund(order), 202)
    shop.settle(1)
    assert viewer.verdict(order) == "Paid, then refunded in full"
    assert viewer.verdict(unknown_refund(shop)[0]) == "Paid, with a refund of unknown outcome"


def test_an_authorisation_and_a_dispute_are_not_called_paid_once(shop, viewer):
    held = shop.paid_order(capture="manual")
    assert viewer.verdict(held) == "Authorised: do not ask the customer to pay again"
    disputed = shop.paid_order()
    shop.sandbox.dispute(shop.sandbox.movements(kind="charge", status="succeeded")[-1]["id"])
    shop.deliver()
    assert viewer.verdict(disputed) == "Paid, then disputed"


def test_a_surplus_is_never_called_paid_once(shop, viewer):
    order = paid_twice(shop)
    assert viewer.verdict(order) == "Paid more than once: the extra is not back yet"
    shop.settle()
    assert viewer.verdict(order) == "Paid more than once: the extra went back"


def test_a_wrong_amount_is_unsafe_until_it_is_back(shop, finance):
    order = shop.order()
    shop.pay(shop.link(order, "flutterwave"), amount=20_000)
    assert finance.verdict(order) == "Wrong amount received: do not ask the customer to pay again"
    finance.act(page_of("payment", payment_of(order, "mismatch"), "refund"), amount="20 000")
    assert finance.verdict(order).startswith("Wrong amount")
    shop.settle()
    assert (finance.verdict(order), shop.moved("refund")) == (SAFE, [20_000])


def test_the_timeline_tells_the_whole_story_in_order(shop, operator, finance):
    order = paid_twice(shop)
    ask(operator, order)
    timeline = finance.read(page_of("order", order["id"])).partition("Timeline")[2]
    story = [
        "Request POST /api/checkout",
        "Provider call Create a payment link: accepted",
        "Webhook checkout.session.completed",
        "Status Money received",
        "Ledger Payment 25 000 F CFA",
        "Event order.paid",
        "Staff Asked the provider The customer called · awa",
    ]
    assert sorted(story, key=timeline.index) == story

    shop.settle(2)
    timeline = finance.read(page_of("order", order["id"])).partition("Timeline")[2]
    assert timeline.index("Status Refund succeeded") < timeline.index("Ledger Refund")


def test_asking_finds_a_second_payment_on_a_paid_link(shop, operator):
    shop.sandbox.configure(second_payment=True)
    order = shop.order()
    url = shop.link(order, "flutterwave")
    shop.pay(url)
    shop.sandbox.pay(url)
    ask(operator, order)
    assert operator.verdict(order).startswith("Paid more than once")


def test_an_earlier_answer_does_not_stand_in_for_one_that_failed(shop, operator):
    order = shop.order()
    url = shop.link(order, "wave")
    ask(operator, order)
    shop.sandbox.pay(url)
    shop.sandbox.fault("unavailable", times=None)
    ask(operator, order)
    assert operator.verdict(order).startswith("Unknown")


def test_cancelling_an_open_order_spares_an_authorisation_just_given(shop, operator):
    order = shop.order(capture="manual")
    shop.sandbox.pay(shop.link(order))
    operator.act(page_of("order", order["id"], "cancel"))
    shop.settle()
    assert shop.read(order)["status"] == "authorized"
