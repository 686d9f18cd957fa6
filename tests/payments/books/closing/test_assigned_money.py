"""Money that finance assigns before closing its month leaves `unmatched` in that month."""

import pytest

from payments.models import Case, Dispute, Order, Posting, Seller
from payments.services.actions.cases import close_case
from tests.payments.balances.steps import assign_all, compared
from tests.payments.books.closing.steps import (
    close,
    column,
    export,
    move_postings_to,
    only_these_providers,
)
from tests.payments.books.reading import succeeds


@pytest.fixture
def shop(shop, settings):
    only_these_providers(shop, settings, "paystack")
    shop.sandbox.configure(fee_bps=100)
    return shop


def closing_balances(month):
    totals = column(export("--month", month, format="trial-balance"), "closing")
    return {account: amount for (_, account), amount in totals.items()}


def test_a_payment_and_its_refund_become_their_orders_in_their_own_month(shop):
    shop.order()
    charge = shop.sandbox.stray_payment("paystack", 25_000, "XOF")
    shop.sandbox.dashboard_refund(charge["id"], 5_000)
    compared("paystack")
    move_postings_to("2024-06-15 12:00")
    assign_all("order", Order.objects.get())
    expected = {"provider:paystack": 19_750, "fees": 250, "sales": -20_000}
    assert closing_balances("2024-06") == expected


def test_a_payout_becomes_its_sellers_in_its_own_month(shop):
    seller = shop.seller("paystack")
    shop.sandbox.dashboard_payout("paystack", 9_000, "XOF")
    compared("paystack")
    move_postings_to("2024-06-15 12:00")
    before = closing_balances("2024-06")
    assign_all("seller", Seller.objects.get())
    before[f"seller:{seller['id']}"] = before.pop("unmatched")
    assert closing_balances("2024-06") == before


def test_what_follows_a_lost_dispute_has_its_date_and_not_that_of_its_opening(shop):
    charge = shop.sandbox.stray_payment("paystack", 25_000, "XOF")
    shop.sandbox.dispute(charge["id"])
    compared("paystack")
    assign_all("other_system")
    shop.sandbox.dispute(charge["id"], "lost")
    shop.deliver()
    succeeds("verify_books")
    lost, followed = Posting.objects.order_by("-id")[:2][::-1]
    assert (lost.subject_id[:3], followed.dated_at) == (Dispute.id_prefix, lost.dated_at)


def test_money_of_a_closed_month_changes_hands_in_the_next(shop):
    shop.order()
    shop.sandbox.stray_payment("paystack", 25_000, "XOF")
    compared("paystack")
    move_postings_to("2024-06-15 12:00")
    close_case(Case.objects.get(), by="finance", reason="Still looking")
    close()
    assign_all("order", Order.objects.get())
    assert closing_balances("2024-06")["unmatched"] == -25_000
    assert "unmatched" not in closing_balances("2024-07")
