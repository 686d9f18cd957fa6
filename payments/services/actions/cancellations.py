"""Cancelling an order, on request or because it expired."""

from contextlib import suppress

from django.db import transaction

from idempotency.subjects import invalidate
from payments.models import Order
from payments.services.actions.captures import cancel_authorized_order
from payments.services.actions.close_attempt import close_attempt
from payments.services.actions.orders import refuse_if_paid
from payments.services.apply import claim_found_payments
from payments.services.base import clock
from payments.services.base.errors import Refusal, payment_in_progress
from payments.services.base.events import record_event
from payments.services.base.history import move
from payments.services.base.installation import holds_expiry
from payments.services.base.locks import lock_order
from payments.services.intents import attempts
from payments.states import OrderStatus

_ROUNDS = 4


def cancel_order(order_id: str, source: str, *, insist: bool, only_if_open: bool = False) -> Order:
    """Cancel once the live link is out of the way, so that a payment just made is seen first.

    Safe to repeat. Runs with no transaction open; raises a `Refusal`, maybe a passing one.
    """
    with transaction.atomic():
        claim_found_payments(lock_order(order_id), source)
    for _ in range(_ROUNDS):
        with transaction.atomic():
            order = lock_order(order_id)
            refuse_if_paid(order)
            if order.status != OrderStatus.OPEN:
                if order.status == OrderStatus.AUTHORIZED and not only_if_open:
                    cancel_authorized_order(order)
                return order
            live = attempts.live_attempt(order)
            if live is None:
                move(order, OrderStatus.CANCELED, source)
                record_event("canceled", order)
                invalidate(order.id)
                return order
        close_attempt(live, source, insist=insist)
    raise payment_in_progress()


def expire_order(order_id: str) -> None:
    """Cancel an open order whose time is up. The next sweep tries again if it cannot be yet."""
    now = clock.now()
    order = Order.objects.filter(id=order_id, status=OrderStatus.OPEN, expires_at__lte=now).first()
    if order and order.expires_at and not holds_expiry():
        with suppress(Refusal):
            insist = now - order.expires_at > clock.leases(1)
            cancel_order(order_id, "expiry", insist=insist, only_if_open=True)
