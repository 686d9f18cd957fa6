"""Who may work on an operation, and who may send it."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Greatest, Now

from payments.models import Operation
from payments.models.rows import change, row_where
from payments.providers.interface import Unavailable
from payments.providers.registry import rules_of
from payments.sentences import Sentence
from payments.services.base import clock
from payments.services.base.errors import why_unavailable
from payments.services.base.locks import lock_operation
from payments.services.dispatch.looking import Look
from payments.services.dispatch.outcomes import note_call
from payments.services.dispatch.policy import Send
from payments.services.dispatch.records import decision_on
from payments.services.dispatch.review import carry_out
from payments.services.intents import operations
from payments.states import UNCLAIMED, UNRESOLVED, OperationStatus

_UNTRIED_LINK_CALL = (
    "attempt_id IS NOT NULL AND status = 'queued' AND tries = 0 AND throttled_until IS NULL"
)
_MARK_SENDING = """
    UPDATE payments_operation
    SET status = 'sending', waiting_for = '', sends = sends + 1, unanswered = unanswered + 1,
        tries = %s, first_sent_at = coalesce(first_sent_at, %s), last_sent_at = %s, due_at = %s
    WHERE id = %s AND status = %s AND sends = %s
"""

_NEVER_REPORTED = Sentence("send.never_reported", "The process that sent it never reported back.")


@transaction.atomic
def take_up(operation_id: UUID | str, *, eager: bool) -> Operation | None:
    """The operation, if it is due. It is made due again first, in case this process dies."""
    operation = Operation.objects.select_for_update(no_key=True).filter(id=operation_id).first()
    if operation is None or operation.status not in UNRESOLVED:
        return None
    now = clock.now()
    if operation.status == OperationStatus.SENDING:
        if operation.last_sent_at and now < operation.last_sent_at + clock.leases(1):
            return None
        operation.status = OperationStatus.UNKNOWN
        operation.last_error = _NEVER_REPORTED()
        note_call(operation, "unknown", operation.last_error)
    elif (wait := operation.throttled_until if eager else operation.due_at) and now < wait:
        return None
    operation.due_at = now + clock.back_off(operation.tries)
    operation.tries += 1
    operation.save(update_fields=["status", "last_error", "due_at", "tries"])
    return operation


@transaction.atomic
def claim(operation: Operation, look: Look) -> Operation | None:
    """Decide, and commit `sending` if that is the decision. Whoever gets the row owns the send."""
    looked_under, operation = operation.key_number, lock_operation(operation)
    # A new key has not been looked for, and a restore may have made us forget that it paid.
    if operation.status not in UNCLAIMED or operation.key_number != looked_under:
        return None
    now = clock.now()
    decision = decision_on(operation, look, now, to_claim=True)
    if decision != Send():
        carry_out(decision, operation, now)
        return None
    return _mark_sending(operation, now)


def untried_link_call(operation_id: UUID | str) -> Operation | None:
    """The operation, if it starts or closes a link and nobody has taken it up."""
    return row_where(Operation, f"id = %s AND {_UNTRIED_LINK_CALL}", operation_id)


def claim_link_call(operation: Operation, now: datetime) -> Operation | None:
    """As `claim`, for an untried call about a link. It has no position, and so no lock to take."""
    operation.tries += 1
    is_allowed = decision_on(operation, Look(now), now) == Send()
    return _mark_sending(operation, now) if is_allowed else None


def _mark_sending(operation: Operation, now: datetime) -> Operation | None:
    """None if it has been sent or ended since it was read.

    Only the fields that tell this send from others are brought up to date. Never save the result.
    """
    due_at = now + clock.leases(1)
    as_read = (operation.id, operation.status, operation.sends)
    if not change(_MARK_SENDING, operation.tries, now, now, due_at, *as_read):
        return None
    operation.status = OperationStatus.SENDING
    operation.sends += 1
    operation.first_sent_at = operation.first_sent_at or now
    return operation


def postpone(operation: Operation, error: Unavailable) -> None:
    until = Now() + timedelta(seconds=error.retry_after_seconds)
    rows = operations.unresolved(Operation.objects.filter(id=operation.id))
    rows.update(throttled_until=until, due_at=Greatest("due_at", until))
    if not rules_of(operation.provider).resend_of(operation.kind):
        # Its case must say why the one send is in doubt, not that a later look-up failed.
        rows = rows.exclude(status=OperationStatus.UNKNOWN)
    rows.update(last_error=why_unavailable(error))
