"""Refunds of each origin, and at each stage."""

from payments.models import Case, Refund
from payments.services.decisions import close_case
from tests.backoffice.situations import paid_twice
from tests.support.shop import expect
from tests.upgrade.released.shop import BY
from tests.upgrade.released.situations import in_flight, settled


@settled
def surplus_refund(shop):
    paid_twice(shop, amount=2100)


@settled
def found_refund(shop):
    shop.paid_order("stripe")
    shop.sandbox.dashboard_refund(shop.latest("charge"), 2200)


@settled
def refund_out_of_a_share(shop):
    splits = [{"seller": shop.seller()["id"], "amount": 20_000}]
    order = shop.paid_order("stripe", splits=splits, commission_bps=1000)
    borne = [splits[0] | {"amount": 2300}]
    expect(shop.refund(order, amount=2300, splits=borne, reason="One was torn"), 202)


@in_flight
def refund_that_flutterwave_may_retry(shop):
    order = shop.paid_order("flutterwave", 3000)
    shop.sandbox.configure("flutterwave", refunds="pending")
    refund = expect(shop.refund(order), 202)
    shop.send(refund)
    shop.sandbox.configure("flutterwave", refunds="succeed")
    shop.sandbox.settle(shop.latest("refund"), "failed")
    shop.deliver()
    assert Refund.objects.filter(id=refund["id"], status="failed", reserved=True).exists()
    return {"order": order, "refund": refund, "at_provider": shop.latest("refund")}


@in_flight
def queued_refund(shop):
    return expect(shop.refund(shop.paid_order("flutterwave"), amount=3100), 202)


@in_flight
def unknown_refund_that_left(shop):
    return _unknown(shop, "paystack", 3200, lost="after")


@in_flight
def unknown_refund_that_stripe_never_got(shop):
    return _unknown(shop, "stripe", 3300, lost="before")


@in_flight
def unknown_refund_that_paystack_never_got(shop):
    """Paystack would refund again on a repeat, so only a person can end this one."""
    return _unknown(shop, "paystack", 3400, lost="before")


def _unknown(shop, provider, amount, *, lost):
    refund = expect(shop.refund(shop.paid_order(provider), amount=amount), 202)
    shop.sandbox.fault("drop", provider, "refund", when=lost, times=None)
    assert shop.send(refund).status == "unknown"
    return refund


@settled
def lost_dispute_booked_as_a_refund(shop):
    """As that release's runbook said to."""
    order = shop.paid_order("flutterwave")
    for status in ("open", "lost"):
        shop.sandbox.dispute(shop.latest("charge"), status, amount=2400)
        shop.deliver()
    expect(shop.refund(order, amount=2400, external=True), 202)
    close_case(Case.objects.get(order=order["id"]), **BY)
    return order


@settled
def wrong_amount_whose_case_was_closed(shop):
    order = shop.order()
    shop.pay(shop.link(order, "paystack"), amount=2500)
    close_case(Case.objects.get(order=order["id"]), **BY)
    return order
