"""A debt is paid once, and only while it is owed."""

import pytest

from payments.models import Refund
from payments.services.actions import pause
from payments.services.actions.resolutions import declare_failure_final
from payments.services.base.errors import Refusal
from tests.payments.steps import BY, balance, charge, give_up, refund_wrongly_given_up, shared
from tests.support.shop import PROVIDERS, at_once, expect


def retry(shop, refund):
    return shop.post(f"refunds/{refund['id']}/retry")


def revivable_refund(shop):
    order = shop.paid_order("flutterwave")
    shop.sandbox.configure(refunds="pending")
    refund = expect(shop.refund(order, amount=3000), 202)
    shop.work()
    shop.sandbox.configure(refunds="succeed")
    theirs = shop.sandbox.movements(kind="refund")[0]["id"]
    shop.sandbox.settle(theirs, "failed")
    shop.deliver()
    return order, refund, theirs


def refused_refund(shop, provider="stripe", **terms):
    order = shop.paid_order(provider, **terms)
    whose = {"splits": terms["splits"], "amount": 20_000} if terms else {}
    refund = expect(shop.refund(order, **whose), 202)
    shop.sandbox.fault("refuse", operation="refund")
    shop.work()
    return order, refund


def test_the_shop_does_not_hear_failed_while_the_provider_may_try_again(shop):
    order, refund, _ = revivable_refund(shop)
    shown = shop.read(refund)
    assert (shown["status"], shown["failure_code"], shown["needs_review"]) == (
        "pending",
        None,
        True,
    )
    expect(retry(shop, refund), 409, "refund_not_failed")
    assert shop.events(order) == ["order.paid"]

    declare_failure_final(Refund.objects.get(), **BY)
    assert (shop.read(refund)["status"], shop.events(order)[-1]) == ("failed", "refund.failed")


@pytest.mark.parametrize("revives", [True, False])
def test_an_equal_refund_waits_to_see_whether_the_first_revives(shop, revives):
    order, first, theirs = revivable_refund(shop)
    again = expect(shop.refund(order, amount=3000), 202)
    shop.settle(1)
    assert (again["waiting_for"], shop.moved("refund")) == ("balance", [])
    if revives:
        shop.sandbox.settle(theirs, "succeeded")
    else:
        declare_failure_final(Refund.objects.get(id=first["id"]), **BY)
    shop.settle(2)
    assert (shop.moved("refund"), shop.read(order)["amount_refunded"]) == ([3000], 3000)


def test_a_failure_is_not_declared_final_once_it_has_revived(shop):
    _, refund, theirs = revivable_refund(shop)
    shop.sandbox.settle(theirs, "succeeded")
    with pytest.raises(Refusal, match="did happen"):
        declare_failure_final(Refund.objects.get(), **BY)
    assert shop.read(refund)["status"] == "succeeded"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_failed_refund_has_one_successor(shop, provider):
    order, refund = refused_refund(shop, provider)
    answers = at_once(*[lambda: expect(retry(shop, refund), 202)] * 3)
    assert {(a["id"], a["retry_of"]) for a in answers} == {(answers[0]["id"], refund["id"])}
    shop.settle(2)
    expect(retry(shop, answers[0]), 409, "refund_not_failed")
    assert (shop.moved("refund"), shop.read(order)["status"]) == ([25_000], "refunded")


def test_a_retry_comes_from_the_same_shares(shop):
    seller = shop.seller()
    _, refund = refused_refund(shop, splits=shared(seller, 20_000))
    assert balance(shop, seller) == 20_000
    expect(retry(shop, refund), 202)
    shop.work()
    assert (shop.moved("refund"), balance(shop, seller)) == ([20_000], 0)


def test_a_retry_is_not_sent_once_the_original_turns_up(shop):
    first = refund_wrongly_given_up(shop, shop.paid_order("flutterwave"), amount=5000)
    second = expect(retry(shop, first), 202)
    shop.sandbox.advance(7201)
    shop.work()
    assert (shop.moved("refund"), shop.read(second)["failure_code"]) == ([5000], "paid_meanwhile")
    expect(retry(shop, second), 409, "refund_already_made")


def test_a_retry_is_not_sent_if_the_shop_has_replaced_the_failure(shop):
    order = shop.paid_order()
    shop.sandbox.fault("refuse", operation="refund")
    first = expect(shop.refund(order, amount=3000), 202)
    shop.work()
    expect(shop.refund(order, amount=3000), 202)
    second = expect(retry(shop, first), 202)
    shop.work()
    assert (shop.moved("refund"), shop.read(second)["failure_code"]) == (
        [3000],
        "possible_duplicate",
    )


