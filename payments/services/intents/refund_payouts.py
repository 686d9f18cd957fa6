"""Repaying a customer by a payout, where the provider cannot refund that amount.

It stays one refund, with its payment's position. Only its call is a payout's.
"""

from payments.models import Order, Refund
from payments.providers.owners import payment_tag
from payments.providers.registry import rules_of
from payments.providers.requests import CreateRecipient, Request, SendPayout
from payments.services.intents import operations


def queue_next_call(refund: Refund, order: Order) -> None:
    """The payout or, where the provider needs that first, the registration of its recipient."""
    name, destination = order.customer_name or "Customer", refund.destination or {}
    request: Request
    if rules_of(refund.provider).needs_recipient and not refund.recipient:
        key = str(order.merchant.derive("refund recipient", refund.reference))
        request = CreateRecipient(
            key=key, name=name, destination=destination, currency=refund.currency
        )
    else:
        request = SendPayout(
            key=refund.marker,
            amount=refund.amount,
            currency=refund.currency,
            name=name,
            destination=destination,
            recipient=refund.recipient,
            seller_tag=payment_tag(refund.payment_id),
            description=order.reference,
        )
    operations.queue(request, refund)
