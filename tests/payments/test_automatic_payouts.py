"""An automatic payout is what is owed when it is sent, to the destination in force then."""

import dataclasses
from datetime import timedelta

import pytest
from django.db.models import F

from payments.models import Case, Operation, Payment
from payments.providers.interface import Limits
from payments.providers.registry import ADAPTERS
from payments.services.actions import pause
from payments.services.actions.cases import close_case
from payments.services.actions.resolutions import withdraw_unsent
from payments.services.base.errors import Refusal
from tests.payments.steps import BY, balance, charge, retry, shared
from tests.support.shop import PROVIDERS, at_once, expect


def change(shop, seller, **fields):
    expect(shop.post(f"sellers/{seller['id']}", fields), 200)


def payouts(shop):
    return expect(shop.get("payouts"), 200)["results"][::-1]


def share_waiting_for_wave(shop, provider="stripe", seller=None):
    seller = seller or shop.seller("wave", payouts="automatic")
    shop.sandbox.fault("unavailable", "wave", times=None)
    order = shop.paid_order(provider, splits=shared(seller))
    shop.work()
    return seller, order


def wave_comes_back(shop):
    shop.sandbox.heal()
    shop.settle(2, hours=1)


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
@pytest.mark.parametrize("how", ["refund", "dashboard_refund", "dispute"])
def test_a_share_taken_back_while_it_waits_never_leaves(shop, provider, how):
    seller, order = share_waiting_for_wave(shop, provider)
    if how == "refund":
        expect(shop.refund(order), 202)
    else:
        getattr(shop.sandbox, how)(charge(shop))
        shop.webhooks()  # lost, so only the look before the send can tell
    wave_comes_back(shop)
    assert (shop.moved("payout"), shop.read(seller)["balances"]) == ([], {"XOF": 0})
    assert "payout.failed" not in shop.events()
    assert "failed_payout" not in shop.cases()


def test_a_payment_that_was_read_long_before_it_was_recorded_is_read_again(shop):
    shop.paid_order("paystack", splits=shared(shop.seller(payouts="automatic")))
    # As a process leaves it that froze between the provider's reply and its commit.
    Payment.objects.update(seen_at=F("seen_at") - timedelta(minutes=15))
    shop.sandbox.dispute(charge(shop))
    shop.webhooks()
    shop.work()
    assert shop.moved("payout") == []


def test_what_is_left_of_a_share_is_paid(shop):
    seller, order = share_waiting_for_wave(shop)
    expect(shop.refund(order, amount=9000, splits=shared(seller, 9000)), 202)
    wave_comes_back(shop)
    first, second = payouts(shop)
    assert (first["failure_code"], second["retry_of"]) == ("superseded", first["id"])
    assert (shop.moved("payout"), balance(shop, seller)) == ([16_000], 0)
    assert expect(retry(shop, first), 202)["id"] == second["id"]


def test_it_is_the_refunded_orders_payout_that_is_dropped(shop):
    seller = shop.seller(payouts="automatic")
    pause.pause("awa")
    kept, refunded = (shop.paid_order(splits=shared(seller, n)) for n in (5000, 9000))
    expect(shop.refund(refunded), 202)
    pause.resume("awa")
    shop.settle(1)
    paid = [(p["order"], p["amount"]) for p in payouts(shop) if p["status"] == "succeeded"]
    assert paid == [(kept["id"], 5000)]


def test_earlier_earnings_do_not_pay_for_a_refunded_share(shop):
    seller = shop.seller()
    shop.paid_order(amount=90_000, splits=shared(seller, 90_000))
    change(shop, seller, payouts="automatic")
    expect(shop.refund(share_waiting_for_wave(shop, seller=seller)[1]), 202)
    wave_comes_back(shop)
    assert (shop.moved("payout"), balance(shop, seller)) == ([], 90_000)


@pytest.mark.parametrize("provider", ["wave", "paystack"])
@pytest.mark.usefixtures("no_destination_wait")
def test_a_waiting_share_follows_its_seller(shop, provider):
    seller, _ = share_waiting_for_wave(shop)
    new = shop.seller(provider)["destination"]
    change(shop, seller, provider=provider, destination=new)
    if provider == "wave":
        shop.sandbox.heal()
    shop.settle(2)
    assert [m["destination"] for m in shop.sandbox.movements(kind="payout")] == [new]


