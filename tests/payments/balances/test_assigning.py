import random

import pytest

from payments.models import Order, Refund, Seller
from payments.services.actions.unmatched import assign, undo_assignment
from payments.services.base.errors import Invalid, Refusal
from payments.services.ledger import unmatched_amounts
from tests.payments.balances.steps import assert_explained, assign_all, compared
from tests.payments.books.reading import reconciled, succeeds, yesterday
from tests.support.shop import at_once, expect


def stray(shop, amount=25_000, provider="stripe"):
    charge = shop.sandbox.stray_payment(provider, amount, "XOF")
    shop.deliver()
    return charge


def found_payout(shop, amount, provider="paystack"):
    payout = shop.sandbox.dashboard_payout(provider, amount, "XOF")
    compared(provider)
    return payout


def assert_settled(shop, provider):
    reconciled("--from", yesterday(), "--provider", provider)
    succeeds("verify_books")
    assert (unmatched_amounts(), shop.cases()) == ({}, [])
    assert "unmatched" not in shop.ledger()


def undo(assignment):
    undo_assignment(assignment, by="finance", reason="Wrong row")
    succeeds("verify_books")


def available(shop, seller):
    return shop.read(seller)["balances"].get("XOF", 0)


def test_a_withdrawal_from_wave_leaves_unmatched_and_comes_back_if_it_is_reversed(shop):
    payout = found_payout(shop, 9_000, "wave")
    assert (shop.cases(), shop.ledger()["unmatched"]) == (["unmatched"], 9_000)
    assign_all("withdrawal")
    assert_settled(shop, "wave")
    assert shop.ledger()["bank"] == 9_000
    shop.sandbox.settle(payout["id"], "reversed")
    assert_explained(shop, "wave", 0)
    assert (shop.ledger(), shop.cases()) == ({}, ["late_failure"])


def test_an_order_is_paid_once_and_a_second_payment_goes_back_only_if_finance_agrees(shop):
    seller = shop.seller()
    order = shop.order(splits=[{"seller": seller["id"], "amount": 20_000}])
    target = Order.objects.get()
    stray(shop), stray(shop)
    with pytest.raises(Invalid, match="would be a surplus"):
        assign_all("order", target)
    assert shop.read(order)["status"] == "open"
    first, _ = assign_all("order", target, return_surplus=True)
    shop.settle()
    assert shop.events(order).count("order.paid") == 1
    assert (shop.moved("refund"), available(shop, seller)) == ([25_000], 20_000)
    assert_settled(shop, "stripe")
    with pytest.raises(Refusal, match="cannot be undone"):
        undo(first)


@pytest.mark.slow
def test_money_that_does_not_fit_its_owner_is_refused(shop):
    shop.order(amount=100)
    stray(shop)
    with pytest.raises(Invalid, match="does not pay for this order"):
        assign_all("order", Order.objects.get())
    with pytest.raises(Refusal, match="not money that went out"):
        assign_all("withdrawal")
    assert shop.cases() == ["unmatched"]


def test_a_payment_given_to_one_order_does_not_pay_the_order_that_its_marker_names(shop, backup):
    other = shop.order()
    backup.take()
    shop.pay(shop.link(shop.order(reference="forgotten"), "paystack"))
    backup.restore()
    compared("paystack")
    assign_all("order", Order.objects.get(id=other["id"]))
    again = shop.order(reference="forgotten")
    shop.deliver(shop.sandbox.deliveries())
    assert [shop.read(each)["status"] for each in (other, again)] == ["paid", "open"]
    succeeds("verify_books")


def test_an_order_that_turns_up_after_a_restore_takes_its_payment_back(shop, backup):
    seller = shop.seller()
    backup.take()
    shop.pay(shop.link(shop.order(reference="forgotten"), "paystack"))
    backup.restore()
    compared("paystack")
    assign_all("seller", Seller.objects.get())
    assert shop.read(shop.order(reference="forgotten"))["status"] == "paid"
    assert available(shop, seller) == 0
    succeeds("verify_books")


