"""Cancelling an order, on request or because it expired."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction

from idempotency.subjects import invalidate
from payments.models import Attempt, Case, Order
from payments.providers.interface import Unavailable
from payments.sentences import Sentence, account
from payments.services.actions.captures import cancel_authorized_order
from payments.services.actions.close_attempt import close_attempt
from payments.services.actions.orders import refuse_if_paid
from payments.services.apply import claim_found_payments
from payments.services.base import clock
from payments.services.base.cases import open_case
from payments.services.base.errors import Refusal, payment_in_progress, why_unavailable
from payments.services.base.events import record_event
from payments.services.base.history import move
from payments.services.base.installation import holds_expiry
from payments.services.base.locks import lock_order
from payments.services.intents import attempts
from payments.services.sync import expired_orders, fetch_attempt
from payments.states import OrderStatus

# The source of an expiry in the history, by which it is told from a cancellation.
EXPIRY = "expiry"
_ROUNDS = 4

_CANNOT_EXPIRE = Sentence(
    "order.cannot_expire",
    "The order cannot expire, because its link at %(provider)s cannot be read. %(cause)s "
    "If that provider's dashboard shows no payment, cancel the order.",
    plain="The order cannot expire, because its link at %(provider)s cannot be read: %(cause)s. "
    "If that provider's dashboard shows no payment, cancel the order.",
)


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
                if attempts.clears_on_a_left_link(order):
                    raise payment_in_progress()
                move(order, OrderStatus.CANCELED, source)
                record_event("canceled", order)
                invalidate(order.id)
                return order
        close_attempt(live, source, insist=insist)
    raise payment_in_progress()


def expire_order(order_id: str) -> None:
    """Cancel an open order whose time is up, once its providers show that nobody paid in time."""
    now = clock.now()
    due = expired_orders().filter(id=order_id)
    order = due.first()
    if order is None or order.expires_at is None or holds_expiry():
        return
    overdue = now - order.expires_at
    # An order can wait for days, and must not keep the others out of the sweep's batch.
    pause = min(max(overdue / 4, clock.back_off(0)), clock.leases(1))
    if due.update(expiry_due_at=now + pause):
        with suppress(Refusal, Unavailable):
            if _is_shown_unpaid(order, overdue):
                cancel_order(order_id, EXPIRY, insist=False, only_if_open=True)


def _is_shown_unpaid(order: Order, overdue: timedelta) -> bool:
    """Close the live link, then read every link that may have been paid. Silence proves nothing."""
    live = attempts.live_attempt(order)
    # Polls and webhooks bring the verdict on a payment in progress, so nothing is asked here.
    if attempts.holds_order(live) if live else _awaits_verdict(order):
        return False
    if live:
        close_attempt(live, EXPIRY, insist=overdue > clock.leases(1))
    for attempt in attempts.possibly_paid(order):
        try:
            fetch_attempt(attempt, EXPIRY)
        except Unavailable as error:
            # A provider whose key was removed never answers, and the order would wait unnoticed.
            if overdue > attempts.WATCHED_FOR:
                _report_unread(attempt, error)
            raise
    return not _awaits_verdict(order)


def _report_unread(attempt: Attempt, error: Unavailable) -> None:
    detail = _CANNOT_EXPIRE(provider=account(attempt.provider), cause=why_unavailable(error))
    open_case(Case.Kind.ATTENTION, attempt.id, detail, order_id=attempt.order_id, occasion="unread")


def _awaits_verdict(order: Order) -> bool:
    return any(map(attempts.awaits_verdict, order.attempts.all()))
