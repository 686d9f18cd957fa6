"""What a payment does for its order: it pays for it once, and anything more goes back."""

from collections.abc import Sequence
from datetime import datetime

from idempotency.subjects import invalidate
from payments.models import Attempt, Case, Dispute, Order, Payment, Refund, Split, Transfer
from payments.sentences import Said, Sentence, account, money
from payments.services.apply import found
from payments.services.apply.automatic_payouts import pay_automatically
from payments.services.apply.repayments import restate_payment
from payments.services.base.cases import open_case
from payments.services.base.events import record_event
from payments.services.base.history import move, note_status
from payments.services.base.locks import lock_payment
from payments.services.intents import attempts, outgoing
from payments.services.ledger import book_payment, unmatched_since
from payments.services.splits import restate_shares
from payments.states import (
    OrderStatus,
    PaymentStatus,
    TransferStatus,
)

Role = Payment.Role

_PAYMENT = Sentence("payment.described", "%(amount)s at %(provider)s (%(id)s)")
_SURPLUS = Sentence("payment.surplus", "%(payment)s came for an order already paid or cancelled.")
_RETURNED = Sentence(
    "payment.returned", "%(payment)s was being returned before we saw it, and pays nothing."
)
_MISMATCH = Sentence("payment.mismatch", "%(payment)s is not what we asked for, and pays nothing.")
_UNMATCHED = Sentence("payment.unmatched", "%(payment)s belongs to no order that we know.")


def claim_found_payments(order: Order, source: str) -> bool:
    """Give a locked order the payments that were found before it. True if there were any."""
    payments = found.payments_made_for(order)
    for payment in payments:
        claim_payment(lock_payment(payment), order, source)
    return bool(payments)


def claim_payment(payment: Payment, order: Order, source: str) -> None:
    """Book a locked payment, which belonged to no order, for this one."""
    if payment.order_id:
        return
    as_of = unmatched_since(payment)
    returned = found.give_payment(payment, order, as_of)
    payment.role = role_of(payment, order, returned=returned)
    payment.save()
    enter(payment, source, as_of)
    splits = act_on(payment, order, source)
    refunds = list(payment.refunds.all())
    # The shop was told nothing of them while they were no merchant's.
    for refund in refunds:
        if refund.status_for_shop != TransferStatus.PENDING:
            record_event(refund.status, refund, refund.reversals)
    repayments: list[Refund | Dispute] = [*refunds, *payment.disputes.all()]
    if repayments:
        restate_payment(payment, source, also_rebook=repayments)
    else:
        return_if_surplus(payment, source)
    pay_shares(splits, payment.currency, source)


def role_of(payment: Payment, order: Order | None, *, returned: bool) -> Role:
    if order is None:
        return Role.UNMATCHED
    if not pays_for(order, payment.amount, payment.currency):
        return Role.MISMATCH
    return Role.KEPT if order.status == OrderStatus.OPEN and not returned else Role.SURPLUS


def pays_for(order: Order, amount: int, currency: str) -> bool:
    """An authorisation may be captured in part, by us or in a dashboard, unless it has splits."""
    if currency != order.currency or amount == order.amount:
        return currency == order.currency
    return order.capture == "manual" and 0 < amount < order.amount and not order.splits.exists()


def enter(payment: Payment, source: str, as_of: datetime | None = None) -> None:
    note_status(payment, source, describe(payment))
    if payment.status == PaymentStatus.SUCCEEDED:
        book(payment, source, as_of)
    elif payment.order and payment.role != Role.KEPT:
        _open_case(payment)
        outgoing.cancel_authorization(payment, payment.order)


def book(payment: Payment, source: str, as_of: datetime | None = None) -> None:
    book_payment(payment, as_of)
    if payment.role != Role.KEPT:
        _open_case(payment)


def act_on(payment: Payment, order: Order, source: str) -> list[Split]:
    """Let the order follow the one payment that it keeps. Returns the shares that it has earned."""
    waiting = (OrderStatus.OPEN, OrderStatus.AUTHORIZED)
    if payment.role != Role.KEPT or order.status not in waiting:
        return []
    status = "paid" if payment.status == PaymentStatus.SUCCEEDED else payment.status
    order.amount_paid = payment.amount if status == "paid" else 0
    if not move(order, status, source, changed=["amount_paid"]):
        return []
    if other := attempts.live_attempt(order):
        attempts.leave(other, Attempt.Ending.REPLACED, source)
    splits = restate_shares(order) if status == "paid" else []
    order.loaded_external = [payment] if payment.is_external else []
    # An order that has gone back to open can be authorised a second time.
    record_event(status, order, payment.id if status == "authorized" else "")
    if status == "canceled":
        invalidate(order.id)
    return splits


def pay_shares(splits: Sequence[Split], currency: str, source: str) -> None:
    for split in splits:
        if split.released:
            pay_automatically(split.seller, currency, source)


def return_if_surplus(payment: Payment, source: str) -> None:
    if payment.order and (payment.role, payment.status) == (Role.SURPLUS, PaymentStatus.SUCCEEDED):
        outgoing.add_refund(
            payment,
            payment.order,
            outgoing.surplus_reference(payment.id),
            payment.amount,
            source,
            origin=Transfer.Origin.AUTOMATIC,
            reason="Surplus payment",
        )


def _open_case(payment: Payment) -> None:
    kind, sentence = {
        Role.SURPLUS: (Case.Kind.SURPLUS, _SURPLUS),
        Role.MISMATCH: (Case.Kind.WRONG_AMOUNT, _MISMATCH),
        Role.UNMATCHED: (Case.Kind.UNMATCHED, _UNMATCHED),
    }[Role(payment.role)]
    if payment.role == Role.SURPLUS and payment.order and payment.order.status == OrderStatus.OPEN:
        sentence = _RETURNED
    open_case(kind, payment.id, sentence(payment=describe(payment)), order_id=payment.order_id)


def describe(payment: Payment) -> Said:
    amount = money(payment.amount, payment.currency)
    return _PAYMENT(amount=amount, provider=account(payment.provider), id=payment.provider_id)
