"""A marketplace's requests: sellers, their shares, refunds and payouts."""

import uuid

from sandbox.drill.play import DESTINATIONS
from tests.benchmarks.traffic import PRICE, api_request

PAID_AT = "wave"
SHARE = PRICE * 4 // 5


def new_seller(api_key, number):
    terms = {"name": "A seller", "provider": PAID_AT, "destination": DESTINATIONS[PAID_AT](number)}
    return _new(api_key, "sellers", **terms)


def shared_with(seller):
    """The terms of an order."""
    return {"splits": [{"seller": seller, "amount": SHARE}], "commission_bps": 1000}


def new_refund(api_key, order):
    return _new(api_key, "refunds", order=order)


def new_payout(api_key, seller, amount):
    return _new(api_key, "payouts", seller=seller, amount=amount, currency="XOF")


def _new(api_key, path, **terms):
    return api_request(api_key, f"/api/{path}", {"reference": uuid.uuid4().hex, **terms})
