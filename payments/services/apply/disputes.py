"""Applying disputes. A chargeback counts as gone from when it opens until it is won.

An inquiry takes nothing, so it reserves nothing.
"""

from dataclasses import replace

from django.db import transaction

from payments.models import Case, Dispute, History, Payment, Refund, Transfer
from payments.providers.facts import DisputeFact, RefundFact
from payments.sentences import Sentence, account, label, money
from payments.services.apply.assignments import follow_assignment, is_another_systems
from payments.services.apply.observation import Observation, find_payment
from payments.services.apply.repayments import restate_payment
from payments.services.base import clock
from payments.services.base.cases import close_cases, open_case
from payments.services.base.events import record_event
from payments.services.base.history import move, note_status, write_noted
from payments.services.base.locks import lock_payment
from payments.services.ledger import book_repayment, reverse_outflow
from payments.states import DisputeStatus

_DISPUTED = Sentence("dispute.opened", "%(amount)s is disputed at %(provider)s (%(id)s).")
_ENDED = Sentence("dispute.ended", "The dispute is %(status)s.")
_NO_PAYMENT = Sentence(
    "dispute.no_payment", "Dispute %(id)s at %(provider)s is of a payment that we cannot find."
)
_ITS_MONEY = Sentence("dispute.its_money", "It is the money of a dispute.")
_GUESSED = Sentence(
    "dispute.guessed_refund",
    "Refund %(refund)s at %(provider)s is booked as the money of the lost dispute %(dispute)s. "
    "Check that the customer was not repaid twice.",
)


def apply_dispute(fact: DisputeFact, seen: Observation) -> None:
    dispute_id = seen.row_id(Dispute, fact.id)
    payment = find_payment(seen.provider.name, fact.payment_id)
    if payment is None:
        detail = _NO_PAYMENT(id=fact.id, provider=account(seen.provider.name))
        open_case(Case.Kind.DISPUTE, dispute_id, detail, order_id=None, occasion="no payment")
        return
    payment = lock_payment(payment)
    known = payment.disputes.filter(id=dispute_id).first()
    dispute = known or _record(payment, fact, seen)
    if not seen.is_news_for(dispute):
        return
    if seen.provider.rules.disputes_may_show_as_refunds and dispute.status != fact.status == "lost":
        dispute.repaid_by = dispute.repaid_by or _its_refund(dispute, fact.amount)
    dispute.seen_at = seen.at
    change_dispute(dispute, fact, seen.source, is_new=not known)


@transaction.atomic
def reserve_unread_dispute(payment: Payment, name: str, amount: int, seen: Observation) -> None:
    """Hold the money of a dispute that a provider has announced, and does not show."""
    payment = lock_payment(payment)
    fact = DisputeFact(
        id=name,
        payment_id=payment.provider_id,
        status="open",
        withdrawn=False,
        amount=amount or payment.amount,
        currency=payment.currency,
    )
    known = payment.disputes.filter(provider_id=name).first()
    dispute = known or _record(payment, fact, seen)
    if dispute.seen_at is None and dispute.status == DisputeStatus.OPEN:
        change_dispute(dispute, replace(fact, amount=dispute.amount), seen.source, is_new=not known)


def change_dispute(
    dispute: Dispute, fact: DisputeFact, source: str, *, is_new: bool = False
) -> None:
    """Bring a dispute, whose payment is locked, into the state that the fact describes."""
    before = (dispute.status, dispute.reserved, dispute.withdrawn, dispute.amount)
    was_won, was_inquiry = dispute.status == DisputeStatus.WON, not dispute.reserved
    if fact.status == "won" or (dispute.repaid_by and dispute.repaid_by.amount < fact.amount):
        dispute.repaid_by = None
    withdrawn = fact.withdrawn and not dispute.repaid_by
    if dispute.withdrawn and (not withdrawn or dispute.amount != fact.amount):
        reverse_outflow(dispute)
        dispute.withdrawn = False
    dispute.amount = fact.amount
    dispute.reserved = fact.status != "won" and not fact.inquiry and not dispute.repaid_by
    still_open = fact.status == "open"
    dispute.due_at = (dispute.due_at or clock.now() + clock.back_off(0)) if still_open else None
    moved = move(dispute, fact.status, source)
    if not moved:
        dispute.save()
    if not is_new and before == (dispute.status, dispute.reserved, withdrawn, dispute.amount):
        return

    # The shares first, because the posting follows them.
    restate_payment(dispute.payment, source)
    dispute.refresh_from_db(fields=["reversals"])
    if withdrawn and not dispute.withdrawn:
        dispute.withdrawn = True
        dispute.save(update_fields=["withdrawn"])
        book_repayment(dispute, fact.occurred_at)
    follow_assignment(dispute)
    if is_another_systems(dispute):
        return
    escalated = still_open and was_inquiry and dispute.reserved and dispute.seen_at is not None
    _report(dispute, opened=is_new or (moved and (still_open or was_won)), escalated=escalated)


