"""Whose share a dispute or a dashboard refund takes, as other refunds come and go."""

import random

import pytest

from payments.models import Order, Refund
from payments.services.actions import resolutions
from payments.services.sync import fetch
from tests.payments.steps import (
    BY,
    balance,
    charge,
    give_up,
    refund_wrongly_given_up,
    shared,
)
from tests.support.shop import expect


def shared_order(shop, provider):
    """20 000 of 25 000 is the seller's, less a tenth."""
    seller = shop.seller()
    splits = [{"seller": seller["id"], "amount": 20_000}]
    return seller, shop.paid_order(provider, splits=splits, commission_bps=1000)


@pytest.mark.parametrize(("by_hand", "kept"), [(25_000, 0), (10_000, 10_800), (1000, 17_280)])
def test_a_refund_by_hand_is_shared_out_once_ours_is_given_up(shop, by_hand, kept):
    seller, order = shared_order(shop, "paystack")
    refund = expect(shop.refund(order), 202)
    shop.sandbox.fault("drop", operation="refund")
    shop.settle(4)
    shop.sandbox.dashboard_refund(charge(shop), by_hand)
    shop.settle(1)
    give_up(shop, refund)
    assert (shop.moved("refund"), balance(shop, seller)) == ([by_hand], kept)


def test_a_dispute_is_shared_out_once_our_refund_fails(shop):
    seller, order = shared_order(shop, "stripe")
    shop.sandbox.configure(settle_seconds=3600)
    refund = expect(shop.refund(order), 202)
    shop.settle(1)
    shop.sandbox.dispute(charge(shop), amount=25_000)
    shop.settle(1)
    shop.sandbox.settle(Refund.objects.get().provider_id, "failed")
    shop.settle(1)
    assert (shop.read(refund)["status"], balance(shop, seller)) == ("failed", 0)


def test_a_refund_by_hand_is_shared_out_once_a_failure_is_declared_final(shop):
    seller, order = shared_order(shop, "flutterwave")
    shop.sandbox.configure(settle_seconds=3600)
    refund = expect(shop.refund(order), 202)
    shop.settle(1)
    shop.sandbox.settle(Refund.objects.get().provider_id, "failed")
    shop.sandbox.configure(settle_seconds=0)
    shop.sandbox.dashboard_refund(charge(shop))
    shop.settle()
    fetch.fetch_order(Refund.objects.get(id=refund["id"]).order, "test")
    resolutions.declare_failure_final(Refund.objects.get(id=refund["id"]), **BY)
    assert (shop.moved("refund"), balance(shop, seller)) == ([25_000], 0)


@pytest.mark.parametrize("seed", range(6))
def test_sellers_never_keep_more_than_the_customer_has_left_us(shop, seed):
    chance = random.Random(seed)
    seller, order = shared_order(shop, "stripe")
    shop.sandbox.configure(settle_seconds=3600, refund_cap=False)
    amount = chance.randrange(5000, 20_001)
    splits = [{"seller": seller["id"], "amount": amount - chance.randrange(5000)}]
    expect(shop.refund(order, amount=amount, splits=splits), 202)
    shop.settle(1)
    ours, by_hand = Refund.objects.get().provider_id, chance.randrange(1, 15_000)
    made = shop.sandbox.dashboard_refund(charge(shop), by_hand)
    shop.sandbox.settle(made["id"])
    shop.settle(1)
    shop.sandbox.dispute(charge(shop), amount=25_000 - by_hand)
    shop.settle(1)
    shop.sandbox.settle(ours, "failed")
    shop.settle(1)
    assert balance(shop, seller) == 0


def test_a_dispute_that_is_reopened_reaches_a_person_and_the_shop_again(shop):
    order = shop.paid_order()
    for status in ("open", "won", "open"):
        shop.sandbox.dispute(charge(shop), status)
        shop.settle(1)
    assert (shop.cases(), shop.events(order).count("order.disputed")) == (["dispute"], 2)


def test_a_refund_that_turns_up_takes_its_own_share_back(shop):
    seller, order = shared_order(shop, "paystack")
    refund_wrongly_given_up(shop, order, amount=20_000, splits=shared(seller, 20_000))
    made = shop.sandbox.dashboard_refund(charge(shop), 5000)
    fetch.fetch_refund("paystack", str(made["id"]), "test")
    assert balance(shop, seller) == 14_400
    shop.sandbox.advance(7201)
    fetch.fetch_order(Order.objects.get(), "test")
    assert (shop.moved("refund"), balance(shop, seller)) == ([20_000, 5000], 0)


def test_a_reopened_dispute_takes_only_what_is_left_of_a_share(shop):
    seller, order = shared_order(shop, "stripe")
    for status in ("open", "won"):
        shop.sandbox.dispute(charge(shop), status, 10_000)
        shop.settle(1)
    expect(shop.refund(order, amount=15_000, splits=shared(seller, 15_000)), 202)
    shop.settle(1)
    shop.sandbox.dispute(charge(shop), "lost")
    shop.settle(1)
    assert balance(shop, seller) == 0


@pytest.mark.parametrize("step", [1, -1])
def test_refunds_that_fail_leave_no_trace_in_whatever_order(shop, step):
    seller, order = shared_order(shop, "stripe")
    shop.sandbox.configure(settle_seconds=3600)
    before = expect(shop.refund(order, amount=1000, splits=[]), 202)
    shop.settle(1)
    shop.sandbox.settle(shop.sandbox.dashboard_refund(charge(shop), 6000)["id"])
    shop.settle(1)
    after = expect(shop.refund(order, amount=15_000, splits=shared(seller, 15_000)), 202)
    shop.settle(1)
    for refund in [before, after][::step]:
        shop.sandbox.settle(Refund.objects.get(id=refund["id"]).provider_id, "failed")
        shop.settle(1)
    assert balance(shop, seller) == 13_680
