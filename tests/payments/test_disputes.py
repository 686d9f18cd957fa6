"""A dispute reserves its amount at every provider, and its result is booked."""

import importlib

import pytest
from django.apps import apps

from payments.models import Case, Dispute, Payment
from payments.services.actions.cases import close_case
from payments.services.actions.resolutions import record_dispute_result
from payments.services.base.errors import Refusal
from tests.payments.books.reading import reconciled
from tests.payments.steps import BY, balance, charge, shared
from tests.support.shop import at_once, expect

everywhere = pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])


def dispute(shop, status="open", **terms):
    shop.sandbox.dispute(charge(shop), status, **terms)
    shop.deliver()


@everywhere
@pytest.mark.parametrize(("result", "left"), [("won", 25_000), ("lost", 0)])
def test_a_dispute_is_reserved_told_and_booked(shop, provider, result, left):
    seller = shop.seller()
    order = shop.paid_order(provider, splits=shared(seller))
    dispute(shop)
    assert (shop.read(order)["amount_disputed"], shop.read(seller)["balances"]) == (
        25_000,
        {"XOF": 0},
    )
    expect(shop.refund(order), 409, "amount_exceeds_refundable")
    with pytest.raises(Refusal, match="reserved"):
        close_case(Case.objects.get(), **BY)

    shop.sandbox.dispute(charge(shop), result)
    news = shop.webhooks()
    at_once(*[lambda: shop.deliver(news)] * 3)
    reconciled()
    assert shop.events(order) == ["order.paid", "order.disputed", f"dispute.{result}"]
    event = shop.get("events", type=f"dispute.{result}").json()["results"][0]
    assert (event["data"]["id"], event["data"]["amount_disputed"]) == (order["id"], 25_000 - left)
    assert (balance(shop, seller), shop.cases()) == (left, [])
    assert shop.ledger().get(f"provider:{provider}", 0) == left


@everywhere
def test_a_dispute_whose_webhook_was_lost_stops_a_refund(shop, provider):
    order = shop.paid_order(provider)
    shop.sandbox.dispute(charge(shop))
    refund = expect(shop.refund(order), 202)
    shop.work()
    assert shop.read(refund)["failure_code"] == "amount_exceeds_refundable"
    assert shop.sandbox.calls(operation="refund") == []


@everywhere
def test_a_dispute_that_the_list_does_not_show_yet_is_reserved(shop, provider):
    order = shop.paid_order(provider)
    shop.sandbox.configure(list_lag_seconds=600)
    dispute(shop, amount=5000)
    expect(shop.refund(order, amount=25_000), 409, "amount_exceeds_refundable")
    shop.sandbox.advance(601)
    shop.settle(1)
    assert (shop.read(order)["amount_disputed"], shop.cases()) == (5000, ["dispute"])
    assert shop.events(order).count("order.disputed") == 1


def test_an_inquiry_withdraws_nothing(shop):
    seller = shop.seller()
    order = shop.paid_order(splits=shared(seller))
    dispute(shop, "inquiry")
    assert (shop.read(order)["amount_disputed"], balance(shop, seller)) == (0, 25_000)
    expect(shop.refund(order), 202)
    shop.work()
    assert shop.moved("refund") == [25_000]


def test_an_inquiry_that_becomes_a_chargeback_is_reserved_and_told(shop):
    order = shop.paid_order()
    dispute(shop, "inquiry")
    dispute(shop)
    assert (shop.read(order)["amount_disputed"], shop.ledger()) == (25_000, {})
    assert (shop.events(order).count("order.disputed"), shop.cases()) == (2, ["dispute"])


def test_the_rest_of_a_dispute_lost_in_part_is_released(shop):
    seller = shop.seller()
    order = shop.paid_order("paystack", splits=shared(seller))
    dispute(shop)
    dispute(shop, "lost", amount=10_000)
    assert (shop.read(order)["amount_disputed"], balance(shop, seller)) == (10_000, 15_000)