def test_an_unknown_payout_that_is_no_longer_owed_is_not_resent(shop):
    seller = shop.seller("wave", payouts="automatic")
    shop.sandbox.fault("drop", "wave", "payout")
    order = shop.paid_order(splits=shared(seller))
    shop.work()
    expect(shop.refund(order), 202)
    shop.settle(4)
    assert (shop.moved("payout"), shop.cases()) == ([], ["unknown_outcome"])


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
@pytest.mark.parametrize("paid_before", [False, True])
def test_a_share_that_comes_back_is_paid_once(shop, provider, paid_before):
    seller = shop.seller(payouts="automatic")
    shop.paid_order(provider, splits=shared(seller))
    if paid_before:
        shop.work()
    for status in ("open", "won"):
        shop.sandbox.dispute(charge(shop), status)
        shop.deliver()
        shop.settle(1)
    assert (shop.moved("payout"), balance(shop, seller), shop.cases()) == ([25_000], 0, [])


def test_what_was_earned_during_a_pause_is_paid_once_it_ends(shop):
    seller = shop.seller()
    shop.paid_order(splits=shared(seller, 1000))
    change(shop, seller, payouts="automatic")
    change(shop, seller, payouts="paused")
    for amount in (2000, 4000):
        shop.paid_order(splits=shared(seller, amount))
    shop.settle(1)
    assert shop.moved("payout") == []

    change(shop, seller, payouts="automatic")
    at_once(shop.work, shop.work, shop.work)
    shop.settle(1)
    assert (shop.moved("payout"), balance(shop, seller)) == ([6000], 1000)


def test_a_pause_that_ends_in_manual_pays_nothing(shop):
    seller = shop.seller(payouts="paused")
    shop.paid_order(splits=shared(seller))
    for payouts in ("manual", "automatic"):
        change(shop, seller, payouts=payouts)
        shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([], 25_000)


def test_shares_below_the_minimum_add_up_and_are_paid_once(shop):
    seller = shop.seller("paystack", payouts="automatic")
    for _ in range(3):
        shop.paid_order("paystack", 20_000, "NGN", splits=shared(seller, 4000))
        shop.settle(1)
    assert (shop.moved("payout"), shop.cases()) == ([12_000], [])


def test_a_share_above_the_maximum_is_paid_in_parts(shop, monkeypatch):
    rules = dataclasses.replace(ADAPTERS["wave"].rules, payouts={"XOF": Limits(1, 10_000)})
    monkeypatch.setattr(ADAPTERS["wave"], "rules", rules)
    shop.paid_order(splits=shared(shop.seller(payouts="automatic")))
    shop.work()
    assert sorted(shop.moved("payout")) == [5000, 10_000, 10_000]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_retry_of_a_refused_share_is_for_what_is_left(shop, provider):
    seller = shop.seller(provider, payouts="automatic")
    shop.sandbox.fault("refuse", operation="payout")
    order = shop.paid_order(splits=shared(seller))
    shop.settle(1)
    expect(shop.refund(order, amount=9000, splits=shared(seller, 9000)), 202)
    assert expect(retry(shop, payouts(shop)[0]), 202)["amount"] == 16_000
    shop.settle(2)
    assert (shop.moved("payout"), shop.cases()) == ([16_000], [])


def seller_with_earlier_earnings(shop):
    seller = shop.seller()
    shop.paid_order(amount=90_000, splits=shared(seller, 90_000))
    change(shop, seller, payouts="automatic")
    return seller


def test_a_paid_share_is_not_paid_again_when_its_dispute_is_won(shop):
    seller = seller_with_earlier_earnings(shop)
    shop.paid_order(splits=shared(seller))
    shop.work()
    for status in ("open", "won"):
        shop.sandbox.dispute(charge(shop), status)
        shop.deliver()
        shop.settle(1)
    assert shop.moved("payout") == [25_000]