def test_a_sellers_payment_follows_its_refunds_and_is_not_undone_once_it_is_paid_out(shop):
    seller = shop.seller()
    shop.sandbox.top_up("wave", "XOF", 50_000)
    charge = stray(shop)
    [first] = assign_all("seller", Seller.objects.get())
    undo(first)
    assert (available(shop, seller), shop.cases()) == (0, ["unmatched"])

    [second] = assign_all("seller", Seller.objects.get())
    shop.sandbox.configure(refunds="pending")
    shop.sandbox.dashboard_refund(charge["id"], 5_000)
    shop.deliver()
    assert available(shop, seller) == 20_000
    assert_settled(shop, "stripe")
    expect(shop.payout(seller, 20_000), 202)
    shop.work()
    with pytest.raises(Refusal, match="has been paid"):
        undo(second)


@pytest.mark.slow
def test_an_automatic_seller_is_paid_what_they_are_given(shop):
    shop.sandbox.top_up("wave", "XOF", 50_000)
    shop.seller(payouts="automatic")
    stray(shop, 3_000), stray(shop, 4_000)
    assign_all("seller", Seller.objects.get())
    shop.settle()
    assert shop.moved("payout") == [7_000]


def test_a_payout_given_to_a_seller_stops_the_automatic_one_that_would_repeat_it(shop):
    shop.sandbox.top_up("wave", "XOF", 50_000)
    seller = shop.seller(payouts="automatic")
    succeeds("pause")
    shop.paid_order(splits=[{"seller": seller["id"], "amount": 20_000}])
    found_payout(shop, 15_000)
    assign_all("seller", Seller.objects.get())
    succeeds("resume")
    shop.settle()
    assert (shop.moved("payout", "wave"), available(shop, seller)) == ([5_000], 0)
    assert_settled(shop, "paystack")


def test_a_payout_is_the_money_of_an_external_refund_only_once(shop):
    expect(shop.refund(shop.paid_order(), amount=4_000, external=True), 202)
    found_payout(shop, 4_000)
    assign_all("external", Refund.objects.get())
    assert "external" not in shop.ledger()
    assert_settled(shop, "paystack")
    found_payout(shop, 4_000)
    with pytest.raises(Invalid, match="more than is left"):
        assign_all("external", Refund.objects.get())


@pytest.mark.slow
def test_a_wrong_amount_can_be_written_off_and_is_then_owed_no_more(shop):
    shop.pay(shop.link(shop.order(), "paystack"), amount=300)
    with pytest.raises(Refusal, match="only be written off"):
        assign_all("other_system")
    [made] = assign_all("write_off")
    assert_settled(shop, "paystack")
    undo(made)
    assert shop.cases() == ["wrong_amount"]


def test_two_people_cannot_assign_one_row_and_a_changed_row_is_not_assigned(shop):
    charge = stray(shop)
    seen = unmatched_amounts()
    shop.sandbox.dashboard_refund(charge["id"], 1_000)
    shop.deliver()

    def attempt(amounts, owner):
        try:
            return len(assign(amounts, owner, by="finance", reason="Checked"))
        except Refusal:
            return 0

    assert attempt(seen, "top_up") == 0
    seen = unmatched_amounts()
    results = at_once(lambda: attempt(seen, "top_up"), lambda: attempt(seen, "write_off"))
    assert sorted(results) == [0, 1]
    assert_settled(shop, "stripe")


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_whatever_becomes_of_another_systems_money_it_opens_no_case(shop, seed):
    rng = random.Random(seed)
    charges = [stray(shop) for _ in range(2)]
    payout = found_payout(shop, 700, "stripe")
    assign_all("other_system")
    events = [
        lambda: shop.sandbox.settle(payout["id"], "reversed"),
        lambda: shop.sandbox.dispute(charges[0]["id"], rng.choice(["open", "lost"])),
        lambda: shop.sandbox.dispute(charges[0]["id"], "won"),
        lambda: shop.sandbox.dashboard_refund(charges[1]["id"], 2_000),
    ]
    rng.shuffle(events)
    events.append(
        lambda: shop.sandbox.settle(shop.sandbox.movements(kind="refund")[0]["id"], "failed")
    )
    for event in events:
        event()
        shop.deliver()
        succeeds("verify_books")
        assert (unmatched_amounts(), shop.cases()) == ({}, [])
    assert compared("stripe").unexplained == 0
