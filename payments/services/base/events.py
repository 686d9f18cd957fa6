"""Events for the shop, written in the same transaction as the change that they tell of."""

from typing import Any

from django.db import connection, transaction
from rest_framework.serializers import Serializer

from payments.models import Event, Merchant, Order, Payout, Refund, Seller
from payments.representations import (
    OrderSerializer,
    PayoutSerializer,
    RefundSerializer,
    SellerSerializer,
    show,
)
from payments.services.base.history import write_noted
from payments.services.base.locks import lock_name
from payments.services.base.queue import enqueue

_SERIALIZERS: dict[type, type[Serializer[Any]]] = {
    Order: OrderSerializer,
    Refund: RefundSerializer,
    Payout: PayoutSerializer,
    Seller: SellerSerializer,
}

_NUMBER = """
    UPDATE payments_event SET position = numbered.position
    FROM (
        SELECT written, row_number() OVER (ORDER BY written) + (
            SELECT coalesce(max(position), 0) FROM payments_event WHERE merchant_id = %(merchant)s
        ) AS position
        FROM payments_event WHERE merchant_id = %(merchant)s AND position IS NULL
    ) AS numbered
    WHERE payments_event.written = numbered.written
"""


def record_event(
    change: str,
    subject: Order | Refund | Payout | Seller,
    occasion: str | int = "",
    family: str = "",
) -> None:
    """The id derives from the fact, so a shop knows a repeat even after a database restore."""
    if subject.merchant is None:
        return
    event_type = f"{family or subject._meta.model_name}.{change}"
    event = Event(
        id=f"evt_{subject.merchant.derive('event', event_type, subject.id, occasion).hex}",
        merchant=subject.merchant,
        order_id=subject.id if isinstance(subject, Order) else getattr(subject, "order_id", None),
        type=event_type,
        data=show(_SERIALIZERS[type(subject)], subject),
    )
    # On a timeline, an event follows the change that it tells of.
    write_noted()
    Event.objects.bulk_create([event], ignore_conflicts=True)
    enqueue("webhooks.announce", queue="deliveries")


def number_events(merchant: Merchant) -> None:
    """Give committed events their place in the list that the shop polls."""
    if not Event.objects.filter(merchant=merchant, position=None).exists():
        return
    with transaction.atomic(), connection.cursor() as cursor:
        lock_name(f"events of {merchant.pk}")
        cursor.execute(_NUMBER, {"merchant": merchant.pk})