def test_a_payout_given_up_is_looked_for_whatever_its_amount(shop):
    seller = shop.seller("wave")
    shop.paid_order(splits=shared(seller, 10_500))
    first = expect(shop.payout(seller, 10_000), 202)
    shop.sandbox.configure(list_lag_seconds=7200)
    shop.sandbox.fault("drop", operation="payout", when="after")
    shop.work()
    give_up(shop, first)
    shop.sandbox.advance(7201)

    second = expect(shop.payout(seller, 10_500), 202)
    shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([10_000], 500)
    assert shop.read(second)["failure_code"] == "possible_duplicate"


def test_a_requested_payout_waits_until_the_balance_covers_it_again(shop):
    seller = shop.seller()
    order = shop.paid_order(splits=shared(seller))
    payout = expect(shop.payout(seller, 25_000), 202)
    expect(shop.refund(order), 202)
    shop.settle(2, hours=1)
    assert (shop.read(payout)["waiting_for"], shop.moved("payout")) == ("balance", [])
    assert shop.cases() == ["attention"]

    shop.paid_order(splits=shared(seller))
    shop.work()
    assert (shop.read(payout)["waiting_for"], shop.moved("payout")) == (None, [25_000])
    assert shop.cases() == []


@pytest.mark.parametrize("provider", ["wave", "paystack"])
def test_waiting_for_follows_a_pause_at_once(shop, provider):
    seller = shop.seller(provider)
    order = shop.paid_order(amount=30_000, splits=shared(seller))
    before = expect(shop.payout(seller, 1000), 202)
    pause.pause("awa")
    during = expect(shop.refund(order, amount=500, splits=[]), 202)
    assert (before["waiting_for"], during["waiting_for"]) == (None, "pause")
    assert shop.get("payouts").json()["results"][0]["waiting_for"] == "pause"

    expect(shop.post(f"sellers/{seller['id']}", {"payouts": "paused"}), 200)
    pause.resume("awa")
    assert [shop.read(each)["waiting_for"] for each in (before, during)] == ["pause", None]


def test_a_refund_waits_while_the_provider_marks_the_payment_and_lists_nothing(shop):
    order = shop.paid_order("paystack")
    shop.sandbox.configure(list_lag_seconds=600, refund_cap=False)
    shop.sandbox.dashboard_refund(charge(shop))
    shop.webhooks()
    refund = expect(shop.refund(order), 202)
    shop.work()
    assert shop.read(refund)["waiting_for"] == "balance"
    shop.sandbox.advance(601)
    shop.settle(1)
    assert (shop.moved("refund"), shop.read(refund)["status"]) == ([25_000], "failed")


def retry_every_failed_refund(shop):
    """What docs/guarantees.md asks of a shop."""
    for event in shop.get("events", type="refund.failed").json()["results"]:
        retry(shop, event["data"])
    shop.settle(2)


@pytest.mark.parametrize("listed", ["named", "unnamed"])
def test_a_won_dispute_cannot_be_retried_as_a_refund(shop, listed):
    shop.sandbox.configure(lost_dispute_as_refund=listed)
    shop.paid_order("paystack")
    for status in ("open", "lost", "won"):
        shop.sandbox.dispute(charge(shop), status)
        shop.deliver()
        shop.settle(1)
    retry_every_failed_refund(shop)
    assert shop.moved("refund") == []


def test_the_retry_of_a_duplicate_of_a_revived_refund_is_not_sent(shop):
    order, _, theirs = revivable_refund(shop)
    expect(shop.refund(order, amount=3000), 202)
    shop.settle(1)
    shop.sandbox.settle(theirs, "succeeded")
    shop.settle(2)
    retry_every_failed_refund(shop)
    assert shop.moved("refund") == [3000]


def test_a_second_retry_of_a_replaced_refund_is_not_sent(shop):
    order = shop.paid_order()
    shop.sandbox.fault("refuse", operation="refund")
    first = expect(shop.refund(order, amount=3000), 202)
    shop.work()
    expect(shop.refund(order, amount=3000), 202)
    second = expect(retry(shop, first), 202)
    shop.work()
    retry(shop, second)
    shop.work()
    assert shop.moved("refund") == [3000]


def test_the_shop_hears_succeeded_once_unless_it_heard_failed(shop):
    order = shop.paid_order("flutterwave")
    expect(shop.refund(order, amount=3000), 202)
    shop.settle(1)
    theirs = shop.sandbox.movements(kind="refund")[0]["id"]
    for status in ("failed", "succeeded"):
        shop.sandbox.settle(theirs, status)
        shop.deliver()
    assert shop.events(order) == ["order.paid", "refund.succeeded"]


def test_a_retry_is_not_sent_if_the_shop_replaced_the_refund_before_its_failure_was_final(shop):
    order, first, _ = revivable_refund(shop)
    expect(shop.refund(order, amount=3000), 202)
    declare_failure_final(Refund.objects.get(id=first["id"]), **BY)
    successor = expect(retry(shop, first), 202)
    shop.settle(2)
    assert shop.moved("refund") == [3000]
    assert shop.read(successor)["failure_code"] == "possible_duplicate"
