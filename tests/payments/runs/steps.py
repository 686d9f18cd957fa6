"""Steps that the tests of payout runs share."""

from tests.support.shop import expect


def earn(shop, *shares, currency="XOF", **terms):
    """One paid order, with a share for each (seller, amount)."""
    splits = [{"seller": seller["id"], "amount": amount} for seller, amount in shares]
    total = sum(amount for _, amount in shares) + 1000
    return shop.paid_order("stripe", total, currency, splits=splits, **terms)


def sellers_owed(shop, *amounts, provider="wave"):
    sellers = [shop.seller(provider, payouts="scheduled") for _ in amounts]
    earn(shop, *zip(sellers, amounts, strict=True))
    return sellers


def ask(shop, reference="week-1", **terms):
    return shop.post("payout-runs", {"reference": reference, "currency": "XOF", **terms})


def run_now(shop, reference="week-1", **terms):
    run = expect(ask(shop, reference, **terms), 202)
    shop.settle(rounds=1)
    return standing(shop, run)


def standing(shop, run):
    return expect(shop.get(f"payout-runs/{run['id']}"), 200)


def lines(shop, run, **query):
    return expect(shop.get(f"payout-runs/{run['id']}/sellers", **query), 200)["results"]


def outcomes(rows):
    return {row["seller"]: (row["amount"], row["reason"]) for row in rows}


def paid(shop):
    return sorted(shop.moved("payout"))


def refuse_payouts(shop, times=1):
    shop.sandbox.fault("refuse", "wave", "payout", times=times)
