"""What was missed is resolved. Each `reconciled()` also shows that a second run changes nothing."""

import re

import pytest

from payments.models import Case
from tests.payments.books.reading import assert_true_books, reconciled
from tests.support.shop import PROVIDERS, expect

on_each_provider = pytest.mark.parametrize("provider", PROVIDERS)


def earning_seller(shop, provider, **fields):
    seller = shop.seller(provider, **fields)
    shop.paid_order(provider, splits=[{"seller": seller["id"], "amount": 25_000}])
    return seller


@on_each_provider
def test_a_missed_payment_is_settled_with_its_fee(shop, sandbox, provider):
    sandbox.configure(fee_bps=150)
    order = shop.order()
    sandbox.pay(shop.link(order, provider))

    assert f"{provider} payments: 1 listed, 1 resolved, agrees" in reconciled()
    assert shop.events(order) == ["order.paid"]
    assert shop.ledger() == {f"provider:{provider}": 24_625, "fees": 375, "sales": -25_000}
    assert shop.cases() == []


def test_a_fee_that_only_the_statement_shows_is_booked(shop, sandbox):
    sandbox.configure(fee_bps=100)
    shop.paid_order("wave")
    assert "fees" not in shop.ledger()

    assert "wave payments: 1 listed, 1 resolved, agrees" in reconciled()
    assert shop.ledger()["fees"] == 250


@on_each_provider
def test_a_missed_payment_and_its_dashboard_refund_are_settled(shop, sandbox, provider):
    order = shop.order()
    url = shop.link(order, provider)
    sandbox.pay(url)
    sandbox.dashboard_refund(url)

    reconciled()
    # These two mark the payment. The others are asked only about one that is seen late.
    if provider in ("stripe", "paystack"):
        assert (shop.read(order)["status"], shop.events(order)) == ("open", ["refund.succeeded"])
    else:
        assert shop.read(order)["status"] == "refunded"
        assert shop.events(order) == ["order.paid", "refund.succeeded"]
    assert_true_books(sandbox)


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
def test_a_refund_that_failed_late_is_reversed(shop, sandbox, provider):
    order = shop.paid_order(provider)
    refund = expect(shop.refund(order), 202)
    shop.settle()
    assert shop.read(refund)["status"] == "succeeded"
    sandbox.settle(sandbox.movements(kind="refund")[0]["id"], "failed")

    reconciled()
    status = "pending" if provider == "flutterwave" else "failed"
    assert (shop.read(refund)["status"], shop.read(order)["status"]) == (status, "paid")
    assert shop.cases() == ["late_failure"]
    assert_true_books(sandbox)


@on_each_provider
def test_a_reversed_payout_restores_the_balance_once(shop, sandbox, provider):
    sandbox.configure(fee_bps=100)
    seller = earning_seller(shop, provider)
    payout = expect(shop.payout(seller, 20_000), 202)
    shop.settle()
    sandbox.settle(sandbox.movements(kind="payout")[0]["id"], "reversed")

    reconciled()
    assert shop.read(payout)["status"] == "failed"
    assert shop.read(seller)["balances"] == {"XOF": 25_000}
    assert_true_books(sandbox)


@on_each_provider
def test_money_whose_reply_was_lost_is_found(shop, sandbox, provider):
    seller = earning_seller(shop, provider)
    order = shop.paid_order(provider)
    for operation in ("refund", "payout"):
        sandbox.fault("drop", provider, operation, when="after")
    asked = [expect(shop.payout(seller, 20_000), 202), expect(shop.refund(order), 202)]
    shop.work()
    assert [shop.read(thing)["status"] for thing in asked] == ["pending", "pending"]

    reconciled()
    assert [shop.read(thing)["status"] for thing in asked] == ["succeeded", "succeeded"]
    assert shop.cases() == []
    assert_true_books(sandbox)


def test_a_dispute_is_followed_to_its_end(shop, sandbox):
    order = shop.paid_order("stripe")
    charge = sandbox.movements(kind="charge")[0]["id"]
    sandbox.dispute(charge)
    reconciled()
    assert (shop.ledger(), shop.cases()) == ({}, ["dispute"])

    sandbox.dispute(charge, "won")
    reconciled()
    assert shop.events(order) == ["order.paid", "order.disputed", "dispute.won"]
    assert shop.cases() == []
    assert_true_books(sandbox)


