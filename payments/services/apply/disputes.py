"""Applying disputes: the money counts as gone from the moment that one opens until it is won."""

from payments.models import Case, Dispute, History, Payment
from payments.money import format_amount
from payments.providers.facts import DisputeFact
from payments.services.apply.observation import Observation, find_payment
from payments.services.apply.refunds import make_room
from payments.services.base import clock
from payments.services.base.cases import close_cases, open_case
from payments.services.base.events import record_event
from payments.services.base.history import move, note_status
from payments.services.base.locks import lock_payment
from payments.services.ledger import book_repayment, reverse_outflow
from payments.services.splits import reallocate, restate_shares
from payments.states import DisputeStatus


def apply_dispute(fact: DisputeFact, seen: Observation) -> None:
    dispute_id = seen.row_id(Dispute, fact.id)
    payment = find_payment(seen.provider.name, fact.payment_id)
    if payment is None:
        detail = f"Dispute {fact.id} at {seen.provider.name} is of a payment that we cannot find."
        open_case(Case.Kind.DISPUTE, dispute_id, detail, order_id=None)
        return
    payment = lock_payment(payment)
    dispute = payment.disputes.filter(id=dispute_id).first() or _record(payment, fact, seen)
    if not seen.is_news_for(dispute):
        return
    if dispute.status == DisputeStatus.WON and fact.status != "won":
        _reopen(dispute, seen)

    if fact.withdrawn and not dispute.withdrawn:
        book_repayment(dispute, fact.occurred_at)
    elif dispute.withdrawn and not fact.withdrawn:
        reverse_outflow(dispute)
    dispute.withdrawn, dispute.seen_at = fact.withdrawn, seen.at
    still_open = fact.status == "open"
    dispute.due_at = (dispute.due_at or seen.at + clock.back_off(0)) if still_open else None
    if not move(dispute, fact.status, seen.source):
        dispute.save()
    if fact.status == "won":
        close_cases(dispute.id, Case.Kind.DISPUTE, resolution="The dispute is won.")
    if payment.order and payment.role == Payment.Role.KEPT:
        reallocate(payment)
        restate_shares(payment.order)


def report_dispute(payment: Payment, subject_id: str, detail: str, occasion: str = "") -> None:
    """Tell a person, and the shop, that a locked payment is disputed."""
    order = payment.order
    opened = open_case(
        Case.Kind.DISPUTE, subject_id, detail, order_id=payment.order_id, occasion=occasion
    )
    if opened and order and payment.role == Payment.Role.KEPT:
        record_event("disputed", order, subject_id)


def _reopen(dispute: Dispute, seen: Observation) -> None:
    payment = dispute.payment
    make_room(payment, dispute.amount, seen.source)
    wins = History.objects.filter(subject_id=dispute.id, what="dispute.won").count()
    detail = f"Dispute {dispute.provider_id} at {dispute.provider} was won, and no longer is."
    open_case(Case.Kind.DISPUTE, dispute.id, detail, order_id=payment.order_id, occasion=wins)
    if payment.order and payment.role == Payment.Role.KEPT:
        record_event("disputed", payment.order, f"{dispute.id}:{wins}")


def _record(payment: Payment, fact: DisputeFact, seen: Observation) -> Dispute:
    if fact.currency == payment.currency and fact.status != "won":
        make_room(payment, fact.amount, seen.source)
    dispute = payment.disputes.create(
        id=seen.row_id(Dispute, fact.id),
        provider=payment.provider,
        provider_id=fact.id,
        status=DisputeStatus.OPEN,
        amount=fact.amount,
        currency=fact.currency,
    )
    note_status(dispute, seen.source, fact.id)
    reallocate(payment)
    amount = format_amount(fact.amount, fact.currency, "en")
    report_dispute(payment, dispute.id, f"{amount} is disputed at {payment.provider} ({fact.id}).")
    return dispute