def pair_refund_with_dispute(refund: Refund, fact: RefundFact, seen: Observation) -> bool:
    """Whether a refund that we have just found is a dispute's money, which it then stands for."""
    if fact.marker or fact.status == "failed":
        return False
    disputes = refund.payment.disputes.filter(reserved=True)
    dispute = disputes.filter(provider_id=fact.dispute_id).first() if fact.dispute_id else None
    if dispute is None and seen.provider.rules.disputes_may_show_as_refunds:
        dispute = disputes.filter(status=DisputeStatus.LOST, amount=refund.amount).first()
        if dispute:
            _report_guess(dispute, refund)
    if dispute is None:
        return False
    if dispute.withdrawn:
        reverse_outflow(dispute)
    dispute.repaid_by, dispute.reserved, dispute.withdrawn = refund, False, False
    dispute.save()
    return True


def _its_refund(dispute: Dispute, amount: int) -> Refund | None:
    """An equal refund that nobody asked for, and that we did not know of while it was open."""
    refunds = dispute.payment.refunds.filter(
        origin=Transfer.Origin.FOUND, doubt="", reserved=True, amount=amount, dispute=None
    )
    if dispute.seen_at:
        refunds = refunds.filter(created_at__gte=dispute.seen_at)
    if refund := refunds.order_by("created_at").last():
        close_cases(refund.id, Case.Kind.UNMATCHED, resolution=_ITS_MONEY())
        _report_guess(dispute, refund)
    return refund


def _report_guess(dispute: Dispute, refund: Refund) -> None:
    """Only their amounts link the two. If they are not the same money, a loss would go unseen."""
    detail = _GUESSED(
        refund=refund.provider_id, provider=account(refund.provider), dispute=dispute.provider_id
    )
    order_id = dispute.payment.order_id
    open_case(Case.Kind.ATTENTION, dispute.id, detail, order_id=order_id, occasion=refund.id)


def _record(payment: Payment, fact: DisputeFact, seen: Observation) -> Dispute:
    dispute = payment.disputes.create(
        id=seen.row_id(Dispute, fact.id),
        provider=payment.provider,
        provider_id=fact.id,
        status=DisputeStatus.OPEN,
        reserved=False,
        amount=fact.amount,
        currency=fact.currency,
    )
    note_status(dispute, seen.source, fact.id)
    return dispute


def _report(dispute: Dispute, *, opened: bool, escalated: bool) -> None:
    """Tell staff and the shop. A dispute can be reopened, so each round has its own occasion."""
    write_noted()
    lines = History.objects.filter(subject_id=dispute.id)
    ended = dispute.status != DisputeStatus.OPEN
    rounds = lines.filter(what__in=["dispute.won", "dispute.lost"]).count() - ended
    occasion = f"{dispute.id}:{rounds}" if rounds else dispute.id
    if opened or escalated:
        _tell_staff(dispute, (rounds or "") if opened else f"{rounds}:chargeback")
        _tell_shop(dispute, "order", "disputed", occasion if opened else f"{occasion}:chargeback")
    if ended:
        resolution = _ENDED(status=label("status", dispute.status))
        close_cases(dispute.id, Case.Kind.DISPUTE, resolution=resolution)
        _tell_shop(dispute, "dispute", dispute.status, occasion)


def _tell_staff(dispute: Dispute, occasion: int | str) -> None:
    """Unless they have an open case of it, as of the inquiry that came before a chargeback."""
    cases = Case.objects.filter(subject_id=dispute.id, kind=Case.Kind.DISPUTE)
    if cases.filter(closed_at=None).exists():
        return
    amount, provider = money(dispute.amount, dispute.currency), account(dispute.provider)
    detail = _DISPUTED(amount=amount, provider=provider, id=dispute.provider_id)
    order_id = dispute.payment.order_id
    open_case(Case.Kind.DISPUTE, dispute.id, detail, order_id=order_id, occasion=occasion)


def _tell_shop(dispute: Dispute, family: str, change: str, occasion: str) -> None:
    payment = dispute.payment
    if payment.order and payment.role == Payment.Role.KEPT:
        record_event(change, payment.order, occasion, family)
