"""Automatic sellers at Stripe, on an account whose only money is its pending payments."""

import pytest

from tests.payments.steps import balance, shared
from tests.support.shop import expect


@pytest.fixture
def seller(shop):
    shop.sandbox.configure(opening_float=0)
    return shop.seller("stripe", payouts="automatic")


def paid(shop):
    """Each transfer's amount, and whether it drew on a charge."""
    return sorted(
        (row["amount"], bool(row["source"])) for row in shop.sandbox.movements(kind="payout")
    )


def test_sales_that_pile_up_before_a_worker_runs_each_draw_on_their_own_charge(shop, seller):
    for amount in (25_000, 10_000, 4000):
        shop.paid_order(amount=amount, splits=shared(seller, amount), commission_bps=1000)
    shop.settle(1)
    assert (paid(shop), shop.cases()) == ([(3600, True), (9000, True), (22_500, True)], [])


def test_a_held_share_less_a_part_refund_draws_on_its_charge(shop, seller):
    order = shop.paid_order(splits=shared(seller), hold=True)
    expect(shop.refund(order, amount=5000, splits=shared(seller, 5000)), 202)
    shop.settle(1)
    expect(shop.post(f"orders/{order['id']}/release"), 200)
    shop.settle(1)
    assert (paid(shop), shop.cases()) == ([(20_000, True)], [])


def test_a_payout_that_a_part_refund_supersedes_draws_on_its_charge(shop, seller):
    order = shop.paid_order(splits=shared(seller))
    shop.paid_order(splits=shared(seller))
    expect(shop.refund(order, amount=5000, splits=shared(seller, 5000)), 202)
    shop.settle(1)
    assert (paid(shop), shop.cases()) == ([(20_000, True), (25_000, True)], [])


def test_the_sum_earned_in_a_pause_is_paid_once_its_payments_are_available(shop, seller):
    expect(shop.post(f"sellers/{seller['id']}", {"payouts": "paused"}), 200)
    for _ in range(2):
        shop.paid_order(splits=shared(seller))
    expect(shop.post(f"sellers/{seller['id']}", {"payouts": "automatic"}), 200)
    shop.settle(1)
    [payout] = expect(shop.get("payouts"), 200)["results"]
    assert (payout["waiting_for"], paid(shop)) == ("funds", [])

    shop.sandbox.advance(2 * 86_400)
    shop.settle(2)
    assert (paid(shop), balance(shop, seller), shop.cases()) == ([(50_000, False)], 0, [])
