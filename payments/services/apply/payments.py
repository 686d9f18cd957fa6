"""Applying a customer's money: the order is paid once, and anything more is a surplus."""

from collections.abc import Sequence

from idempotency.subjects import invalidate
from payments.models import Attempt, Case, Dispute, Order, Payment, Refund, Split, Transfer
from payments.money import format_amount
from payments.providers.facts import DisputeFact, PaymentFact, RefundFact
from payments.providers.requests import CancelAuthorization, Capture, StartPayment
from payments.services.apply.disputes import apply_dispute
from payments.services.apply.observation import Observation, find_attempt
from payments.services.apply.refunds import apply_refund
from payments.services.apply.repayments import note_mark, restate_payment
from payments.services.base import clock
from payments.services.base.cases import close_cases, open_case
from payments.services.base.events import record_event
from payments.services.base.history import move, note_status
from payments.services.base.locks import lock_name, lock_order
from payments.services.intents import attempts, operations, outgoing
from payments.services.intents.automatic_payouts import pay_automatically
from payments.services.ledger import book_fee, book_payment, reverse_payment
from payments.services.splits import restate_shares
from payments.states import (
    AttemptStatus,
    OperationStatus,
    OrderStatus,
    PaymentStatus,
    TransferStatus,
)

Role = Payment.Role


def apply_payment(fact: PaymentFact, seen: Observation) -> None:
    payment_id = seen.row_id(Payment, fact.id)
    attempt = find_attempt(seen.provider.name, fact.marker)
    if fact.live not in (None, seen.provider.live):
        detail = f"{fact.id} is from the provider's other mode (test or live). Nothing is booked."
        order_id = attempt.order_id if attempt else None
        open_case(Case.Kind.UNMATCHED, payment_id, detail, order_id=order_id)
        return

    known = Payment.objects.filter(id=payment_id)
    order_id = attempt.order_id if attempt else known.values_list("order_id", flat=True).first()
    order = lock_order(order_id) if order_id else None
    lock_name(payment_id)
    payment = known.select_for_update(no_key=True).first()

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
    else:
        if payment.order_id is None and order and payment.status != PaymentStatus.CANCELED:
            _match_late(payment, order, seen.source)
        if order and payment.order_id == order.id:
            payment.order = order
        _follow_authorization(payment, fact, seen, returned=returned)

    if payment.status == PaymentStatus.SUCCEEDED:
        book_fee(payment, fact.fee, fact.occurred_at)
    if attempt and order:
        _mark_paid(order.attempts.get(id=attempt.id), seen.source)
    splits = _act_on(payment, order, seen.source) if order and payment.order_id else []
    if counts_now:
        _apply_repayments(payment, repayments, seen)
        _pay_shares(splits, payment.currency, seen.source)
    elif (fact.touched or payment.unexplained) and seen.is_news_for(payment):
        payment.seen_at = seen.at
        payment.save(update_fields=["seen_at"])
        note_mark(payment, touched=fact.touched)


def _hold_back(payment_id: str, fact: PaymentFact, order: Order, seen: Observation) -> None:
    """Some of it has gone back, and it does not count until we know how much."""
    if fact.id in seen.repayments:
        detail = (
            f"{seen.provider.name} marks {fact.id} as refunded or disputed, and lists no refund "
            "or dispute of it. It pays for the order only once those can be read."
        )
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
        _return_if_surplus(payment, seen.source)
    for fact in repayments:
        if isinstance(fact, RefundFact):
            apply_refund(fact, seen)
        else:
            apply_dispute(fact, seen)
    if repayments:
        close_cases(payment.id, Case.Kind.ATTENTION, resolution="They have been read.")


def _pay_shares(splits: Sequence[Split], currency: str, source: str) -> None:
    for split in splits:
        if split.released:
            pay_automatically(split.seller, currency, source)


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
        order=order,
        status=fact.status,
        amount=fact.asked if authorized else fact.received,
        currency=fact.currency,
        occurred_at=fact.occurred_at,
        seen_at=seen.at,
        due_at=seen.at + clock.back_off(0) if authorized else None,
    )
    payment.role = _role(payment, order, returned=returned)
    payment.save(force_insert=True)
    _enter(payment, seen.source)
    return payment


def _match_late(payment: Payment, order: Order, source: str) -> None:
    """Money found after a database restore has met its attempt again."""
    refund_id = outgoing.surplus_refund_id(order.merchant, payment.id)
    returned = payment.refunds.filter(id=refund_id).update(
        reference=outgoing.surplus_reference(payment.id), origin=Transfer.Origin.AUTOMATIC
    )
    close_cases(refund_id, Case.Kind.UNMATCHED, resolution="It returned a surplus.")
    book_anew(payment, order, _role(payment, order, returned=bool(returned)), source)


