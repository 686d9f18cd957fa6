"""Capturing or cancelling an authorisation. The two exclude each other while unresolved."""

from django.db import transaction

from payments.models import Order, Payment
from payments.providers.requests import CancelAuthorization, Capture
from payments.sentences import Sentence, label, money
from payments.services.actions.orders import refuse_if_paid
from payments.services.base.errors import Invalid, Refusal, payment_in_progress
from payments.services.base.locks import lock_order
from payments.services.intents import operations, outgoing
from payments.states import OrderStatus

_NOT_AUTHORIZED = Sentence(
    "capture.not_authorized", "The order is %(status)s: nothing is authorised."
)
_TOO_MUCH = Sentence(
    "capture.too_much", "Only %(amount)s is authorised.", plain="Only %(minor)s is authorised."
)
_WHOLE = Sentence(
    "capture.whole", "An order with splits is captured whole. Refund a part afterwards."
)


@transaction.atomic(savepoint=False)
def capture_order(order_id: str, amount: int | None = None) -> Order:
    order = lock_order(order_id)
    if _was_captured_without_us(order, amount):
        return order
    refuse_if_paid(order)
    if order.status != OrderStatus.AUTHORIZED:
        raise Refusal("order_not_payable", _NOT_AUTHORIZED(status=label("status", order.status)))
    amount = amount or order.amount
    if amount > order.amount:
        held = money(order.amount, order.currency)
        raise Refusal("amount_mismatch", _TOO_MUCH(amount=held, minor=order.amount))
    if amount != order.amount and order.splits.exists():
        raise Invalid("amount", _WHOLE())
    payment = order.payments.get(role=Payment.Role.KEPT)
    if waiting := operations.unresolved(payment.operations.all()).first():
        if waiting.parameters.get("amount") != amount:
            raise payment_in_progress()
        return order
    request = Capture(
        key=outgoing.authorization_key(payment, order, Capture.kind),
        payment_id=payment.provider_id,
        amount=amount,
        currency=order.currency,
    )
    operations.queue(request, payment)
    return order


def _was_captured_without_us(order: Order, amount: int | None) -> bool:
    """Whether this very part was captured before a database restore, or in a dashboard."""
    is_part = order.amount_paid == amount != order.amount
    return is_part and not order.operations.filter(kind=Capture.kind).exists()


def cancel_authorized_order(order: Order) -> None:
    """Ask for the authorisation of a locked order to be cancelled."""
    payment = order.payments.get(role=Payment.Role.KEPT)
    waiting = operations.unresolved(payment.operations.all()).first()
    if waiting is None:
        outgoing.cancel_authorization(payment, order)
    elif waiting.kind != CancelAuthorization.kind:
        raise payment_in_progress()
