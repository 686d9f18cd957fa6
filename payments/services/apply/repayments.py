"""Bringing a payment's order, shares and cases up to date with the money that has gone back."""

from collections.abc import Sequence

from django.db.models import Q

from idempotency.subjects import invalidate
from payments.models import Case, Dispute, Operation, Payment, Refund
from payments.providers.registry import rules_of
from payments.sentences import Sentence, account, money
from payments.services.apply.assignments import assignment_of, follow_assignment, is_another_systems
from payments.services.base import clock
from payments.services.base.cases import FAILURE_CASES, close_cases, close_cases_of, open_case
from payments.services.base.history import move
from payments.services.base.queue import reconsider
from payments.services.splits import reallocate, restate_shares
from payments.states import PAID, DisputeStatus, OrderStatus, PaymentStatus, TransferStatus

_ABOUT_A_PAYMENT = (Case.Kind.SURPLUS, Case.Kind.WRONG_AMOUNT, Case.Kind.UNMATCHED)

_PAST_PAID = Sentence(
    "payment.repaid_too_much", "More than was paid has been refunded or charged back on %(id)s."
)
_WENT_BACK = Sentence("payment.went_back", "The payment went back to the customer.")
_OWED = Sentence("payment.owed", "%(amount)s of %(id)s at %(provider)s is owed to the customer.")


def restate_payment(
    payment: Payment, source: str, *, also_rebook: Sequence[Refund | Dispute] = ()
) -> None:
    """Call this, under the payment's lock, after any change to its refunds or disputes."""
    refunded = _refunded(payment)
    gone = refunded + _lost(payment)
    if gone > payment.amount and not is_another_systems(payment):
        detail = _PAST_PAID(id=payment.provider_id)
        open_case(
            Case.Kind.WRONG_AMOUNT, payment.id, detail, order_id=payment.order_id, occasion=gone
        )
    if payment.unexplained:
        note_mark(payment, touched=True)
    reconsider(Operation.objects.filter(refund__payment=payment).exclude(tries=0))
    reallocate(payment, also_rebook=also_rebook)
    order = payment.order
    if order is None or payment.role != Payment.Role.KEPT:
        follow_assignment(payment)
        _follow_debt(payment, gone)
        return
    if order.status not in PAID:
        return
    disputes = payment.disputes.filter(Q(reserved=True) | Q(repaid_by__isnull=False))
    order.amount_refunded = refunded
    order.amount_disputed = sum(d.amount for d in disputes if d.currency == payment.currency)
    partly = OrderStatus.PARTIALLY_REFUNDED if refunded else OrderStatus.PAID
    if not move(order, OrderStatus.REFUNDED if refunded >= payment.amount else partly, source):
        order.save(update_fields=["amount_refunded", "amount_disputed"])
    restate_shares(order)
    invalidate(order.id)


def note_mark(payment: Payment, *, touched: bool) -> None:
    """Note whether the provider marks a locked payment as repaid, with nothing to show for it."""
    unexplained = touched and not _explains_a_mark(payment)
    if unexplained != payment.unexplained:
        payment.unexplained = unexplained
        payment.due_at = clock.now() + clock.back_off(0) if unexplained else payment.due_at
        payment.save(update_fields=["unexplained", "due_at", "seen_at"])


def _explains_a_mark(payment: Payment) -> bool:
    disputes = payment.disputes.all()
    if not rules_of(payment.provider).marks_disputes:
        disputes = disputes.filter(status=DisputeStatus.LOST)
    shown = payment.refunds.filter(destination__isnull=True).exclude(provider_id="")
    return shown.exists() or disputes.exists()


def owed_back(payment: Payment) -> int:
    """What we still hold of a payment that pays for nothing: a surplus, or a wrong amount."""
    if payment.role == Payment.Role.KEPT or payment.status != PaymentStatus.SUCCEEDED:
        return 0
    if assignment_of(payment):
        return 0
    return max(payment.amount - _refunded(payment) - _lost(payment), 0)


def _lost(payment: Payment) -> int:
    lost = payment.disputes.filter(status=DisputeStatus.LOST, reserved=True)
    return sum(lost.values_list("amount", flat=True))


def _refunded(payment: Payment) -> int:
    repaid = payment.refunds.filter(status=TransferStatus.SUCCEEDED, currency=payment.currency)
    return sum(repaid.values_list("amount", flat=True))


def _follow_debt(payment: Payment, gone: int) -> None:
    """A case is open for exactly as long as the customer is owed this payment."""
    if not (owed := owed_back(payment)):
        resolution = _WENT_BACK()
        if gone <= payment.amount:
            close_cases(payment.id, *_ABOUT_A_PAYMENT, resolution=resolution)
        close_cases_of(
            payment.refunds.filter(reserved=False), *FAILURE_CASES, resolution=resolution
        )
        return
    cases = Case.objects.filter(
        subject_id__in=[payment.id, *payment.refunds.values_list("id", flat=True)]
    )
    standing = cases.filter(kind__in=[*_ABOUT_A_PAYMENT, *FAILURE_CASES], closed_at=None)
    if payment.order_id and not standing.exists():
        surplus = payment.role == Payment.Role.SURPLUS
        amount = money(owed, payment.currency)
        open_case(
            Case.Kind.SURPLUS if surplus else Case.Kind.WRONG_AMOUNT,
            payment.id,
            _OWED(amount=amount, id=payment.provider_id, provider=account(payment.provider)),
            order_id=payment.order_id,
            occasion=f"owed:{cases.count()}",
        )
