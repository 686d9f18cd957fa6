"""What providers, workers and the shop do, one step at a time."""

import json
import uuid

from django.conf import settings
from django.test import Client

from payments.models import Event
from tests.payments.providers.signing import signed_headers
from tests.support.shop import expect
from webhooks.inbox.processing import process
from webhooks.models import Endpoint, InboundDelivery
from webhooks.outbox import deliveries
from webhooks.outbox.posting import post


def signature(provider, body, secret=None):
    secret = secret or settings.PAYONCE_PROVIDERS[provider]["webhook_secret"]
    return dict(signed_headers(provider, body, secret))


def post_webhook(provider, body, secret=None, **headers):
    body = json.dumps(body) if isinstance(body, dict) else body
    body = body.encode() if isinstance(body, str) else body
    return Client(enforce_csrf_checks=True).post(
        f"/webhooks/{provider}",
        body,
        content_type="application/json",
        headers=signature(provider, body, secret) | headers,
    )


def post_new_webhooks(shop):
    for row in shop.webhooks():
        expect(post_webhook(row["provider"], row["body"]), 200)


def pay_and_post(shop, provider="wave"):
    """An order that is paid at the provider, and whose webhooks are stored but not followed."""
    order = shop.order()
    shop.sandbox.pay(shop.link(order, provider))
    post_new_webhooks(shop)
    return order


def process_all():
    for delivery_id in InboundDelivery.objects.order_by("id").values_list("id", flat=True):
        process(delivery_id)


def statuses(model=InboundDelivery):
    return list(model.objects.order_by("id").values_list("status", flat=True))


def register(shop, receiver):
    return expect(shop.post("webhook-endpoints", {"url": receiver.url}), 201)


def write_event(shop, type="order.paid"):
    data = {"description": "Pagne tissé"}
    event_id = f"evt_{uuid.uuid4().hex}"
    return Event.objects.create(id=event_id, merchant=shop.merchant, type=type, data=data).id


def deliver_all():
    deliveries.announce()
    for endpoint_id in Endpoint.objects.values_list("id", flat=True):
        while claim := deliveries.claim_next(endpoint_id):
            deliveries.record(claim, post(claim.message))