def book_anew(payment: Payment, order: Order, role: Role, source: str) -> None:
    """Give a locked payment, which has paid for nothing so far, another role."""
    reverse_payment(payment)
    payment.order, payment.role = order, role
    payment.save()
    kinds = (Case.Kind.UNMATCHED, Case.Kind.WRONG_AMOUNT)
    close_cases(payment.id, *kinds, resolution=f"Matched to {order.reference}.")
    _enter(payment, source)

    # The shop was told nothing of those that were no merchant's.
    untold = list(payment.refunds.filter(merchant=None))
    payment.refunds.update(order=order, merchant=order.merchant)
    repayments: list[Refund | Dispute] = [*payment.refunds.all(), *payment.disputes.all()]
    splits = _act_on(payment, order, source)
    if repayments:
        restate_payment(payment, source, also_rebook=repayments)
    else:
        _return_if_surplus(payment, source)
    _pay_shares(splits, payment.currency, source)
    for refund in untold:
        refund.order, refund.merchant = order, order.merchant
        if refund.status_for_shop != TransferStatus.PENDING:
            record_event(refund.status, refund, refund.reversals)


def _role(payment: Payment, order: Order | None, *, returned: bool) -> Role:
    if order is None:
        return Role.UNMATCHED
    if (payment.amount, payment.currency) != (order.amount, order.currency):
        return Role.MISMATCH
    return Role.KEPT if order.status == OrderStatus.OPEN and not returned else Role.SURPLUS


def _follow_authorization(
    payment: Payment, fact: PaymentFact, seen: Observation, *, returned: bool
) -> None:
    if payment.status != PaymentStatus.AUTHORIZED or fact.status == "authorized":
        return
    payment.seen_at, payment.due_at = seen.at, None
    if fact.status == "succeeded":
        captures = payment.operations.filter(kind=Capture.kind)
        asked_for = {payment.amount, *(capture.parameters["amount"] for capture in captures)}
        if payment.order and (fact.received not in asked_for or fact.currency != payment.currency):
            if payment.role == Role.KEPT:
                move(payment.order, OrderStatus.OPEN, seen.source, "captured for another amount")
            payment.role = Role.MISMATCH
        elif payment.order and payment.role == Role.KEPT and returned:
            move(payment.order, OrderStatus.OPEN, seen.source, "captured and returned")
            payment.role = Role.SURPLUS
        payment.amount, payment.currency = fact.received, fact.currency
        payment.occurred_at = fact.occurred_at
    move(payment, fact.status, seen.source, _describe(payment))
    done = Capture.kind if fact.status == "succeeded" else CancelAuthorization.kind
    operations.end(payment.operations.filter(kind=done), OperationStatus.ACCEPTED)
    operations.end(payment.operations.all(), OperationStatus.DROPPED, f"Already {fact.status}.")
    if fact.status == "succeeded":
        _book(payment, seen.source)
    else:
        close_cases(payment.id, Case.Kind.SURPLUS, resolution="The authorisation is cancelled.")


def _enter(payment: Payment, source: str) -> None:
    note_status(payment, source, _describe(payment))
    if payment.status == PaymentStatus.SUCCEEDED:
        _book(payment, source)
    elif payment.order and payment.role != Role.KEPT:
        _open_case(payment)
        outgoing.cancel_authorization(payment, payment.order)


def _book(payment: Payment, source: str) -> None:
    book_payment(payment)
    if payment.role != Role.KEPT:
        _open_case(payment)


def _return_if_surplus(payment: Payment, source: str) -> None:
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
    kind, meaning = {
        Role.SURPLUS: (Case.Kind.SURPLUS, "came for an order already paid or cancelled"),
        Role.MISMATCH: (Case.Kind.WRONG_AMOUNT, "is not what we asked for, and pays nothing"),
        Role.UNMATCHED: (Case.Kind.UNMATCHED, "belongs to no order that we know"),
    }[Role(payment.role)]
    if payment.role == Role.SURPLUS and payment.order and payment.order.status == OrderStatus.OPEN:
        meaning = "was being returned before we saw it, and pays nothing"
    open_case(kind, payment.id, f"{_describe(payment)} {meaning}.", order_id=payment.order_id)


def _describe(payment: Payment) -> str:
    amount = format_amount(payment.amount, payment.currency, "en")
    return f"{amount} at {payment.provider} ({payment.provider_id})"


def _mark_paid(attempt: Attempt, source: str) -> None:
    attempt.due_at = None
    if move(attempt, AttemptStatus.SUCCEEDED, source):
        operations.end(attempt.operations.filter(kind=StartPayment.kind), OperationStatus.ACCEPTED)


def _act_on(payment: Payment, order: Order, source: str) -> list[Split]:
    """Let the order follow the one payment that it keeps. Returns the shares that it has earned."""
    waiting = (OrderStatus.OPEN, OrderStatus.AUTHORIZED)
    if payment.role != Role.KEPT or order.status not in waiting:
        return []
    status = "paid" if payment.status == PaymentStatus.SUCCEEDED else payment.status
    order.amount_paid = payment.amount if status == "paid" else 0
    if not move(order, status, source):
        return []
    if other := attempts.live_attempt(order):
        attempts.leave(other, Attempt.Ending.REPLACED, source)
    splits = restate_shares(order) if status == "paid" else []
    # An order that has gone back to open can be authorised a second time.
    record_event(status, order, payment.id if status == "authorized" else "")
    if status == "canceled":
        invalidate(order.id)
    return splits
