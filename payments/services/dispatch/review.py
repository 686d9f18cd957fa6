"""Acting on a decision other than `Send`: dropping, waiting, giving up, or telling a person."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction

from payments.models import Case, Operation, Payout, Refund
from payments.providers.requests import StartPayment
from payments.reasons import WaitingFor
from payments.sentences import Sentence, account, label, quoted
from payments.services.base import clock
from payments.services.base.locks import lock_operation
from payments.services.dispatch.looking import Look
from payments.services.dispatch.outcomes import fail_operation, open_case_on
from payments.services.dispatch.policy import Decision, Drop, Escalate, Wait
from payments.services.dispatch.records import decision_on
from payments.services.intents.operations import is_unsent
from payments.states import UNCLAIMED, AttemptStatus, OperationStatus

# How long an unknown outcome is left to look-ups alone, and to resends, before a person is told.
_LOOK_UP_LEASES = 2
_RESEND_LEASES = 10
# How long a call may stay unsent before a person is told.
_UNSENT_LEASES = 60
# Whatever ends one of these wakes its calls, so thousands can wait without troubling a provider.
_PARKED = (WaitingFor.NEW_DESTINATION, WaitingFor.APPROVAL, WaitingFor.FUNDS)
_PARKED_FOR = timedelta(hours=1)
# Staff know of these already, as they do of the parked ones.
_HELD = (WaitingFor.PAUSE, WaitingFor.RECOVERY)

_UNSENT = Sentence(
    "send.stuck",
    "PayOnce cannot send %(call)s. %(cause)s",
    plain="The %(call)s cannot be sent: %(cause)s",
)
_HELD_BACK = Sentence(
    "send.held_back",
    "PayOnce has not sent %(call)s, because %(reason)s.",
    plain="The %(call)s cannot be sent: it is waiting for %(reason)s.",
)
_CANNOT_TELL = Sentence(
    "send.cannot_tell",
    "We cannot tell whether %(provider)s carried out %(call)s. "
    "Its money stays reserved. Last error: %(cause)s",
    plain="We cannot tell whether %(provider)s carried out the %(call)s. "
    "Its money stays reserved. Last error: %(cause)s",
)


def review(operation_id: UUID) -> None:
    """Decide again on one whose look-ups failed, or whose send did not end it."""
    waiting = Operation.objects.filter(id=operation_id, status__in=UNCLAIMED)
    if (operation := waiting.first()) is None:
        return
    with transaction.atomic():
        operation = lock_operation(operation)
        if operation.status in UNCLAIMED:
            now = clock.now()
            carry_out(decision_on(operation, Look(), now), operation, now)


def carry_out(decision: Decision, operation: Operation, now: datetime) -> None:
    """The operation is locked, and is not going to be sent now."""
    if isinstance(decision, Drop):
        fail_operation(operation, OperationStatus.DROPPED, decision.code)
    elif isinstance(decision, Wait) and decision.reason in _PARKED and is_unsent(operation):
        _park(operation, decision, now)
    elif operation.status == OperationStatus.QUEUED:
        _note_wait(operation, decision)
        _review_unsent(operation, now - operation.created_at)
    else:
        age = now - (operation.first_sent_at or now)
        _review_unknown(operation, age, can_resend=decision != Escalate())


def foresee_wait(transfer: Refund | Payout) -> None:
    """Note why a new transfer, whose position is locked, will wait, so that the API can say so."""
    for operation in transfer.operations.all():
        _note_wait(operation, decision_on(operation, Look(), clock.now()))


def _note_wait(operation: Operation, decision: Decision) -> None:
    reason = decision.reason if isinstance(decision, Wait) else ""
    if reason != operation.waiting_for or operation.unfunded_since:
        operation.waiting_for, operation.unfunded_since = reason, None
        operation.save(update_fields=["waiting_for", "unfunded_since"])


def _park(operation: Operation, wait: Wait, now: datetime) -> None:
    is_unfunded = wait.reason == WaitingFor.FUNDS
    operation.unfunded_since = (operation.unfunded_since or now) if is_unfunded else None
    operation.waiting_for = wait.reason
    operation.due_at = min(now + _PARKED_FOR, wait.until or now + _PARKED_FOR)
    # Or the first look-up that fails after a long wait would be repeated only an hour later.
    operation.tries = min(operation.tries, 1)
    operation.save(update_fields=["unfunded_since", "waiting_for", "due_at", "tries"])


def _review_unsent(operation: Operation, age: timedelta) -> None:
    if operation.attempt:
        _give_up_on_link(operation, age)
    elif age > clock.leases(_UNSENT_LEASES) and operation.waiting_for not in _HELD:
        call = label("call", operation.kind)
        if operation.waiting_for:
            detail = _HELD_BACK(call=call, reason=label("waiting", operation.waiting_for))
        elif operation.last_error:
            detail = _UNSENT(call=call, cause=quoted(operation.last_error))
        else:
            return
        open_case_on(Case.Kind.ATTENTION, operation, detail, "unsent")


def _review_unknown(operation: Operation, age: timedelta, *, can_resend: bool) -> None:
    if operation.attempt:
        # A start waits for one look-up after its reply was lost: some providers can find the link.
        if not can_resend and operation.tries > operation.sends:
            fail_operation(operation, OperationStatus.DROPPED, "link_lost")
        else:
            _give_up_on_link(operation, age)
    elif age > clock.leases(_RESEND_LEASES if can_resend else _LOOK_UP_LEASES):
        detail = _CANNOT_TELL(
            provider=account(operation.provider),
            call=label("call", operation.kind),
            cause=quoted(operation.last_error),
        )
        open_case_on(Case.Kind.UNKNOWN_OUTCOME, operation, detail)


def _give_up_on_link(operation: Operation, age: timedelta) -> None:
    """Nobody holds a link that never started, and one that we cannot close is still watched."""
    starting = operation.kind == StartPayment.kind
    left = starting and operation.attempt and operation.attempt.status != AttemptStatus.STARTING
    if left or age > clock.leases(_RESEND_LEASES if starting else _UNSENT_LEASES):
        code = "link_lost" if starting else "not_closed"
        fail_operation(operation, OperationStatus.DROPPED, code)
