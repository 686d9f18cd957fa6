"""Orders, their payments and their disputes."""

from datetime import UTC, datetime, timedelta

from payments.models import Case
from payments.services.decisions import close_case
from tests.backoffice.situations import CUSTOMER
from tests.support.shop import PROVIDERS, expect
from tests.upgrade.released.shop import BY
from tests.upgrade.released.situations import in_flight, settled


@settled
def orders_in_each_status(shop):
    for provider in PROVIDERS:
        shop.paid_order(provider, customer=CUSTOMER, description="Pagne tissé", metadata={"a": "b"})
        expect(shop.refund(shop.paid_order(provider)), 202)
        # Wave refunds only in full, so a part is repaid by other means.
        expect(shop.refund(shop.paid_order(provider), amount=900, external=provider == "wave"), 202)
        canceled = shop.order()
        shop.link(canceled, provider)
        expect(shop.post(f"orders/{canceled['id']}/cancel"), 202)


@settled
def captured_in_part(shop):
    order = shop.paid_order("stripe", 5000, "EUR", capture="manual")
    expect(shop.post(f"orders/{order['id']}/capture", {"amount": 4000}), 202)


@settled
def refused_request(shop):
    order = shop.order(expires_at=(datetime.now(UTC) + timedelta(days=30)).isoformat())
    expect(shop.checkout(order, amount=1), 409, "amount_mismatch")


@settled
def stripe_disputes(shop):
    seller = shop.seller()
    for statuses in (["open"], ["open", "won"], ["open", "lost"]):
        shop.paid_order("stripe", splits=[{"seller": seller["id"], "amount": 20_000}])
        for status in statuses:
            shop.sandbox.dispute(shop.latest("charge"), status)
            shop.deliver()


@settled
def dispute_case(shop):
    order = shop.paid_order("paystack")
    shop.sandbox.dispute(shop.latest("charge"))
    return order


@settled
def wrong_amount(shop):
    order = shop.order()
    shop.pay(shop.link(order, "flutterwave"), amount=24_000)
    return order


@settled
def stray_payment_whose_case_is_closed(shop):
    shop.sandbox.stray_payment("paystack", 7000, "XOF")
    shop.deliver()
    close_case(Case.objects.filter(kind="unmatched").latest("id"), **BY)


@in_flight
def open_links(shop):
    orders = {provider: shop.order() for provider in PROVIDERS}
    expect(shop.checkout(shop.order(), flow="embedded"), 200)
    return [{"order": order, "url": shop.link(order, name)} for name, order in orders.items()]


@in_flight
def pending_checkout(shop):
    """Stripe made the link, and every reply was lost."""
    order = shop.order(31_000)
    request = {"key": "pending-checkout", "token": order["client_token"]}
    shop.sandbox.fault("drop", "stripe", "start", when="after", times=None)
    expect(shop.checkout(order, **request), 503)
    return {"order": order, **request}


@in_flight
def pending_cancel(shop):
    order = shop.order()
    url = shop.link(order)
    shop.sandbox.fault("drop", "stripe", times=None)
    expect(shop.post(f"orders/{order['id']}/cancel", key="pending-cancel"), 503)
    return {"order": order, "url": url, "key": "pending-cancel"}
