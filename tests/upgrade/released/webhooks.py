"""Webhooks from the providers, and deliveries to the shop."""

from datetime import timedelta

from django.conf import settings
from django.db.models.functions import Now

from payments.models import Payment
from payments.services import outgoing
from tests.backoffice import situations
from tests.support.shop import expect
from tests.upgrade.released.derived import id_of_found
from tests.upgrade.released.situations import in_flight, settled
from tests.webhooks.steps import deliver_all, post_new_webhooks
from webhooks.models import OutboundDelivery
from webhooks.outbox.deliveries import announce


@settled
def parked_webhook(shop):
    situations.parked_webhook(shop)


@in_flight
def due_webhook_of_a_refund(shop):
    """Nothing but the stored webhook tells of this refund."""
    shop.paid_order("stripe")
    refund = shop.sandbox.dashboard_refund(shop.latest("charge"), 7100)
    post_new_webhooks(shop)
    return {"id": id_of_found("ref", "stripe", refund["id"]), "provider": "stripe", "amount": 7100}


@in_flight
def due_webhook_of_a_surplus(shop):
    order = shop.order(7200)
    left, kept = shop.link(order, "paystack"), shop.link(order, "wave")
    shop.pay(kept)
    shop.sandbox.pay(left)
    post_new_webhooks(shop)
    assert Payment.objects.filter(order=order["id"]).count() == 1
    payment = id_of_found("pay", "paystack", shop.latest("charge"))
    refund = outgoing.refund_id(shop.merchant, outgoing.surplus_reference(payment))
    return {"id": refund, "provider": "paystack", "amount": 7200}


@in_flight
def endpoints(shop):
    """One event is delivered, one is on its way, and one has no delivery yet."""
    working, dead = (
        expect(shop.post("webhook-endpoints", {"url": settings.ADDRESSES[name]}), 201)
        for name in ("receiver", "nowhere")
    )
    rotated = expect(shop.post(f"webhook-endpoints/{working['id']}/rotate"), 200)
    last_before = expect(shop.get("events", limit=500), 200)["results"][-1]["id"]

    shop.paid_order("wave")
    announce()
    OutboundDelivery.objects.filter(endpoint=dead["id"]).update(armed_at=Now() - timedelta(days=3))
    deliver_all()
    shop.paid_order("wave")
    announce()
    expect(shop.post(f"webhook-endpoints/{dead['id']}/disable"), 200)
    shop.paid_order("wave")

    statuses = set(OutboundDelivery.objects.values_list("status", flat=True))
    assert statuses == set(OutboundDelivery.Status.values)
    return {"after": last_before, "secret": rotated["secret"]}
