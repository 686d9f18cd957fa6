"""Events, typed by what they carry, and the check that a delivery is PayOnce's."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

from payonce_client.errors import InvalidEvent
from payonce_client.objects import Order, Payout, Refund, Seller
from payonce_client.reading import Json, Object


class _Event(Object):
    id: str
    type: str
    created_at: datetime


class OrderEvent(_Event):
    data: Order


class RefundEvent(_Event):
    data: Refund


class PayoutEvent(_Event):
    data: Payout


class SellerEvent(_Event):
    data: Seller


class UnknownEvent(_Event):
    """Of a type that is newer than this client. Acknowledge it like any other."""

    data: dict[str, Any]


Event = OrderEvent | RefundEvent | PayoutEvent | SellerEvent | UnknownEvent

EVENTS: dict[str, type[Event]] = {
    "order.paid": OrderEvent,
    "order.authorized": OrderEvent,
    "order.canceled": OrderEvent,
    "order.disputed": OrderEvent,
    "dispute.won": OrderEvent,
    "dispute.lost": OrderEvent,
    "refund.succeeded": RefundEvent,
    "refund.failed": RefundEvent,
    "payout.succeeded": PayoutEvent,
    "payout.failed": PayoutEvent,
    "seller.updated": SellerEvent,
}


def read_event(raw: Json) -> Event:
    return EVENTS.get(raw["type"], UnknownEvent).read(raw)


def verify_event(body: bytes, headers: Mapping[str, str], secrets: str | Sequence[str]) -> Event:
    """The event in a delivery, or `InvalidEvent`. `body` is the request's bytes, untouched.

    Any one of the secrets may have signed it. Several can be given in one text, with commas.
    """
    listed = secrets if isinstance(secrets, str) else " ".join(secrets)
    known = listed.replace(",", " ").split()
    # Not `InvalidEvent`: a receiver that lacks its secret must not pass for one under attack.
    if not known or not all(secret.startswith("whsec_") for secret in known):
        raise ValueError("Give the endpoint's secret, which starts with whsec_.")
    for secret in known:
        try:
            return read_event(Webhook(secret).verify(body, dict(headers)))
        except WebhookVerificationError as error:
            cause = error
    raise InvalidEvent(f"{cause}. Check the secret and the clock, and pass the body's raw bytes.")