def test_an_authorisation_is_no_difference_open_or_lapsed(shop, sandbox):
    order = shop.paid_order("stripe", capture="manual")
    reconciled()
    assert shop.read(order)["status"] == "authorized"
    sandbox.advance(8 * 86_400)
    reconciled()
    assert (shop.read(order)["status"], shop.cases()) == ("canceled", [])
    assert_true_books(sandbox)


def test_a_payout_that_waits_for_a_person_has_one_case(shop, sandbox):
    sandbox.configure(transfer_otp=True)
    expect(shop.payout(earning_seller(shop, "paystack"), 20_000), 202)
    shop.work()
    reconciled()
    assert shop.cases() == ["attention"]


@on_each_provider
def test_money_that_only_the_provider_knows_has_one_case_each(shop, sandbox, provider):
    sandbox.stray_payment(provider, 700, "XOF")
    sandbox.dashboard_payout(provider, 300, "XOF")

    output = reconciled(status=1)
    assert "Differences: 2" in output
    assert re.search(r"700.* belongs to no order", output)
    assert re.search(r"300.* matches no request", output)
    assert shop.cases() == ["unmatched", "unmatched"]
    assert_true_books(sandbox)


@on_each_provider
def test_money_that_only_we_know_has_one_case_each(shop, sandbox, provider):
    seller = earning_seller(shop, provider)
    expect(shop.payout(seller, 20_000), 202)
    expect(shop.refund(shop.paid_order(provider)), 202)
    shop.settle()
    shop.pass_time(hours=2)
    sandbox.reset(wipe=True)
    ledger = shop.ledger()

    assert "Differences: 4" in reconciled(status=1)
    subjects = Case.objects.filter(kind="difference").values_list("subject_id", flat=True)
    assert sorted(subject[:3] for subject in subjects) == ["out", "pay", "pay", "ref"]
    assert shop.ledger() == ledger


def test_a_refund_made_by_other_means_is_no_difference(shop):
    expect(shop.refund(shop.paid_order("wave"), amount=1_000, external=True), 202)
    shop.pass_time(hours=2)
    reconciled()
    assert shop.cases() == []


def test_a_difference_closes_when_it_goes_and_opens_again_when_it_returns(shop, sandbox):
    expect(shop.refund(shop.paid_order("paystack")), 202)
    shop.settle()
    refund = sandbox.movements(kind="refund")[0]["id"]
    for _ in range(2):
        sandbox.settle(refund, "pending")
        assert "succeeded, but paystack shows" in reconciled(status=1)
        assert shop.cases() == ["difference"]
        sandbox.settle(refund, "succeeded")
        reconciled()
        assert shop.cases() == []


def test_a_difference_that_a_person_has_closed_stays_closed(shop, sandbox):
    shop.paid_order("stripe")
    sandbox.reset(wipe=True)
    reconciled(status=1)
    Case.objects.update(closed_at=Case.objects.get().created_at, closed_by="operator")
    reconciled()
    assert shop.cases() == []


@on_each_provider
def test_a_payment_of_the_wrong_amount_has_one_case(shop, sandbox, provider):
    order = shop.order()
    sandbox.pay(shop.link(order, provider), amount=900)
    assert "Differences: 1" in reconciled(status=1)
    assert (shop.read(order)["status"], shop.cases()) == ("open", ["wrong_amount"])
    assert_true_books(sandbox)


@pytest.mark.parametrize(("refunded", "status"), [(5000, "partially_refunded"), (25_000, "open")])
def test_an_authorisation_captured_and_refunded_unseen_is_no_difference(
    shop, sandbox, refunded, status
):
    order = shop.order(capture="manual")
    url = shop.link(order, "stripe")
    shop.pay(url)
    sandbox.fault("drop", operation="capture", when="after")
    expect(shop.post(f"orders/{order['id']}/capture"), 202)
    shop.work()
    sandbox.dashboard_refund(url, refunded)
    assert shop.read(order)["status"] == "authorized"

    reconciled()
    assert (shop.read(order)["status"], shop.cases()) == (status, [])
    assert_true_books(sandbox)
