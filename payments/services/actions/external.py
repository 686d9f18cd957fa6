"""Booking money that moved outside every provider: an order paid in cash, a payout made by hand."""

from django.db import transaction

from payments.models import EXTERNAL, Order, Payment, Payout, Seller, Transfer
from payments.sentences import Sentence, money
from payments.services.actions.orders import refuse_if_paid
from payments.services.apply import (
    change_payout,
    claim_found_payments,
    enter_external_payment,
    make_room,
    payable_by_hand,
)
from payments.services.base import clock, references
from payments.services.base.cases import close_failed_payouts
from payments.services.base.errors import Refusal
from payments.services.base.locks import lock_name, lock_order, lock_seller
from payments.services.intents import outgoing
from payments.services.splits import balance_of, owed_on_request, unsent_payouts
from payments.states import OrderStatus, PaymentStatus, TransferStatus

_AUTHORIZED = Sentence(
    "external.order_authorized",
    "The customer has authorised this order online, and that money is held. "
    "Capture it, or cancel the order and book this payment on a new one.",
)
_CANCELLED = Sentence(
    "external.order_cancelled", "The order is cancelled. Book this payment on a new one."
)
_TOO_MUCH = Sentence(
    "external.past_balance",
    "The seller is owed %(owed)s, which is less than this payout of %(amount)s.",
    plain="The seller has %(minor)s %(currency)s available.",
)
_STILL_WAITING = Sentence(
    "external.payout_waiting",
    "%(refusal)s A payout that was asked for is still waiting to be sent. "
    "If this one replaces it, withdraw it first.",
)
_PAID_BY_HAND = Sentence("external.debt_paid", "The seller was paid by hand, as %(id)s.")


@transaction.atomic(savepoint=False)
def record_payment(
    order: Order, *, reference: str, method: str, source: str, collected_by: str = ""
) -> tuple[Payment, bool]:
    """The order's payment with this reference, and whether it is new.

    No provider is asked first: the money is in hand whatever they say, and a payment that they
    show later is a surplus. For the same reason an order past its time is paid while it is open.
    """
    sellers = Seller.objects.filter(merchant=order.merchant)
    collector = references.find(sellers, collected_by, "collected_by") if collected_by else None
    digest = references.digest(order.id, method, collector and collector.id)
    payment_id = f"{Payment.id_prefix}_{order.merchant.derive('external payment', reference).hex}"
    lock_name(payment_id)
    order = lock_order(order.id)
    if existing := Payment.objects.filter(id=payment_id).first():
        references.require_same_request(existing, digest)
        return existing, False

    refuse_if_paid(order)
    if order.status == OrderStatus.AUTHORIZED:
        raise Refusal("order_already_paid", _AUTHORIZED())
    if order.status == OrderStatus.CANCELED:
        raise Refusal("order_not_payable", _CANCELLED())
    payment = Payment.objects.create(
        id=payment_id,
        order=order,
        provider=EXTERNAL,
        reference=reference,
        request_digest=digest,
        method=method,
        collected_by=collector,
        role=Payment.Role.KEPT,
        status=PaymentStatus.SUCCEEDED,
        amount=order.amount,
        currency=order.currency,
        occurred_at=clock.now(),
    )
    enter_external_payment(payment, order, source)
    for split in order.splits.select_related("seller__merchant"):
        outgoing.note_booker(split.seller, order.id, source)
    claim_found_payments(order, source)
    return payment, True


@transaction.atomic(savepoint=False)
def record_payout(
    seller: Seller, *, reference: str, amount: int, currency: str, source: str, **fields: object
) -> tuple[Payout, bool]:
    """The payout with this reference, and whether it is new.

    Nothing is sent, so no pause and no provider's limit applies.
    """
    payout_id = outgoing.payout_id(seller.merchant, reference)
    lock_name(payout_id)
    seller = lock_seller(seller.id)
    fields = {name: value for name, value in fields.items() if value}
    digest = references.digest(seller.id, amount, currency, EXTERNAL, fields)
    if existing := Payout.objects.filter(id=payout_id).first():
        references.require_same_request(existing, digest)
        return existing, False

    _require_owed(seller, amount, currency)
    make_room(seller, currency, amount, source)
    payout = Payout.objects.create(
        id=payout_id,
        merchant=seller.merchant,
        seller=seller,
        provider=EXTERNAL,
        origin=Transfer.Origin.EXTERNAL,
        name=seller.name,
        destination={},
        reference=reference,
        request_digest=digest,
        amount=amount,
        currency=currency,
        **fields,
    )
    change_payout(payout, TransferStatus.SUCCEEDED, source)
    if owed_on_request(balance_of(seller.id, currency)) <= 0:
        close_failed_payouts(payout, _PAID_BY_HAND(id=payout.id))
    return payout, True


def _require_owed(seller: Seller, amount: int, currency: str) -> None:
    owed = payable_by_hand(seller, currency)
    if amount <= owed:
        return
    detail = _TOO_MUCH(
        owed=money(max(owed, 0), currency),
        amount=money(amount, currency),
        minor=owed,
        currency=currency,
    )
    if unsent_payouts(seller.id, currency).exclude(origin=Transfer.Origin.AUTOMATIC).exists():
        detail = _STILL_WAITING(refusal=detail)
    raise Refusal("insufficient_balance", detail)
