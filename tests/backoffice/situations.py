"""The troubles that bring people to the back-office, made through the API and the fakes."""

from datetime import timedelta

from django.db.models.functions import Now

from payments.models import Event, Operation, Payment, Payout
from tests.support.shop import expect
from tests.webhooks.steps import pay_and_post, post_new_webhooks, process_all
from webhooks.models import Endpoint, InboundDelivery, OutboundDelivery

CUSTOMER = {"name": "Awa Diop", "email": "Awa.Diop@example.com", "phone": "+221 77 123 45 67"}
ENDPOINT_SECRET = "whsec_dGhlIGVuZHBvaW50J3Mgc2VjcmV0"


def payment_of(order, role="kept"):
    return Payment.objects.get(order=order["id"], role=role).id


def stuck_key(shop, key="checkout-7f3a", **fields):
    """An order whose link was made at Stripe, but whose checkout never heard back."""
    order = shop.order(**fields)
    shop.sandbox.fault("drop", "stripe", "start", when="after", times=None)
    expect(shop.checkout(order, key=key), 503)
    shop.sandbox.heal()
    shop.pass_time(seconds=61)
    return order


def unknown_refund(shop):
    """A refund that never reached Paystack, which we cannot know."""
    order = shop.paid_order("paystack")
    refund = expect(shop.refund(order), 202)
    shop.sandbox.fault("drop", "paystack", "refund")
    shop.settle(4)
    return order, Operation.objects.get(refund=refund["id"])


def failed_payout(shop):
    seller = shop.seller("wave", payouts="automatic")
    shop.sandbox.fault("refuse", "wave", "payout")
    shop.paid_order(splits=[{"seller": seller["id"], "amount": 25_000}], commission_bps=1000)
    shop.settle(1)
    return Payout.objects.get(seller=seller["id"], status="failed")


def parked_webhook(shop):
    order = pay_and_post(shop)
    InboundDelivery.objects.filter(status="due").update(
        status="parked",
        order=order["id"],
        due_at=None,
        finished_at=Now(),
        last_error="The provider does not show what the webhook announced.",
    )
    return order, InboundDelivery.objects.filter(order=order["id"]).first()


def failed_delivery(shop):
    """Rows alone: no worker runs, so nothing is ever posted to this address."""
    endpoint, _ = Endpoint.objects.get_or_create(
        id=f"we_{'1' * 32}",
        merchant=shop.merchant,
        url="https://shop.example.com/hooks",
        defaults={"scopes": ["payments"], "secret": ENDPOINT_SECRET},
    )
    return OutboundDelivery.objects.create(
        event=Event.objects.get(order=shop.paid_order()["id"]),
        endpoint=endpoint,
        status="failed",
        armed_at=Now() - timedelta(days=3),
        finished_at=Now(),
        tries=40,
        last_error="HTTP 500",
    )


def paid_twice(shop, **fields):
    order = shop.order(**fields)
    left, kept = shop.link(order, "paystack"), shop.link(order, "wave")
    for url in (kept, left):
        shop.sandbox.pay(url)
        post_new_webhooks(shop)
        process_all()
    return order


def busy_day(shop):
    """Something on every page."""
    failed_payout(shop)
    unknown_refund(shop)
    failed_delivery(shop)
    for provider in ("stripe", "flutterwave"):
        pay_and_post(shop, provider)
    process_all()
    expect(shop.checkout(shop.order(), flow="embedded"), 200)
    stuck_key(shop, reference="CMD-1043")
    order = paid_twice(shop, reference="CMD-1042", customer=CUSTOMER)
    parked_webhook(shop)
    return order
