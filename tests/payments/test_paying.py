import pytest

from tests.support.shop import PROVIDERS, expect


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_order_is_paid_refunded_and_paid_out(shop, provider):
    seller = shop.seller(provider, payouts="automatic")
    splits = [{"seller": seller["id"], "amount": 25_000}]
    order = shop.paid_order(provider, splits=splits, commission_bps=1000)
    assert (order["status"], order["amount_paid"]) == ("paid", 25_000)
    shop.settle()
    expect(shop.refund(order), 202)
    shop.settle()

    assert [shop.moved(kind) for kind in ("charge", "payout", "refund")] == [
        [25_000],
        [22_500],
        [25_000],
    ]
    assert shop.events(order) == ["order.paid", "payout.succeeded", "refund.succeeded"]
    assert shop.ledger() == {f"provider:{provider}": -22_500, f"seller:{seller['id']}": 22_500}
    assert shop.cases() == []
