"""Acting on a decision other than `Send`: dropping, waiting, giving up, or telling a person."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction

from payments.models import Case, Operation, Payout, Refund
from payments.providers.requests import StartPayment
from payments.reasons import WaitingFor
from payments.sentences import Sentence, account, label, quoted
from payments.services.base import clock
from payments.services.base.cases import close_occasions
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
_SENT_SINCE = Sentence("send.sent_since", "It has been sent since, and its outcome is unknown.")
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
        _review_unsent(operation, now)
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
    operation.waiting_for, operation.failing_since = wait.reason, None
    operation.due_at = min(now + _PARKED_FOR, wait.until or now + _PARKED_FOR)
    # Or the first look-up that fails after a long wait would be repeated only an hour later.
    operation.tries = min(operation.tries, 1)
    operation.save(
        update_fields=["unfunded_since", "waiting_for", "failing_since", "due_at", "tries"]
    )


def _review_unsent(operation: Operation, now: datetime) -> None:
    if operation.attempt:
        _give_up_on_link(operation, now - operation.created_at)
        return
    _note_failing(operation, now)
    long_ago, reason = now - clock.leases(_UNSENT_LEASES), operation.waiting_for
    if reason and reason not in _HELD and operation.created_at < long_ago:
        detail = _HELD_BACK(call=label("call", operation.kind), reason=label("waiting", reason))
        open_case_on(Case.Kind.ATTENTION, operation, detail, "unsent")
    elif operation.failing_since and operation.failing_since < long_ago:
        _report_failing(operation)


def _note_failing(operation: Operation, now: datetime) -> None:
    """Its age is no measure: after a long wait, one failed look-up would be a case."""
    is_failing = operation.last_error and not operation.waiting_for
    since = (operation.failing_since or now) if is_failing else None
    if since != operation.failing_since:
        operation.failing_since = since
        operation.save(update_fields=["failing_since"])


def _report_failing(operation: Operation) -> None:
    """A run has one such case at a time for each account. Its page counts the other payouts."""
    occasion = "unsent"
    if operation.payout and operation.payout.run_id:
        occasion = "unreachable"
        others = Payout.objects.filter(run=operation.payout.run_id, provider=operation.provider)
        told = Case.objects.filter(closed_at=None, occasion__endswith=occasion)
        if told.filter(subject_id__in=others.values("id")).exists():
            return
    detail = _UNSENT(call=label("call", operation.kind), cause=quoted(operation.last_error))
    open_case_on(Case.Kind.ATTENTION, operation, detail, occasion)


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
        # Staff must not go on reading that it has not been sent, and repay it some other way.
        occasions = [f"{operation.id}{matter}" for matter in ("unsent", "unreachable")]
        close_occasions(operation.subject_id, occasions, _SENT_SINCE())


def _give_up_on_link(operation: Operation, age: timedelta) -> None:
    """Nobody holds a link that never started, and one that we cannot close is still watched."""
    starting = operation.kind == StartPayment.kind
    left = starting and operation.attempt and operation.attempt.status != AttemptStatus.STARTING
    if left or age > clock.leases(_RESEND_LEASES if starting else _UNSENT_LEASES):
        code = "link_lost" if starting else "not_closed"
        fail_operation(operation, OperationStatus.DROPPED, code)
