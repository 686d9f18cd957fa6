"""Applying what a provider shows of a customer's money."""

from collections.abc import Sequence

from payments.models import Attempt, Case, Order, Payment, Refund
from payments.models.rows import row_where
from payments.providers.facts import DisputeFact, PaymentFact, RefundFact
from payments.providers.requests import CancelAuthorization, Capture, StartPayment
from payments.sentences import Sentence, account, label
from payments.services.apply import found, orders
from payments.services.apply.disputes import apply_dispute
from payments.services.apply.observation import Observation, attempt_named, find_attempt
from payments.services.apply.refunds import apply_refund
from payments.services.apply.repayments import note_mark
from payments.services.base import clock
from payments.services.base.cases import close_cases, open_case
from payments.services.base.history import move
from payments.services.base.locks import lock_name, lock_order, lock_order_found_by
from payments.services.intents import operations, outgoing
from payments.services.ledger import book_fee
from payments.states import (
    AttemptStatus,
    OperationStatus,
    OrderStatus,
    PaymentStatus,
)

Role = Payment.Role

# Finance may have given a payment to another order than the one that its marker names.
_ORDER_ID = """coalesce(
    (SELECT order_id FROM payments_payment WHERE id = %s),
    (SELECT order_id FROM payments_attempt WHERE provider = %s AND marker = %s)
)"""

_OTHER_MODE = Sentence(
    "payment.other_mode",
    "%(id)s is from the provider's other mode (test or live). Nothing is booked.",
)
_UNLISTED = Sentence(
    "payment.repayments_unlisted",
    "%(provider)s marks %(id)s as refunded or disputed, and lists no refund or dispute of it. "
    "It pays for the order only once those can be read.",
)
_READ = Sentence("payment.repayments_read", "They have been read.")
_OTHER_AMOUNT = Sentence("payment.captured_otherwise", "captured for another amount")
_RETURNED = Sentence("payment.captured_and_returned", "captured and returned")
_OVERTAKEN = Sentence(
    "payment.overtaken", "The payment's status is already: %(status)s.", plain="Already %(status)s."
)
_CANCELLED = Sentence("payment.hold_lifted", "The authorisation is cancelled.")


def apply_payment(fact: PaymentFact, seen: Observation) -> None:
    payment_id = seen.row_id(Payment, fact.id)
    if fact.live not in (None, seen.provider.live):
        detail = _OTHER_MODE(id=fact.id)
        attempt = find_attempt(seen.provider.name, fact.marker)
        order_id = attempt.order_id if attempt else None
        open_case(Case.Kind.UNMATCHED, payment_id, detail, order_id=order_id)
        return

    order = _lock_order_of(payment_id, fact, seen)
    attempt = attempt_named(order, seen.provider.name, fact.marker) if order else None
    lock_name(payment_id)
    payment = row_where(Payment, "id = %s FOR NO KEY UPDATE", payment_id)
    if payment and payment.order_id not in (None, order and order.id):
        # An order claimed it while we waited. Unless that order follows, its capture pays nothing.
        apply_payment(fact, seen)
        return

    counts_now = fact.status == "succeeded" and (not payment or payment.status == "authorized")
    repayments = seen.repayments.get(fact.id, ()) if counts_now else ()
    if counts_now and order and fact.touched and not repayments:
        _hold_back(payment_id, fact, order, seen)
        return
    returned = bool(order and repayments) and _was_returned(payment_id, fact, order, seen)

    if payment is None:
        if fact.status == "canceled":
            return
        payment = _record(payment_id, fact, order, seen, returned=returned)
        # Another system on the account may use markers like ours, but it names no order.
        if fact.marker and fact.order_id and attempt is None:
            found.note_forgotten(payment.id, fact.occurred_at)
        if order and attempt is None:
            found.restore_attempt(order, payment)
    else:
        if payment.order_id is None and order and payment.status != PaymentStatus.CANCELED:
            orders.claim_payment(payment, order, seen.source)
        if order and payment.order_id == order.id:
            payment.order = order
        _follow_authorization(payment, fact, seen, returned=returned)

    if payment.status == PaymentStatus.SUCCEEDED:
        book_fee(payment, fact.fee, fact.occurred_at)
    if attempt:
        _mark_paid(attempt, seen.source)
    splits = []
    if order and payment.order_id == order.id:
        splits = orders.act_on(payment, order, seen.source)
    if counts_now:
        _apply_repayments(payment, repayments, seen)
        orders.pay_shares(splits, payment.currency, seen.source)
    elif (fact.touched or payment.unexplained) and seen.is_news_for(payment):
        payment.seen_at = seen.at
        note_mark(payment, touched=fact.touched)


