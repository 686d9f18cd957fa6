import json

import pytest

from payments.models import Case
from payments.services.actions.cases import close_case
from payments.services.actions.entries import reverse_entry
from payments.services.sync import compare_balances
from tests.payments.balances.steps import assert_explained, compared, enter, open_details, slow
from tests.payments.books.reading import run, succeeds
from tests.support.shop import PROVIDERS, expect, in_background


def earning_seller(shop, provider):
    seller = shop.seller(provider)
    shop.paid_order(provider, splits=[{"seller": seller["id"], "amount": 20_000}])
    shop.sandbox.make_available(provider)
    return seller


@pytest.mark.parametrize("provider", [*map(slow, PROVIDERS[:3]), "wave"])
def test_a_payment_with_no_webhook_and_a_listed_fee_are_read_first(shop, provider):
    shop.sandbox.pay(shop.link(shop.order(), provider))
    assert_explained(shop, provider, 24_750)
    assert shop.events() == ["order.paid"]


def test_the_first_comparison_asks_for_an_opening_balance_and_later_ones_keep_one_true_case(shop):
    shop.sandbox.configure(opening_float=7_000)
    shop.paid_order("paystack")
    first = compared("paystack")
    assert (first.unexplained, first.needs_opening) == (7_000, True)
    assert "opening balance" in first.not_checked
    assert shop.cases() == []

    enter("opening", "paystack", 7_000)
    assert_explained(shop, "paystack", 31_750)
    for more, total in ((500, "500"), (300, "800")):
        shop.sandbox.top_up("paystack", "XOF", more)
        compared("paystack")
        [detail] = open_details()
        assert f"holds {total} F CFA more" in detail
    enter("top_up", "paystack", 500)
    assert "holds 300 F CFA more" in open_details()[0]
    last = enter("top_up", "paystack", 300)
    assert shop.cases() == []
    assert Case.objects.count() == 1

    reverse_entry(last, day=last.day, reason="Not ours", by="finance")
    assert compared("paystack").unexplained == 300
    assert shop.cases() == ["difference"]


@pytest.mark.slow
def test_a_case_that_a_person_closed_comes_back_only_with_another_figure(shop):
    compared("stripe")
    shop.sandbox.top_up("stripe", "XOF", 500)
    compared("stripe")
    close_case(Case.objects.get(), by="finance", reason="Asked Stripe")
    compared("stripe")
    assert shop.cases() == []
    shop.sandbox.top_up("stripe", "XOF", 1)
    compared("stripe")
    assert shop.cases() == ["difference"]


@pytest.mark.parametrize("provider", ["paystack", slow("flutterwave"), slow("wave")])
def test_a_pending_payout_and_its_fee_are_in_transit_and_hide_no_difference(shop, provider):
    seller = earning_seller(shop, provider)
    compared(provider)
    shop.sandbox.configure(payouts="pending")
    expect(shop.payout(seller, 10_000), 202)
    shop.work()
    assert_explained(shop, provider, 14_650, in_transit=-10_100)
    shop.sandbox.top_up(provider, "XOF", 30)
    row = compared(provider)
    assert (row.in_transit, row.unexplained) == (-10_100, 30)


@pytest.mark.slow
def test_a_refund_of_unknown_outcome_that_no_list_shows_is_in_transit(shop):
    order = shop.paid_order("paystack")
    compared("paystack")
    shop.sandbox.configure(list_lag_seconds=600)
    shop.sandbox.fault("drop", "paystack", "refund", when="after")
    expect(shop.refund(order, amount=4_000), 202)
    shop.work()
    assert_explained(shop, "paystack", 20_750, in_transit=-4_000)


@pytest.mark.slow
def test_a_fee_that_a_lagging_list_holds_back_opens_no_case(shop):
    compared("wave")
    shop.sandbox.configure(list_lag_seconds=600)
    shop.sandbox.pay(shop.link(shop.order(), "wave"))
    row = compared("wave")
    assert (row.ledger, row.provider, row.unexplained) == (25_000, 24_750, None)
    assert "payments were not checked" in row.not_checked
    assert shop.cases() == []
    shop.sandbox.advance(600)
    assert_explained(shop, "wave", 24_750)


@pytest.mark.parametrize("when", [slow("before"), "after"])
def test_a_payment_made_while_the_balance_is_read_is_no_difference(shop, when):
    compared("paystack")
    url = shop.link(shop.order(), "paystack")
    shop.sandbox.fault("hold", "paystack", "read", when=when, contains="/balance")
    with in_background(lambda: compared("paystack")) as reading:
        shop.sandbox.wait_held()
        shop.pay(url)
        shop.sandbox.release()
        assert reading.result().unexplained == 0
    assert shop.cases() == []


def test_the_command_shows_what_it_could_not_read_and_keeps_the_case(shop, settings):
    settings.PAYONCE_PROVIDERS = {"paystack": settings.PAYONCE_PROVIDERS["paystack"]}
    shop.paid_order("paystack")
    assert "24750" in succeeds("balances")
    shop.sandbox.top_up("paystack", "NGN", 1999)
    naira, francs = json.loads(succeeds("balances", "--json"))
    names = ("account", "currency", "ledger", "provider", "unexplained")
    assert [naira[name] for name in names] == ["paystack", "NGN", 0, 1999, 1999]
    assert [francs[name] for name in names] == ["paystack", "XOF", 24_750, 24_750, 0]

    shop.sandbox.configure(balance_unauthorized=True)
    status, output = run("balances", "--json")
    francs = json.loads(output.rpartition("]")[0] + "]")[1]
    assert [francs[name] for name in names] == ["paystack", "XOF", 24_750, None, None]
    assert (status, "could not be read" in francs["not_checked"]) == (1, True)
    assert shop.cases() == ["difference"]


@pytest.mark.slow
def test_an_account_that_was_never_read_still_has_a_row(shop):
    shop.sandbox.configure(balance_unauthorized=True)
    assert compared("stripe", "").provider is None
    shop.sandbox.configure(balance_unauthorized=False)
    assert "" not in [row.currency for row in compare_balances(["stripe"])]
