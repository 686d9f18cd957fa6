"""Sellers, their shares and their payouts."""

from datetime import timedelta

from payments.services.decisions import declare_never_happened
from tests.support.shop import PROVIDERS, expect
from tests.upgrade.released.shop import BY
from tests.upgrade.released.situations import in_flight, settled


@settled
def requested_payouts(shop):
    sellers = [shop.seller(provider) for provider in PROVIDERS]
    splits = [{"seller": seller["id"], "amount": 6000} for seller in sellers]
    shop.paid_order(splits=splits, commission_bps=250)
    for seller in sellers:
        expect(shop.payout(seller, 4100), 202)


@settled
def shares_held_and_released(shop):
    held, released = (shop.seller(payouts="automatic") for _ in range(2))
    splits = [{"seller": held["id"], "amount": 4200}, {"seller": released["id"], "amount": 4300}]
    order = shop.paid_order(splits=splits, hold=True)
    expect(shop.post(f"orders/{order['id']}/release", {"seller": released["id"]}), 200)
    expect(shop.post(f"sellers/{held['id']}", {"payouts": "paused"}), 200)


@settled
def payout_failed_and_retried(shop):
    expect(shop.post(f"payouts/{refused_payout(shop, 4400)['id']}/retry"), 202)


@settled
def automatic_payout_never_retried(shop):
    return refused_payout(shop, 4500)


@settled
def found_payouts(shop):
    """One went to a seller's account, and one to nobody's."""
    sent = shop.sandbox.dashboard_payout("stripe", 4700, "XOF")
    shop.seller("stripe", destination=sent["destination"])
    shop.sandbox.dashboard_payout("paystack", 4600, "XOF")


@settled
def shares_left_in_a_balance(shop):
    """One was earned on request, and one during a pause."""
    seller = shop.seller()
    for amount, then in [(6100, "paused"), (6200, "automatic")]:
        shop.earn(seller, amount)
        expect(shop.post(f"sellers/{seller['id']}", {"payouts": then}), 200)
    return {"seller": seller, "automatic": [{"provider": "wave", "amount": 6200}]}


@in_flight
def queued_payout(shop):
    """At Paystack, where a recipient must be made first."""
    seller = shop.seller("paystack")
    shop.earn(seller)
    return expect(shop.payout(seller, 5100), 202)


@in_flight
def queued_automatic_payout(shop):
    return shop.payout_of(shop.earn(shop.seller(payouts="automatic"), 5200))


@in_flight
def payout_turned_up_after_its_retry(shop):
    return _turned_up(shop, 5300, lambda first: shop.post(f"payouts/{first['id']}/retry"))


@in_flight
def payout_turned_up_after_a_new_reference(shop):
    return _turned_up(shop, 5400, lambda first: shop.payout({"id": first["seller"]}, 5400))


def refused_payout(shop, amount):
    payout = shop.payout_of(shop.earn(shop.seller(payouts="automatic"), amount))
    shop.sandbox.fault("refuse", "wave", "payout")
    assert shop.send(payout).status == "refused"
    return payout


def _turned_up(shop, amount, replace):
    """The seller has other earnings, so its balance does not stop the replacement."""
    seller = shop.seller("stripe")
    shop.earn(seller)
    first = expect(shop.payout(seller, amount), 202)
    shop.sandbox.configure("stripe", list_lag_seconds=3600)
    shop.sandbox.fault("drop", "stripe", "payout", when="after")
    operation = shop.send(first)
    operation.last_sent_at -= timedelta(minutes=31)
    operation.save()
    declare_never_happened(operation, **BY)
    replacement = expect(replace(first), 202)
    shop.sandbox.configure("stripe", list_lag_seconds=0)
    shop.deliver()
    assert [shop.read(p)["status"] for p in (first, replacement)] == ["succeeded", "pending"]
    return {"first": first, "replacement": replacement}