def test_a_paid_share_is_not_paid_again_each_time_that_a_refund_is_refused(shop):
    seller = seller_with_earlier_earnings(shop)
    order = shop.paid_order(splits=shared(seller))
    shop.work()
    for _ in range(2):
        shop.sandbox.fault("refuse", operation="refund")
        expect(shop.refund(order), 202)
        shop.work()
    assert shop.moved("payout") == [25_000]


@pytest.mark.parametrize("kind", ["unavailable", "rate_limit"])
def test_a_refunded_share_does_not_leave_after_its_payout_call_failed(shop, kind):
    seller = seller_with_earlier_earnings(shop)
    shop.sandbox.fault(kind, "wave", "payout", times=None)
    order = shop.paid_order(splits=shared(seller))
    shop.work()
    expect(shop.refund(order), 202)
    shop.work()
    shop.sandbox.heal()
    shop.settle(2, minutes=10)
    assert shop.moved("payout") == []


def test_withdrawing_a_refunded_share_leaves_another_orders_payout_alone(shop):
    seller = shop.seller(payouts="automatic")
    pause.pause("awa")
    _, refunded = (shop.paid_order(splits=shared(seller, n)) for n in (5000, 9000))
    expect(shop.refund(refunded), 202)
    withdraw_unsent(Operation.objects.get(payout__order=refunded["id"]), **BY)
    pause.resume("awa")
    shop.settle(2)
    assert shop.moved("payout") == [5000]


def payout_withdrawn_beside_a_refunded_share(shop):
    """The seller is owed 13 000, and has 5 000 available until the other payout is superseded."""
    seller = shop.seller(payouts="automatic")
    pause.pause("awa")
    refunded, whole = (shop.paid_order(splits=shared(seller, 8000)) for _ in range(2))
    expect(shop.refund(refunded, amount=3000, splits=shared(seller, 3000)), 202)
    withdraw_unsent(Operation.objects.get(payout__order=whole["id"]), **BY)
    return seller, payouts(shop)[1]


def test_a_refund_that_shortened_a_retry_is_not_also_taken_from_another_payout(shop):
    seller, withdrawn = payout_withdrawn_beside_a_refunded_share(shop)
    assert expect(retry(shop, withdrawn), 202)["amount"] == 5000
    pause.resume("awa")
    shop.settle(2)
    assert (sum(shop.moved("payout")), balance(shop, seller), shop.cases()) == (13_000, 0, [])


def test_paying_what_is_available_leaves_the_case_open_for_what_will_come_free(shop):
    seller, withdrawn = payout_withdrawn_beside_a_refunded_share(shop)
    body = {"seller": seller["id"], "reference": "rest", "amount": 5000, "currency": "XOF"}
    expect(shop.post("payouts", body), 202)
    pause.resume("awa")
    shop.settle(2)
    assert (balance(shop, seller), shop.cases()) == (3000, ["failed_payout"])
    expect(retry(shop, withdrawn), 202)
    shop.settle(2)
    assert (sum(shop.moved("payout")), balance(shop, seller), shop.cases()) == (13_000, 0, [])


@pytest.mark.usefixtures("no_destination_wait")
def test_a_share_below_one_providers_minimum_is_paid_at_the_next(shop):
    seller = shop.seller("paystack", payouts="automatic")
    shop.paid_order("paystack", 20_000, "NGN", splits=shared(seller, 4000))
    shop.settle(1)
    change(shop, seller, provider="stripe", destination=shop.seller("stripe")["destination"])
    shop.settle(2, hours=1)
    assert (shop.moved("payout"), shop.cases()) == ([4000], [])


@pytest.mark.usefixtures("no_destination_wait")
def test_the_case_of_a_share_that_its_provider_cannot_pay_stays_open(shop):
    seller = shop.seller("paystack", payouts="automatic")
    order = shop.order(50_000, "NGN", splits=shared(seller, 40_000))
    change(shop, seller, provider="wave", destination=shop.seller("wave")["destination"])
    shop.pay(shop.link(order, "paystack"))
    shop.work()
    assert shop.cases() == ["failed_payout"]
    with pytest.raises(Refusal):
        close_case(Case.objects.get(), **BY)