@pytest.mark.parametrize("listed", ["named", "unnamed"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_lost_dispute_that_is_also_listed_as_a_refund_counts_once(shop, listed, step):
    shop.sandbox.configure(lost_dispute_as_refund=listed)
    seller = shop.seller()
    order = shop.paid_order("paystack", splits=shared(seller))
    dispute(shop, amount=10_000)
    shop.sandbox.dispute(charge(shop), "lost")
    shop.deliver(shop.webhooks()[::step])
    reconciled()
    assert (shop.read(order)["amount_disputed"], balance(shop, seller)) == (10_000, 15_000)
    # An unnamed one may be a dashboard refund as well, which only a person can tell.
    cases = ["attention"] if listed == "unnamed" else []
    assert (shop.ledger()["provider:paystack"], shop.cases()) == (15_000, cases)


def test_a_dashboard_refund_at_flutterwave_is_not_taken_for_a_lost_dispute(shop):
    shop.paid_order("flutterwave")
    dispute(shop)
    shop.sandbox.dashboard_refund(charge(shop))
    shop.sandbox.dispute(charge(shop), "lost")
    shop.settle(2)
    assert shop.ledger()["provider:flutterwave"] == -25_000
    assert "wrong_amount" in shop.cases()


@pytest.mark.parametrize("provider", ["paystack", "flutterwave"])
@pytest.mark.parametrize(("won", "left"), [(True, 25_000), (False, 0)])
def test_finance_records_a_result_that_cannot_be_read(shop, provider, won, left):
    shop.sandbox.configure(dispute_list_unauthorized=True)
    seller = shop.seller()
    order = shop.paid_order(provider, splits=shared(seller))
    dispute(shop)
    expect(shop.refund(order), 409, "amount_exceeds_refundable")

    assert record_dispute_result(Dispute.objects.get(), won=won, **BY)
    assert not record_dispute_result(Dispute.objects.get(), won=not won, **BY)
    dispute(shop, "won" if won else "lost")
    assert (balance(shop, seller), shop.cases()) == (left, [])
    assert shop.events(order)[-1] == ("dispute.won" if won else "dispute.lost")


def test_finance_cannot_end_a_dispute_that_its_provider_shows_as_open(shop):
    seller = shop.seller()
    shop.paid_order("flutterwave", splits=shared(seller))
    dispute(shop)
    with pytest.raises(Refusal, match="still open"):
        record_dispute_result(Dispute.objects.get(), won=True, **BY)
    assert (balance(shop, seller), shop.cases()) == (0, ["dispute"])


def test_a_surplus_whose_dispute_is_won_is_owed_again(shop):
    order = shop.order()
    left, kept = shop.link(order, "paystack"), shop.link(order, "stripe")
    shop.pay(kept)
    shop.pay(left)
    dispute(shop, "lost")
    shop.work()
    assert (shop.moved("refund"), shop.cases()) == ([], [])
    dispute(shop, "won")
    assert shop.cases() == ["surplus"]


def test_a_reopened_dispute_has_a_case_though_another_kind_of_case_is_open_on_it(shop):
    shop.sandbox.configure(lost_dispute_as_refund="unnamed")
    shop.paid_order("paystack")
    dispute(shop)
    dispute(shop, "lost")
    reconciled()
    assert shop.cases() == ["attention"]
    dispute(shop)
    assert {"attention", "dispute"} <= set(shop.cases())


def test_a_chargeback_has_a_case_though_its_inquirys_was_closed(shop):
    shop.paid_order()
    dispute(shop, "inquiry")
    close_case(Case.objects.get(), **BY)
    dispute(shop)
    assert shop.cases() == ["dispute"]


def test_an_unrelated_external_refund_does_not_hide_a_migrated_dispute(shop):
    order = shop.paid_order("flutterwave")
    payment = Payment.objects.get()
    theirs = shop.sandbox.dispute(charge(shop))
    shop.webhooks()
    # All that 0.1.0 kept of it. Then the shop hands 500 back in cash.
    Case.objects.create(
        kind="dispute", subject_id=payment.id, occasion=theirs["id"], order_id=order["id"]
    )
    expect(shop.refund(order, amount=500, external=True), 202)
    migration = importlib.import_module("payments.migrations.0003_positions_from_records")
    migration.record_unread_disputes(apps, None)
    shop.settle(1)
    shop.refund(order)
    shop.settle(1)
    assert shop.moved("refund") == []


def test_a_chargeback_after_a_refund_leaves_a_case_when_the_dispute_ends(shop):
    expect(shop.refund(shop.paid_order()), 202)
    shop.settle(1)
    for status in ("open", "lost"):
        shop.sandbox.dispute(shop.sandbox.movements(kind="charge")[0]["id"], status)
        shop.deliver()
    assert shop.cases() == ["wrong_amount"]
