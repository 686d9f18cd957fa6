"""Guard 3's rows. Asking a provider for a change starts with writing one, and nothing else."""

from dataclasses import asdict
from datetime import timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from payments.models import Attempt, Case, Operation, Payment, Payout, Refund
from payments.models.rows import change
from payments.providers.registry import account_names, rules_of
from payments.providers.requests import CreateRecipient, Request, SendPayout, SendRefund
from payments.reasons import WaitingFor
from payments.sentences import Sentence, label
from payments.services.base.cases import close_cases
from payments.services.base.queue import enqueue, reconsider
from payments.states import UNRESOLVED, OperationStatus

MOVES_MONEY = (SendRefund.kind, SendPayout.kind)
# A payout's recipient is registered first, and shares its fate.
OUTGOING = (*MOVES_MONEY, CreateRecipient.kind)
PAYS_OUT = (CreateRecipient.kind, SendPayout.kind)

_ACCEPT = """
    UPDATE payments_operation SET status = 'accepted', due_at = NULL, last_error = ''
    WHERE attempt_id = %s AND kind = %s AND status IN ('queued', 'sending', 'unknown')
"""

_ENDED = Sentence("send.ended", "The call is now %(status)s.")


def queue(
    request: Request,
    subject: Attempt | Payment | Refund | Payout,
    *,
    head_start: timedelta = timedelta(0),
) -> Operation:
    """Write the operation. Workers leave it to the caller for as long as its `head_start`."""
    parameters = asdict(request)
    operation = Operation.objects.create(
        id=UUID(parameters.pop("key")),
        kind=request.kind,
        provider=subject.provider,
        parameters=parameters,
        order_id=subject.order_id,
        due_at=Now() + head_start,
        **{str(subject._meta.model_name): subject},
    )
    # A run's payouts get no message of their own: its lanes find them.
    if not head_start and not (isinstance(subject, Payout) and subject.run_id):
        enqueue("payments.send", str(operation.id), queue=operation.provider)
    return operation


def unresolved(operations: QuerySet[Operation]) -> QuerySet[Operation]:
    return operations.filter(status__in=UNRESOLVED)


def outgoing(operations: QuerySet[Operation]) -> QuerySet[Operation]:
    """The unresolved ones of refunds and payouts."""
    return operations.filter(kind__in=OUTGOING, due_at__isnull=False)


def hold(operations: QuerySet[Operation], reason: WaitingFor) -> None:
    """Show at once what the next decision on each will be."""
    queued = outgoing(operations).filter(status=OperationStatus.QUEUED)
    # It waits for no worker: nothing may delay a pause, and that worker is deciding anyway.
    free = queued.select_for_update(no_key=True, skip_locked=True, of=["self"])
    ids = list(free.exclude(waiting_for=WaitingFor.RECOVERY).values_list("id", flat=True))
    held = Operation.objects.filter(id__in=ids)
    # The time that it is held for does not count towards the case for a call that keeps failing.
    held.update(waiting_for=reason, unfunded_since=None, failing_since=None)


def release(operations: QuerySet[Operation], reason: WaitingFor) -> int:
    """Have each decided again now that this reason has gone. Returns how many are unsent."""
    waiting = outgoing(operations)
    unanswered = unknown(waiting)
    unanswered.update(due_at=Now())
    # The others did not wait for this, and their look-ups would crowd out the sends that did.
    unanswered.exclude(_never_resent()).update(tries=0)
    waiting.filter(waiting_for=reason).update(waiting_for="")
    return reconsider(waiting)


def _never_resent() -> Q:
    pairs = (
        Q(provider=name, kind=kind)
        for name in account_names()
        for kind in MOVES_MONEY
        if not rules_of(name).resend_of(kind)
    )
    return Q(*pairs, _connector=Q.OR)


def is_unsent(operation: Operation) -> bool:
    """Whether it is for a refund or a payout of which no money can have left."""
    if operation.kind == CreateRecipient.kind:
        return operation.status in UNRESOLVED
    return operation.kind in MOVES_MONEY and operation.status == OperationStatus.QUEUED


def unknown(operations: QuerySet[Operation]) -> QuerySet[Operation]:
    """Asking for a due time lets PostgreSQL use the small index of open work."""
    return operations.filter(status=OperationStatus.UNKNOWN, due_at__isnull=False)


def accept(attempt: Attempt, kind: str) -> None:
    """End a locked attempt's call of this kind, whose effect has been seen. It has no case."""
    change(_ACCEPT, attempt.id, kind)


def end(operations: QuerySet[Operation], status: OperationStatus, error: str = "") -> None:
    """End those that are unresolved. What they are about must be locked."""
    for operation in unresolved(operations).select_for_update(no_key=True):
        operation.status, operation.due_at, operation.last_error = status, None, error
        operation.waiting_for = ""
        operation.save(update_fields=["status", "due_at", "last_error", "waiting_for"])
        if operation.attempt_id is None:
            waiting = (Case.Kind.UNKNOWN_OUTCOME, Case.Kind.ATTENTION)
            resolution = _ENDED(status=label("status", status))
            close_cases(operation.subject_id, *waiting, resolution=resolution)
