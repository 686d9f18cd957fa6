"""What a send's outcome means for its operation."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from django.db import transaction

from payments.models import Attempt, Case, Operation
from payments.providers.facts import LinkFact, PayoutFact, RecipientFact, RefundFact
from payments.providers.interface import Unavailable
from payments.providers.outcomes import NO_FUNDS, Accepted, NotSent, Outcome, Refused, Unknown
from payments.providers.registry import rules_of
from payments.providers.requests import (
    CancelAuthorization,
    Capture,
    CloseLink,
    CreateRecipient,
    SendPayout,
    StartPayment,
)
from payments.sentences import Said, Sentence, account, label, quoted
from payments.services.apply import (
    Observation,
    apply_fact,
    apply_link,
    change_payout,
    change_refund,
)
from payments.services.base import clock
from payments.services.base.cases import open_case
from payments.services.base.history import note, recording
from payments.services.base.locks import lock_operation
from payments.services.intents import attempts, operations, outgoing, refund_payouts
from payments.services.intents.funds import wait_for_top_up
from payments.services.sync import fetch_operation
from payments.states import UNRESOLVED, AttemptStatus, OperationStatus

# The object's own state stops a second effect, so these are read back and repeated.
_READ_BACK = (CloseLink.kind, Capture.kind, CancelAuthorization.kind)

_REPLAYED = Sentence("send.replayed", "The provider repeated an earlier reply.", plain="replayed")
_REFUSED = Sentence("send.refused", "%(code)s: %(message)s")
_NOT_SENT = Sentence(
    "send.not_sent", "The call did not get through (%(cause)s).", plain="%(cause)s"
)
_UNKNOWN = Sentence(
    "send.unknown", "The call got no answer that can be trusted (%(cause)s).", plain="%(cause)s"
)
_AUTHORIZATION_REFUSED = Sentence(
    "send.authorization_refused",
    "%(provider)s refused %(call)s of the authorisation: %(cause)s",
    plain="%(provider)s refused to %(call)s the authorisation: %(cause)s",
)


def record(sent: Operation, outcome: Outcome, seen: Observation) -> bool:
    """Commit the outcome of one send. `sent` is the row as that send claimed it.

    True if the reply brought the link that was asked for, which leaves nothing more to do.
    """
    with recording():
        if isinstance(outcome, Accepted):
            _apply_reply(sent, outcome, seen)
        note_call(sent, *_describe(outcome))
    read_back = False
    if isinstance(outcome, Accepted) and _needs_a_look(outcome):
        _look_up(Operation.objects.get(id=sent.id))
    elif isinstance(outcome, Refused) and sent.kind in _READ_BACK:
        read_back = _look_up(sent)
    elif _brought_its_link(sent, outcome):
        return True

    if operations.unresolved(Operation.objects.filter(id=sent.id)).exists():
        _conclude(sent, outcome, read_back)
    return False


def _needs_a_look(outcome: Accepted) -> bool:
    is_a_recipient = isinstance(outcome.fact, RecipientFact)
    return outcome.fact is None or (outcome.replayed and not is_a_recipient)


def _brought_its_link(sent: Operation, outcome: Outcome) -> bool:
    fact = outcome.fact if isinstance(outcome, Accepted) else None
    is_a_link = isinstance(fact, LinkFact) and bool(fact.url or fact.client_secret)
    return is_a_link and sent.kind == StartPayment.kind


def _conclude(sent: Operation, outcome: Outcome, read_back: bool) -> None:
    """Accept it, fail it or leave it open."""
    with transaction.atomic():
        operation = lock_operation(sent)
        # What became of an earlier key says nothing of the present one.
        if operation.status not in UNRESOLVED or operation.key_number != sent.key_number:
            return
        if isinstance(outcome, Refused | NotSent):
            operation.unanswered -= 1
        if isinstance(outcome, Accepted) and _accept(operation, outcome):
            return
        if not (isinstance(outcome, Refused) and _is_final(operation, outcome, read_back)):
            _leave_open(operation, outcome, is_latest=operation.sends == sent.sends)
        elif outcome.code == NO_FUNDS and operation.kind == SendPayout.kind:
            wait_for_top_up(operation, operation.key_number + _refusal_spends_key(operation))
        else:
            message = outcome.message and quoted(outcome.message)
            fail_operation(operation, OperationStatus.REFUSED, outcome.failure_code, message)


def fail_operation(
    operation: Operation, status: OperationStatus, code: str, message: str = "", source: str = ""
) -> None:
    """End a locked operation that is known to have done nothing, and release its money."""
    cause = message or label("failure", code)
    operations.end(Operation.objects.filter(id=operation.id), status, cause)
    source = source or operation.provider
    if operation.refund:
        change_refund(operation.refund, "failed", source, failure_code=code)
    elif operation.payout:
        change_payout(operation.payout, "failed", source, failure_code=code)
    elif operation.payment:
        detail = _AUTHORIZATION_REFUSED(
            provider=account(operation.provider), call=label("call", operation.kind), cause=cause
        )
        open_case_on(Case.Kind.ATTENTION, operation, detail)
    elif operation.attempt and operation.kind == StartPayment.kind:
        refused = status == OperationStatus.REFUSED
        if operation.attempt.status == AttemptStatus.STARTING:
            operation.attempt.failure_code = code
            ending = Attempt.Ending.REFUSED if refused else Attempt.Ending.LOST
            attempts.leave(operation.attempt, ending, source)


def _apply_reply(sent: Operation, outcome: Accepted, seen: Observation) -> None:
    fact = outcome.fact
    if fact is None or isinstance(fact, RecipientFact):
        return
    if outcome.replayed and sent.first_sent_at:
        # A replayed reply tells which object is ours, as it was at the first send, and no more.
        seen = replace(seen, at=sent.first_sent_at)
    if isinstance(fact, LinkFact) and sent.kind == StartPayment.kind:
        # The checkout that waits for this link answers with these rows.
        sent.attempt = apply_link(replace(fact, marker=str(sent.id)), seen) or sent.attempt
        return
    if isinstance(fact, LinkFact) and sent.attempt:
        fact = replace(fact, marker=str(sent.attempt.marker))
    elif isinstance(fact, RefundFact | PayoutFact):
        fact = replace(fact, marker=str(sent.id))
        if isinstance(fact, RefundFact) and sent.refund:
            fact = replace(fact, payment_id=sent.refund.payment.provider_id)
        if isinstance(fact, PayoutFact):
            fact = replace(fact, key_number=sent.key_number)
        if outcome.replayed:
            fact = replace(fact, status="pending")
    apply_fact(fact, seen)


def _look_up(operation: Operation) -> bool:
    with suppress(Unavailable):
        fetch_operation(operation, "look-up")
        return True
    return False


def _describe(outcome: Outcome) -> tuple[str, str]:
    match outcome:
        case Accepted(fact=PayoutFact(lacks_funds=True)):
            return "refused", label("failure", "insufficient_funds")
        case Accepted():
            return "accepted", _REPLAYED() if outcome.replayed else ""
        case Refused():
            code, message = label("failure", outcome.failure_code), quoted(outcome.message)
            return "refused", _REFUSED(code=code, message=message)
        case NotSent():
            return "not_sent", _NOT_SENT(cause=quoted(outcome.reason))
        case Unknown():
            return "unknown", _UNKNOWN(cause=quoted(outcome.reason))


def _accept(operation: Operation, outcome: Accepted) -> bool:
    """End an accepted operation that applying did not. False if its object is not ours."""
    if isinstance(outcome.fact, RecipientFact) and operation.payout:
        operation.payout.recipient = outcome.fact.id
        operation.payout.save(update_fields=["recipient"])
        outgoing.queue_payout(operation.payout)
    elif isinstance(outcome.fact, RecipientFact) and operation.refund and operation.order:
        operation.refund.recipient = outcome.fact.id
        operation.refund.save(update_fields=["recipient"])
        refund_payouts.queue_next_call(operation.refund, operation.order)
    elif operation.kind not in _READ_BACK:
        return False
    operations.end(Operation.objects.filter(id=operation.id), OperationStatus.ACCEPTED)
    return True


def _is_final(operation: Operation, outcome: Refused, read_back: bool) -> bool:
    """Whether this no also answers for every earlier send."""
    if operation.kind in _READ_BACK:
        return read_back
    return outcome.replayed or not operation.unanswered or operation.kind == CreateRecipient.kind


def _refusal_spends_key(operation: Operation) -> bool:
    """Where a payout is found by its key, a key that shows nothing would hide every later one."""
    rules = rules_of(operation.provider)
    return not (operation.kind in rules.resend_after_no_funds or rules.finds_payouts_by_key)


def _leave_open(operation: Operation, outcome: Outcome, *, is_latest: bool) -> None:
    operation.key_spent |= isinstance(outcome, Unknown) and outcome.replayed
    # A late outcome must not take the row from a newer send that is still in flight.
    if is_latest or operation.status != OperationStatus.SENDING:
        now = clock.now()
        retry_after = outcome.retry_after_seconds if isinstance(outcome, NotSent) else 0
        operation.throttled_until = now + timedelta(seconds=retry_after)
        operation.due_at = max(now + clock.back_off(operation.tries - 1), operation.throttled_until)
        operation.last_error = _describe(outcome)[1]
        operation.status = OperationStatus.UNKNOWN
        if not operation.unanswered:
            operation.status, operation.first_sent_at = OperationStatus.QUEUED, None
    operation.save()


def open_case_on(kind: Case.Kind, operation: Operation, detail: Said, occasion: str = "") -> None:
    open_case(
        kind,
        operation.subject_id,
        detail,
        order_id=operation.order_id,
        occasion=f"{operation.id}{occasion}",
    )


def note_call(operation: Operation, outcome: str, detail: str = "") -> None:
    note(
        f"call.{operation.kind}.{outcome}",
        subject_id=operation.subject_id,
        order_id=operation.order_id,
        source=operation.provider,
        detail=detail,
    )
