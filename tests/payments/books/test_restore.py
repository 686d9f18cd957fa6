"""What a restore forgets is found again, and not sent twice."""

import pytest

from payments.models import Operation, Payout
from tests.payments.books.reading import reconciled
from tests.payments.books.test_reconciling import earning_seller, on_each_provider
from tests.payments.steps import shared
from tests.support.shop import expect

pytestmark = pytest.mark.slow


@on_each_provider
def test_a_forgotten_payout_is_not_paid_again_nor_taken_for_a_new_one(shop, backup, provider):
    seller = earning_seller(shop, provider)
    backup.take()
    old = expect(shop.payout(seller, 10_000, reference="june"), 202)
    shop.settle()

    def ask():
        assert shop.read(seller)["balances"] == {"XOF": 15_000}
        expect(shop.payout(seller, 25_000), 409, "insufficient_balance")
        # The same seller and amount, and the first to be asked for: still not the old one.
        new = expect(shop.payout(seller, 10_000, reference="july"), 202)
        return new, expect(shop.payout(seller, 10_000, reference="june"), 200)

    new, repeat = backup.recover(unmatched=True, then_the_shop=ask)
    assert (repeat["id"], repeat["status"]) == (old["id"], "succeeded")
    assert new["id"] != old["id"]
    assert shop.read(new)["status"] == "succeeded"
    assert shop.moved("payout") == [10_000, 10_000]
    assert shop.read(seller)["balances"] == {"XOF": 5_000}


@on_each_provider
def test_a_forgotten_automatic_payout_is_not_paid_again(shop, backup, provider):
    seller = shop.seller(provider, payouts="automatic")
    order = shop.order(splits=shared(seller))
    url = shop.link(order, provider)
    backup.take()
    shop.pay(url)
    shop.settle()

    backup.recover()
    assert shop.moved("payout") == [25_000]
    assert shop.events(order) == ["order.paid", "payout.succeeded"]
    shop.paid_order(provider, splits=shared(seller))
    shop.settle()
    assert shop.moved("payout") == [25_000, 25_000]


def test_a_forgotten_release_pays_once(shop, backup):
    seller = shop.seller("paystack", payouts="automatic")
    order = shop.paid_order(splits=shared(seller), hold=True)
    backup.take()

    def release():
        expect(shop.post(f"orders/{order['id']}/release"), 200)

    release()
    shop.settle()
    backup.recover(unmatched=True, then_the_shop=release)
    assert shop.moved("payout") == [25_000]


@pytest.mark.parametrize("provider", ["paystack", "stripe"])
def test_money_that_was_still_queued_is_not_sent_again(shop, backup, provider):
    seller = earning_seller(shop, provider)
    order = shop.paid_order(provider)
    asked = [expect(shop.refund(order, amount=5_000), 202), expect(shop.payout(seller, 900), 202)]
    assert Operation.objects.filter(status="queued").count() == 2
    backup.take()
    shop.settle()

    backup.recover()
    assert [shop.read(thing)["status"] for thing in asked] == ["succeeded", "succeeded"]
    assert (shop.moved("refund"), shop.moved("payout")) == ([5_000], [900])
    assert len(shop.sandbox.calls(operation="refund")) == 1


def test_the_pause_holds_a_queued_refund_until_the_list_has_caught_up(shop, sandbox, backup):
    expect(shop.refund(shop.paid_order("paystack"), amount=5_000), 202)
    sandbox.configure(list_lag_seconds=600)
    backup.take()
    shop.settle()

    def wait_and_reconcile():
        sandbox.advance(3_600)
        assert "paystack refunds: 1 listed, 1 resolved" in reconciled()

    backup.recover(then_the_shop=wait_and_reconcile)
    assert shop.moved("refund") == [5_000]


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
def test_the_repeat_of_a_forgotten_refund_gets_the_old_money(shop, backup, provider):
    seller = shop.seller(provider)
    order = shop.paid_order(provider, splits=shared(seller, 20_000), commission_bps=1_000)
    part = {"amount": 5_000, "splits": shared(seller, 5_000)}
    backup.take()
    old = expect(shop.refund(order, reference="return-1", **part), 202)
    shop.settle()
    ledger, moved = shop.ledger(), shop.moved("refund")

    def repeat():
        return expect(shop.refund(order, reference="return-1", **part), 200)

    again = backup.recover(unmatched=True, then_the_shop=repeat)
    assert (again["reference"], again["status"]) == ("return-1", "succeeded")
    assert shop.read(old)["status"] == "succeeded"
    assert (shop.ledger(), shop.moved("refund")) == (ledger, moved)


def test_the_repeat_of_a_forgotten_wave_refund_is_refused_and_moves_nothing(shop, backup):
    """Wave keeps no marker on a refund, so ours cannot be told from one made in its portal."""
    order = shop.paid_order("wave")
    backup.take()
    expect(shop.refund(order, reference="return-1"), 202)
    shop.settle()

    def repeat():
        assert shop.read(order)["status"] == "refunded"
        expect(shop.refund(order, reference="return-1"), 409, "amount_exceeds_refundable")

    backup.recover(then_the_shop=repeat)
    assert shop.moved("refund") == [25_000]
    assert len(shop.sandbox.calls(operation="refund")) == 1


@on_each_provider
def test_a_forgotten_order_that_was_paid_is_not_paid_or_paid_out_again(shop, backup, provider):
    seller = shop.seller(provider, payouts="automatic")
    terms = {"reference": "cart-1", "splits": shared(seller), "commission_bps": 1_000}
    backup.take()
    old = shop.paid_order(provider, **terms)
    shop.settle()
    ledger = shop.ledger()

    def repeat():
        expect(shop.checkout(shop.order(**terms), provider), 409, "order_already_paid")

    backup.recover(unmatched=True, then_the_shop=repeat)
    assert shop.read(old)["status"] == "paid"
    assert (shop.moved("charge"), shop.moved("payout")) == ([25_000], [22_500])
    assert len(shop.sandbox.links()) == 1
    assert shop.ledger() == ledger
    assert Payout.objects.get().order_id == old["id"]


def test_a_forgotten_checkout_that_was_paid_and_partly_refunded_is_not_paid_again(shop, backup):
    order = shop.order()
    backup.take()
    shop.pay(shop.link(order, "paystack"))
    expect(shop.refund(order, amount=5_000, reference="return-1"), 202)
    shop.settle()
    ledger = shop.ledger()

    def repeat():
        expect(shop.checkout(order, "paystack"), 409, "order_already_paid")
        expect(shop.refund(order, amount=5_000, reference="return-1"), 200)

    backup.recover(unmatched=True, then_the_shop=repeat)
    assert shop.read(order)["status"] == "partially_refunded"
    assert (shop.ledger(), shop.moved("refund")) == (ledger, [5_000])


def test_a_forgotten_surplus_refund_is_not_sent_again(shop, backup):
    order = shop.order()
    urls = [shop.link(order, "paystack"), shop.link(order, "stripe")]
    shop.pay(urls[1])
    backup.take()
    shop.pay(urls[0])
    shop.settle()

    backup.recover()
    assert (shop.moved("charge"), shop.moved("refund")) == ([25_000, 25_000], [25_000])
    assert shop.read(order)["status"] == "paid"
