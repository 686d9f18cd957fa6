"""Ending what a check has left at an account, this one or an earlier one that was killed."""

from collections.abc import Iterator
from contextlib import suppress

from django.db.models import Q, QuerySet

from config.provider_check.run import Run
from payments.models import Attempt, Case, Operation, Order, Payout, Refund, Transfer
from payments.providers.interface import Unavailable
from payments.providers.requests import CloseLink
from payments.reasons import Failure
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.actions.cancellations import cancel_order
from payments.services.actions.cases import close_case
from payments.services.actions.repeats import CHECK_ENDED, FAILURE_TOLD
from payments.services.actions.resolutions import withdraw_unsent
from payments.services.base.errors import Refusal
from payments.services.intents import attempts, operations
from payments.states import OperationStatus, OrderStatus, TransferStatus


def tidy(run: Run) -> None:
    withdraw_transfers(run)
    for order in _orders(run).filter(status=OrderStatus.OPEN):
        # What cannot be ended now is told afterwards, and expires by itself.
        with suppress(Refusal, Unavailable):
            if not order.payments.exists():  # a wrong amount is a person's to return
                cancel_order(order.id, COMMAND_LINE, insist=True)


def withdraw_transfers(run: Run) -> None:
    """Or one that waits for funds or for approval would leave days later, with nobody watching."""
    requested = _refunds(run).filter(origin=Transfer.Origin.REQUESTED)
    asked = Q(payout__in=_payouts(run)) | Q(refund__in=requested)
    for operation in operations.outgoing(Operation.objects.filter(asked)):
        if operations.is_unsent(operation):
            with suppress(Refusal):  # a worker has just sent it
                withdraw_unsent(operation, by=COMMAND_LINE, reason=CHECK_ENDED())
    # The check's seller is nobody, so nobody is left unpaid.
    failed = Case.objects.filter(kind=Case.Kind.FAILED_PAYOUT, closed_at=None)
    for case in failed.filter(subject_id__in=_payouts(run).values("id")):
        with suppress(Refusal):
            close_case(case, by=COMMAND_LINE, reason=FAILURE_TOLD())


def what_is_left(run: Run) -> Iterator[str]:
    orders = _orders(run).filter(reference__startswith=run.reference)
    for order in orders:
        if any(map(_may_take_money, attempts.possibly_paid(order))):
            yield (
                f"The link of {order.id} is not closed. Do not pay it. "
                "If somebody does, PayOnce books the payment."
            )
    transfers: list[Refund | Payout] = [*_refunds(run), *_payouts(run)]
    for transfer in transfers:
        if transfer.created_at < run.began_at:
            continue
        name = f"The {transfer._meta.model_name} {transfer.id}"
        if transfer.status == TransferStatus.PENDING:
            yield f"{name} is still pending, and may yet be paid. The service follows it."
        elif transfer.failure_code == Failure.WITHDRAWN:
            yield f"{name} was withdrawn, and will not be sent later."
    subjects = [each.id for each in transfers if each.created_at >= run.began_at]
    for case in Case.objects.filter(
        Q(order__in=orders) | Q(subject_id__in=subjects), closed_at=None
    ):
        yield f"Case {case.pk} is open: {case.detail}"


def _may_take_money(attempt: Attempt) -> bool:
    closings = attempt.operations.filter(kind=CloseLink.kind)
    return not closings.exists() or closings.exclude(status=OperationStatus.ACCEPTED).exists()


def _orders(run: Run) -> QuerySet[Order]:
    return Order.objects.filter(merchant=run.merchant, providers=[run.provider.name])


def _refunds(run: Run) -> QuerySet[Refund]:
    return Refund.objects.filter(merchant=run.merchant, provider=run.provider.name)


def _payouts(run: Run) -> QuerySet[Payout]:
    return Payout.objects.filter(merchant=run.merchant, provider=run.provider.name)
