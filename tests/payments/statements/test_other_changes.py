"""A statement closes on the balance through runs, waits, finance's decisions and a restore."""

import pytest

from payments.models import Seller
from payments.services.actions.unmatched import undo_assignment
from tests.payments.balances.steps import assign_all, compared
from tests.payments.books.conftest import backup  # noqa: F401
from tests.payments.books.reading import succeeds
from tests.payments.runs.steps import run_now, sellers_owed
from tests.payments.statements.reading import whole


@pytest.mark.slow
def test_each_change_has_its_line(shop, backup):  # noqa: F811
    def closes_on(balance):
        statement = whole(shop, seller)
        assert statement["closing"] == shop.read(seller)["balances"]["XOF"] == balance
        succeeds("verify_books")
        return [(line["type"], line["amount"]) for line in statement["results"]]

    (seller,) = sellers_owed(shop, 5_000)
    charge = shop.sandbox.stray_payment("stripe", 3_000, "XOF")
    shop.deliver()
    [given] = assign_all("seller", Seller.objects.get())
    closes_on(8_000)
    shop.sandbox.dashboard_refund(charge["id"], 1_000)
    shop.deliver()
    closes_on(7_000)
    undo_assignment(given, by="finance", reason="Wrong row")
    closes_on(5_000)
    assign_all("write_off")

    by_hand = shop.sandbox.dashboard_payout("paystack", 400, "XOF")
    compared("paystack")
    assign_all("seller", Seller.objects.get())
    closes_on(4_600)
    shop.sandbox.settle(by_hand["id"], "reversed")
    shop.deliver()
    earlier = closes_on(5_000)

    backup.take()
    shop.sandbox.set_balance("wave", "XOF", 0)
    run_now(shop)
    assert (shop.moved("payout"), closes_on(0)) == ([], [*earlier, ("payout", -5_000)])
    shop.sandbox.top_up("wave", "XOF", 9_000)
    shop.settle()
    assert (shop.moved("payout"), closes_on(0)) == ([5_000], [*earlier, ("payout", -5_000)])

    backup.restore()
    closes_on(5_000)
    shop.settle(rounds=2)
    succeeds("resume")
    run_now(shop)
    assert (shop.moved("payout"), closes_on(0)) == ([5_000], [*earlier, ("payout", -5_000)])
