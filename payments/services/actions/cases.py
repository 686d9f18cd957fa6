"""Closing a case by hand. It moves no money, so it is refused while the case stands for some."""

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from payments.models import Case, Dispute, Operation, Payment, Payout, Refund, Seller
from payments.reasons import IN_DOUBT
from payments.sentences import Sentence
from payments.services.apply import owed_back
from payments.services.base.cases import FAILURE_CASES
from payments.services.base.errors import Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_order
from payments.services.intents import operations, outgoing
from payments.services.splits import balance_of, owed_on_request, refundable
from payments.states import DisputeStatus, TransferStatus

_RECOVERING = Sentence("case.recovering", "This case closes when finance ends the recovery.")
_SHORT = Sentence("case.short_of_funds", "This case closes by itself once no payout lacks funds.")
_RESERVED = Sentence(
    "case.money_reserved",
    "Its money is still reserved. The refund, payout or dispute must be resolved first.",
)
_CUSTOMER_OWED = Sentence(
    "case.customer_owed",
    "The customer is still owed this. Finance must refund it from the order's page, "
    "or book it there as repaid by other means.",
)
_SELLER_OWED = Sentence(
    "case.seller_owed",
    "The seller is still owed this. Finance must retry the payout, "
    "or change the seller to be paid on request.",
)
_CLOSED = Sentence("case.already_closed", "This case is already closed.")


@transaction.atomic
def close_case(case: Case, *, by: str, reason: str) -> None:
    if case.order_id:
        # Or a refund could fail between the check and the closing, and find this case still open.
        lock_order(case.order_id)
    if case.kind == Case.Kind.RESTORE and case.closed_at is None:
        raise Refusal("recovery_under_way", _RECOVERING())
    if case.kind == Case.Kind.FUNDS and case.closed_at is None:
        raise Refusal("money_reserved", _SHORT())
    if _holds_money(case):
        raise Refusal("money_reserved", _RESERVED())
    if _customer_is_owed(case):
        raise Refusal("customer_still_owed", _CUSTOMER_OWED())
    if _seller_is_owed(case):
        raise Refusal("seller_still_owed", _SELLER_OWED())
    still_open = Case.objects.filter(pk=case.pk, closed_at=None)
    if not still_open.update(closed_at=Now(), closed_by=by, resolution=reason):
        raise Refusal("stale_page", _CLOSED())
    note(
        "staff.close_case",
        subject_id=case.subject_id,
        order_id=case.order_id,
        source=by,
        detail=reason,
    )


def _holds_money(case: Case) -> bool:
    subject = case.subject_id
    if case.kind == Case.Kind.UNKNOWN_OUTCOME and case.closed_at is None:
        return operations.unresolved(Operation.objects.filter(id=case.occasion)).exists()
    if case.kind == Case.Kind.DISPUTE:
        return Dispute.objects.filter(id=subject, status=DisputeStatus.OPEN, reserved=True).exists()
    calls = Operation.objects.filter(Q(refund=subject) | Q(payout=subject))
    if case.kind == Case.Kind.ATTENTION and any(map(operations.is_unsent, calls)):
        return True
    return Refund.objects.filter(id=subject, status=TransferStatus.FAILED, reserved=True).exists()


def _customer_is_owed(case: Case) -> bool:
    """Money that belongs to no order may be another system's, so it is not known to be owed."""
    payments = Payment.objects.exclude(order=None)
    if case.kind in (Case.Kind.SURPLUS, Case.Kind.WRONG_AMOUNT):
        return any(map(owed_back, payments.filter(id=case.subject_id)))
    refund = Refund.objects.filter(id=case.subject_id, reserved=False, payment__in=payments).first()
    if case.kind not in FAILURE_CASES or refund is None:
        return False
    if case.kind != Case.Kind.FAILED_REFUND or refund.payment.role != Payment.Role.KEPT:
        return owed_back(refund.payment) > 0
    # Whether another refund made it good is for a person to say.
    later = refund.payment.refunds.filter(created_at__gt=refund.created_at, reserved=True)
    in_doubt = refund.failure_code in IN_DOUBT or later.exists()
    return not in_doubt and refundable(refund.payment) >= refund.amount


def _seller_is_owed(case: Case) -> bool:
    """A seller who is paid on request shows the debt in its balance, where the shop looks."""
    failed = Payout.objects.filter(id=case.subject_id, reserved=False).first()
    if case.kind not in FAILURE_CASES or not (source := failed or case.order):
        return False
    other_tries = outgoing.ids_of_other_tries(failed) if failed else []
    if Payout.objects.filter(id__in=other_tries, reserved=True).exists():
        return False
    # A share that no payout could be made of has its seller as the subject.
    sellers = Seller.objects.filter(id=failed.seller_id if failed else case.subject_id)
    if (seller := sellers.exclude(payouts=Seller.Payouts.MANUAL).first()) is None:
        return False
    return owed_on_request(balance_of(seller.id, source.currency)) > 0
