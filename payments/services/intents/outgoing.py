"""Reserving outgoing money and writing its operation: the only way a refund or payout starts."""

from payments.models import (
    Merchant,
    Operation,
    Order,
    Payment,
    Payout,
    Refund,
    Seller,
    Transfer,
)
from payments.providers.owners import seller_tag
from payments.providers.registry import rules_of
from payments.providers.requests import (
    CancelAuthorization,
    CreateRecipient,
    SendPayout,
    SendRefund,
)
from payments.sentences import Sentence
from payments.services.base.history import note_status
from payments.services.base.references import RESERVED_PREFIX
from payments.services.intents import operations, refund_payouts
from payments.services.intents.requesters import note_requester, note_requester_of

STAFF_PREFIX = f"{RESERVED_PREFIX}staff:"
# How many retries in a row a restored database is searched for.
_FORGOTTEN_RETRIES = 10

_SURPLUS = Sentence("refund.of_surplus", "Surplus payment")


def refund_id(merchant: Merchant, reference: str) -> str:
    return Refund.id_for(merchant.derive("refund", reference))


def payout_id(merchant: Merchant, reference: str) -> str:
    return Payout.id_for(merchant.derive("payout", reference))


def add_refund(
    payment: Payment, order: Order, reference: str, amount: int, source: str, **fields: object
) -> Refund:
    """Reserve a refund of a locked payment and, unless it is external, queue it."""
    refund = Refund.objects.create(
        id=refund_id(order.merchant, reference),
        merchant=order.merchant,
        order=order,
        payment=payment,
        provider=payment.provider,
        reference=reference,
        amount=amount,
        currency=payment.currency,
        **fields,
    )
    note_status(refund, source, reason_of(refund))
    note_requester(refund, source)
    if refund.by_payout:
        refund_payouts.queue_next_call(refund, order)
    elif refund.origin != Transfer.Origin.EXTERNAL:
        request = SendRefund(
            key=refund.marker,
            payment_id=payment.provider_id,
            amount=amount,
            currency=payment.currency,
        )
        operations.queue(request, refund)
    return refund


def reason_of(refund: Refund) -> str:
    """The words of whoever asked for it, or our own sentence."""
    return _SURPLUS() if refund.origin == Transfer.Origin.AUTOMATIC else refund.reason


def surplus_reference(payment_id: str) -> str:
    return f"{RESERVED_PREFIX}surplus:{payment_id}"


def surplus_refund_id(merchant: Merchant, payment_id: str) -> str:
    return refund_id(merchant, surplus_reference(payment_id))


def retry_reference(transfer_id: str) -> str:
    return f"{RESERVED_PREFIX}retry:{transfer_id}"


def share_reference(cause_id: str, seller_id: str) -> str:
    """That of the automatic payout of what this order or adjustment gives the seller."""
    return f"{RESERVED_PREFIX}share:{cause_id}:{seller_id}"


def note_booker(seller: Seller, cause_id: str, source: str) -> None:
    """Money that a person books on their own word leaves unasked, so its payout is their request.

    Otherwise one person could book a bonus, and approve the payout that follows.
    """
    if seller.payouts in (Seller.Payouts.AUTOMATIC, Seller.Payouts.PAUSED):
        note_requester_of(payout_id(seller.merchant, share_reference(cause_id, seller.id)), source)


def ids_of_other_tries(transfer: Refund | Payout) -> list[str]:
    """The earlier tries of one debt and, since a restore can forget them, the next few."""
    ids = [earlier.id for earlier in transfer.earlier_tries()]
    if transfer.merchant is None:
        return ids
    id_for = refund_id if isinstance(transfer, Refund) else payout_id
    later = transfer.id
    for _ in range(_FORGOTTEN_RETRIES):
        later = id_for(transfer.merchant, retry_reference(later))
        ids.append(later)
    return ids


def add_payout(
    seller: Seller, reference: str, amount: int, currency: str, source: str, **fields: object
) -> Payout:
    """Reserve a payout to a locked seller's present destination, and queue it."""
    payout = Payout.objects.create(
        id=payout_id(seller.merchant, reference),
        merchant=seller.merchant,
        seller=seller,
        provider=seller.provider,
        name=seller.name,
        destination=seller.destination,
        reference=reference,
        amount=amount,
        currency=currency,
        **fields,
    )
    note_status(payout, source)
    note_requester(payout, source)
    if rules_of(payout.provider).needs_recipient:
        request = CreateRecipient(
            key=str(seller.merchant.derive("recipient", reference)),
            name=payout.name,
            destination=payout.destination,
            currency=currency,
        )
        operations.queue(request, payout)
    else:
        queue_payout(payout)
    return payout


def queue_payout(payout: Payout) -> None:
    request = SendPayout(
        key=payout.marker,
        amount=payout.amount,
        currency=payout.currency,
        name=payout.name,
        destination=payout.destination,
        recipient=payout.recipient,
        seller_tag=seller_tag(payout.seller_id or ""),
        description=payout.description,
        payment_id=_payment_behind(payout),
    )
    operations.queue(request, payout)


def _payment_behind(payout: Payout) -> str:
    """The payment that an automatic payout's share came from, if it is at the same account."""
    if payout.origin != Transfer.Origin.AUTOMATIC or payout.order_id is None:
        return ""
    kept = Payment.objects.filter(
        order=payout.order_id, provider=payout.provider, role=Payment.Role.KEPT
    )
    return kept.values_list("provider_id", flat=True).first() or ""


def authorization_key(payment: Payment, order: Order, kind: str) -> str:
    """A new key each time: the authorisation's own state stops a second capture or cancel."""
    return str(order.merchant.derive(kind, payment.id, payment.operations.count()))


def cancel_authorization(payment: Payment, order: Order) -> Operation:
    key = authorization_key(payment, order, CancelAuthorization.kind)
    return operations.queue(CancelAuthorization(key=key, payment_id=payment.provider_id), payment)
