"""Money that reaches a seller after a payout was asked for, and before it leaves, counts too."""

import pytest

from payments.services.actions.approvals import set_approval_limit
from tests.payments.books.reading import reconciled
from tests.payments.steps import BY, shared
from tests.support.shop import expect


@pytest.mark.parametrize("how", ["found", "by_hand"])
def test_a_payout_that_is_found_or_booked_meanwhile_counts_in_the_day(shop, how):
    set_approval_limit("XOF", 10_000, **BY)
    seller = shop.seller("stripe", destination={"account": "acct_dashboard"})
    shop.paid_order(splits=shared(seller))
    payout = expect(shop.payout(seller, 6000), 202)
    assert payout["waiting_for"] is None
    if how == "found":
        shop.sandbox.dashboard_payout("stripe", 5000, "XOF")
        reconciled(status=1)
    else:
        assert shop.payout(seller, 5000, external=True).status_code < 300
    assert shop.read(seller)["balances"] == {"XOF": 14_000}
    shop.work()
    assert shop.read(payout)["waiting_for"] == "approval"
    assert 6000 not in shop.moved("payout")
