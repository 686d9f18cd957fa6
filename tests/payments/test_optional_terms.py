"""A split's own commission, and a payout's description."""

import pytest

from payments.models import Operation, Order, Payout
from payments.services.base.references import digest
from payments.services.ledger.verifying import differences
from tests.payments.runs.steps import earn, refuse_payouts
from tests.support.shop import expect

ORDER = {"reference": "r", "amount": 30_000, "currency": "XOF", "commission_bps": 1000}


def test_a_splits_commission_overrides_the_rate_and_goes_back_with_a_refund(shop):
    sellers = [shop.seller() for _ in range(3)]
    own = [{"commission": 2500}, {"commission": 0}, {}]
    splits = [{"seller": s["id"], "amount": 10_000, **c} for s, c in zip(sellers, own, strict=True)]
    order = shop.paid_order(**ORDER, splits=splits)
    assert [split["net"] for split in order["splits"]] == [7500, 10_000, 9000]

    expect(shop.post("orders", ORDER | {"splits": splits}), 200)
    other = [*splits[:2], splits[2] | {"commission": 999}]
    expect(shop.post("orders", ORDER | {"splits": other}), 409, "reference_conflict")
    expect(shop.refund(order, amount=4000, splits=[splits[0] | {"amount": 4000}]), 400)
    part = {"seller": sellers[0]["id"], "amount": 4000}
    expect(shop.refund(order, amount=4000, splits=[part]), 202)
    shop.settle(rounds=1)
    assert shop.read(sellers[0])["balances"] == {"XOF": 4500}
    assert (shop.ledger()["commission"], list(differences())) == (-2500, [])


@pytest.mark.parametrize("commission", [-1, 10_001, 1.5])
def test_a_commission_outside_its_split_is_refused(shop, commission):
    split = {"seller": shop.seller()["id"], "amount": 10_000, "commission": commission}
    answer = expect(shop.post("orders", ORDER | {"splits": [split]}), 400)
    assert [error["field"] for error in answer["errors"]] == ["splits.0.commission"]


def test_without_them_a_request_has_the_digest_that_it_always_had(shop):
    seller = shop.seller()
    shop.paid_order(**ORDER, splits=[{"seller": seller["id"], "amount": 9000, "commission": None}])
    expect(shop.payout(seller, 1000, description=""), 202)
    terms = {"amount": 30_000, "currency": "XOF", "description": "", "capture": "automatic"}
    terms |= {"return_url": "", "expires_at": None, "metadata": {}}
    terms |= {"commission_bps": 1000, "hold": False}
    assert Order.objects.get().request_digest == digest(terms, {seller["id"]: 9000})
    assert Payout.objects.get().request_digest == digest(seller["id"], 1000, "XOF")


def test_a_description_goes_to_the_provider_with_the_payout_and_its_retry(shop):
    seller = shop.seller()
    earn(shop, (seller, 9000))
    refuse_payouts(shop)
    payout = expect(shop.payout(seller, 5000, reference="p", description="Ventes mai"), 202)
    expect(shop.payout(seller, 5000, reference="p"), 409, "reference_conflict")
    expect(shop.payout(seller, 1000, description="x" * 201), 400)
    shop.work()
    assert expect(shop.post(f"payouts/{payout['id']}/retry"), 202)["description"] == "Ventes mai"
    shop.work()
    sends = Operation.objects.filter(kind="payout")
    assert [send.request.description for send in sends] == ["Ventes mai"] * 2
    assert "Ventes mai" in str(shop.sandbox.calls("wave", "payout")[-1])