def _lock_order_of(payment_id: str, fact: PaymentFact, seen: Observation) -> Order | None:
    """The payment's order, locked and with its attempts loaded."""
    order = lock_order_found_by(_ORDER_ID, payment_id, seen.provider.name, fact.marker or None)
    if order is None and (named := found.order_named_by(fact)):
        order = lock_order(named.id)
    if order:
        order.load_attempts()
    return order


def _hold_back(payment_id: str, fact: PaymentFact, order: Order, seen: Observation) -> None:
    """Some of it has gone back, and it does not count until we know how much."""
    if fact.id in seen.repayments:
        detail = _UNLISTED(provider=account(seen.provider.name), id=fact.id)
        open_case(Case.Kind.ATTENTION, payment_id, detail, order_id=order.id, occasion="unlisted")


def _was_returned(
    payment_id: str, fact: PaymentFact, order: Order | None, seen: Observation
) -> bool:
    """Whether it had gone back before we saw it: at the provider, or as a forgotten surplus.

    Any other refund of ours shows that it paid for the order before a database restore.
    """
    repayments = seen.repayments[fact.id]
    refunds = [r for r in repayments if isinstance(r, RefundFact)]
    ours = {Refund.id_for(refund.marker) for refund in refunds if refund.marker}
    if order and outgoing.surplus_refund_id(order.merchant, payment_id) in ours:
        return True
    refunded = sum(r.amount for r in refunds if not r.marker and r.status != "failed")
    lost = sum(r.amount for r in repayments if r.status == "lost")
    overlap = min(refunded, lost) if seen.provider.rules.disputes_may_show_as_refunds else 0
    return refunded + lost - overlap >= fact.received


def _apply_repayments(
    payment: Payment, repayments: Sequence[RefundFact | DisputeFact], seen: Observation
) -> None:
    """Record what had gone back of a payment that we see for the first time."""
    by_us = all(isinstance(fact, RefundFact) and fact.marker for fact in repayments)
    if by_us:
        orders.return_if_surplus(payment, seen.source)
    for fact in repayments:
        if isinstance(fact, RefundFact):
            apply_refund(fact, seen)
        else:
            apply_dispute(fact, seen)
    if repayments:
        close_cases(payment.id, Case.Kind.ATTENTION, resolution=_READ())


def _record(
    payment_id: str, fact: PaymentFact, order: Order | None, seen: Observation, *, returned: bool
) -> Payment:
    authorized = fact.status == "authorized"
    payment = Payment(
        id=payment_id,
        provider=seen.provider.name,
        provider_id=fact.id,
        alias=fact.alias,
        marker=fact.marker,
        method=fact.method,
        order=order,
        status=fact.status,
        amount=fact.asked if authorized else fact.received,
        currency=fact.currency,
        occurred_at=fact.occurred_at,
        seen_at=seen.at,
        due_at=seen.at + clock.back_off(0) if authorized else None,
    )
    payment.role = orders.role_of(payment, order, returned=returned)
    if order and order.capture == "manual" and fact.asked != order.amount:
        payment.role = Role.MISMATCH
    payment.save(force_insert=True)
    orders.enter(payment, seen.source)
    return payment


def _follow_authorization(
    payment: Payment, fact: PaymentFact, seen: Observation, *, returned: bool
) -> None:
    if payment.status != PaymentStatus.AUTHORIZED or fact.status == "authorized":
        return
    payment.seen_at, payment.due_at = seen.at, None
    if fact.status == "succeeded":
        if payment.order and not orders.pays_for(payment.order, fact.received, fact.currency):
            if payment.role == Role.KEPT:
                move(payment.order, OrderStatus.OPEN, seen.source, _OTHER_AMOUNT())
            payment.role = Role.MISMATCH
        elif payment.order and payment.role == Role.KEPT and returned:
            move(payment.order, OrderStatus.OPEN, seen.source, _RETURNED())
            payment.role = Role.SURPLUS
        payment.amount, payment.currency = fact.received, fact.currency
        payment.occurred_at = fact.occurred_at
    move(payment, fact.status, seen.source, orders.describe(payment))
    done = Capture.kind if fact.status == "succeeded" else CancelAuthorization.kind
    operations.end(payment.operations.filter(kind=done), OperationStatus.ACCEPTED)
    overtaken = _OVERTAKEN(status=label("status", fact.status))
    operations.end(payment.operations.all(), OperationStatus.DROPPED, overtaken)
    if fact.status == "succeeded":
        orders.book(payment, seen.source)
    else:
        close_cases(payment.id, Case.Kind.SURPLUS, resolution=_CANCELLED())


def _mark_paid(attempt: Attempt, source: str) -> None:
    attempt.due_at = None
    if move(attempt, AttemptStatus.SUCCEEDED, source, changed=["due_at"]) and not attempt.has_link:
        operations.accept(attempt, StartPayment.kind)
