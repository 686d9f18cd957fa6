"""What a person may decide about money that look-ups and resends could not resolve.

Each is checked against the provider, and recorded with who decided and why. They run with no
transaction open, and raise `Unavailable` when the provider cannot be asked.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from django.db import transaction

from payments.models import Case, Dispute, Operation, Payout, Refund, Transfer
from payments.providers.facts import DisputeFact, PayoutFact, RefundFact
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.reasons import Failure
from payments.sentences import Sentence, account, label
from payments.services.actions.outlook import what_became_of
from payments.services.apply import (
    Observation,
    apply_fact,
    change_dispute,
    has_terms,
    make_failure_final,
    merge_found_payout,
    merge_found_refund,
    payment_of,
    same_amount,
)
from payments.services.base import clock
from payments.services.base.cases import close_cases
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_name, lock_operation, lock_payment
from payments.services.dispatch import fail_operation
from payments.services.intents import operations
from payments.services.sync import (
    fetch_disputes,
    fetch_operation,
    fetch_transfer,
    listed_refunds,
    observe,
    search_refunds,
)
from payments.states import DisputeStatus, OperationStatus

# 30 minutes by default: far past any provider's own time-out, and past the lag of its lists.
COOLING_OFF_LEASES = 30

_SAY_WHY = Sentence("decision.say_why", "Say why: it is kept with the decision.")
_NOT_DECIDABLE = Sentence(
    "decision.not_needed", "This call needs no decision: it is repeated until its outcome is known."
)
_NOT_UNKNOWN = Sentence(
    "decision.not_unknown", "The outcome is not unknown: the call is %(status)s."
)
_NOT_UNSENT = Sentence("decision.not_unsent", "It is no longer waiting to be sent.")
_NOT_REVIVABLE = Sentence(
    "decision.not_revivable", "This refund is not a failed one whose amount is reserved."
)
_TOO_EARLY = Sentence(
    "decision.too_early",
    "It is too early: the provider may still be working on it. Wait until %(time)s.",
)
_NO_SUCH_OBJECT = Sentence(
    "decision.no_such_object", "%(provider)s has no refund or payout with this reference."
)
_NOT_IN_LISTS = Sentence(
    "decision.not_in_lists",
    "The lists at %(provider)s show no such refund of this payment. "
    "They can lag, so try again later.",
)
_OTHER_NAME = Sentence(
    "decision.other_name",
    "This reference does not match, so nothing was booked. %(provider)s lists a refund of this "
    "payment under another reference: %(name)s.",
)
_OTHER_TERMS = Sentence(
    "decision.other_terms",
    "That one has another amount, currency, payment or destination, "
    "or was made for another request.",
)
_ONLY_A_TRY = Sentence(
    "decision.unfunded_try",
    "That one failed for lack of funds, and moved nothing. Look for a later one.",
)
_TAKEN = Sentence("decision.taken", "That one is already %(reference)s.")
_STILL_OPEN = Sentence(
    "decision.dispute_open", "The provider shows that this dispute is still open."
)


def cooled_off_at(operation: Operation) -> datetime:
    return (operation.last_sent_at or operation.created_at) + clock.leases(COOLING_OFF_LEASES)


def declare_never_happened(operation: Operation, *, by: str, reason: str) -> None:
    """Fail an unknown refund or payout, and release its money. If it turns up, it is booked."""
    _require_unknown(operation, reason)
    looked_at = clock.now()
    if operation.refund and not operation.refund.by_payout:
        search_refunds(operation.refund.payment, by)
    else:
        fetch_operation(operation, by)
    with transaction.atomic():
        operation = lock_operation(operation)
        _refuse_if_shown(operation.refund or operation.payout)
        _require_unknown(operation, reason)
        if looked_at < (earliest := cooled_off_at(operation)):
            raise Refusal("cooling_off", _TOO_EARLY(time=earliest))
        _note("never_happened", operation.subject_id, operation.order_id, by, reason)
        fail_operation(operation, OperationStatus.DROPPED, Failure.NEVER_HAPPENED, reason, by)


def identify_object(
    operation: Operation, provider_id: str, *, by: str, reason: str
) -> Refund | Payout:
    """Adopt the provider's refund or payout with this id, if it is on our terms and nobody's.

    Returns ours as it then stands, which may be failed.
    """
    _require_unknown(operation, reason)
    seen = observe(operation.provider, by)
    fact = _read_named(operation, provider_id, seen)
    if isinstance(fact, PayoutFact) and fact.lacks_funds:
        raise Invalid("provider_id", _ONLY_A_TRY())

    with transaction.atomic():
        lock_name(seen.row_id(Payout, fact.id))
        operation = lock_operation(operation)
        _require_unknown(operation, reason)
        if fact.marker not in ("", str(operation.id)) or not _has_terms(operation, fact):
            raise Refusal("amount_mismatch", _OTHER_TERMS())
        _note("identify", operation.subject_id, operation.order_id, by, f"{fact.id}: {reason}")
        _withdraw_twin(operation, fact, seen)
        apply_fact(replace(fact, marker=str(operation.id)), seen)
        return (Refund if operation.refund else Payout).objects.get(id=operation.subject_id)


def withdraw_unsent(operation: Operation, *, by: str, reason: str) -> None:
    """Fail a refund or payout that has not left, and release its money."""
    # After a database restore it may have left all the same. But a provider that cannot be asked
    # is the usual reason for withdrawing.
    with suppress(Unavailable):
        fetch_operation(operation, by)
    with transaction.atomic():
        operation = lock_operation(operation)
        if not operations.is_unsent(operation):
            _refuse_if_shown(operation.refund or operation.payout)
            raise Refusal("stale_page", _NOT_UNSENT())
        _note("withdraw", operation.subject_id, operation.order_id, by, reason)
        fail_operation(operation, OperationStatus.DROPPED, Failure.WITHDRAWN, reason, by)


def declare_failure_final(refund: Refund, *, by: str, reason: str) -> None:
    """Release a failed refund that stayed reserved because its provider might try it again."""
    with suppress(LookUpNotAllowed):
        fetch_transfer(refund, by)
    with transaction.atomic():
        refund = lock_payment(refund.payment).refunds.get(id=refund.id)
        if not refund.may_revive:
            if refund.reserved:
                _refuse_if_shown(refund)
            raise Refusal("stale_page", _NOT_REVIVABLE())
        _note("failure_final", refund.id, refund.order_id, by, reason)
        close_cases(refund.id, Case.Kind.LATE_FAILURE, resolution=reason, by=by)
        make_failure_final(refund, by)


def record_dispute_result(dispute: Dispute, *, won: bool, by: str, reason: str) -> bool:
    """End a dispute whose result the provider does not show. If it later does, its word counts.

    False if it has ended already.
    """
    with suppress(LookUpNotAllowed):
        shown = fetch_disputes(dispute.payment, by)
        if any((fact.id, fact.status) == (dispute.provider_id, "open") for fact in shown):
            raise Refusal("dispute_open", _STILL_OPEN())
    with transaction.atomic():
        dispute = lock_payment(dispute.payment).disputes.get(id=dispute.id)
        if dispute.status != DisputeStatus.OPEN:
            return False
        _note("dispute_result", dispute.id, dispute.payment.order_id, by, reason)
        result = DisputeFact(
            id=dispute.provider_id,
            payment_id=dispute.payment.provider_id,
            status="won" if won else "lost",
            withdrawn=not won,
            amount=dispute.amount,
            currency=dispute.currency,
        )
        change_dispute(dispute, result, by)
    return True


def _require_unknown(operation: Operation, reason: str) -> None:
    if not reason.strip():
        raise Invalid("reason", _SAY_WHY())
    if operation.kind not in operations.MOVES_MONEY:
        raise Refusal("not_decidable", _NOT_DECIDABLE())
    if operation.status != OperationStatus.UNKNOWN:
        raise Refusal("stale_page", _NOT_UNKNOWN(status=label("status", operation.status)))


def _refuse_if_shown(transfer: Refund | Payout | None) -> None:
    """A page is not merely stale if the provider has the money. The person must be told that."""
    if transfer and transfer.provider_id:
        raise Refusal("shown_by_provider", what_became_of(transfer))


def _read_named(operation: Operation, name: str, seen: Observation) -> RefundFact | PayoutFact:
    fact: RefundFact | PayoutFact | None
    if (refund := operation.refund) and not refund.by_payout:
        try:
            fact = seen.provider.read_refund(name, refund.currency)
        except LookUpNotAllowed:
            return _find_listed(refund, name, seen)
    else:
        fact = next(iter(seen.provider.read_payouts("", name)), None)
    if fact is None:
        raise Invalid("provider_id", _NO_SUCH_OBJECT(provider=account(operation.provider)))
    return fact


def _find_listed(refund: Refund, name: str, seen: Observation) -> RefundFact:
    """Where a payment can have only one refund, the payment's own reference names it too."""
    payment, is_sole = refund.payment, not seen.provider.rules.partial_refunds
    for fact in listed_refunds(payment, seen):
        names = {fact.id, fact.alias, *((payment.provider_id, payment.alias) if is_sole else ())}
        if name.casefold() in {each.casefold() for each in names if each}:
            return fact
        if is_sole:
            cause = _OTHER_NAME(provider=account(refund.provider), name=fact.alias or fact.id)
            raise Invalid("provider_id", cause)
    raise Invalid("provider_id", _NOT_IN_LISTS(provider=account(refund.provider)))


def _has_terms(operation: Operation, fact: RefundFact | PayoutFact) -> bool:
    if isinstance(fact, PayoutFact):
        transfer = operation.refund or operation.payout
        return transfer is not None and has_terms(transfer, fact)
    refund = operation.refund
    return (
        refund is not None
        and same_amount(refund, fact)
        and payment_of(fact, operation.provider) == refund.payment
    )


def _withdraw_twin(operation: Operation, fact: RefundFact | PayoutFact, seen: Observation) -> None:
    """A look-up may have booked the object as someone else's. It must not be booked twice."""
    named = {"provider": operation.provider, "provider_id": fact.id}
    twins: list[Refund | Payout] = [
        *Refund.objects.filter(**named),
        *Payout.objects.filter(**named),
    ]
    for twin in twins:
        if twin.by_payout != isinstance(fact, PayoutFact):
            continue
        if twin.origin != Transfer.Origin.FOUND:
            raise Refusal("reference_conflict", _TAKEN(reference=twin.reference))
        if isinstance(twin, Payout):
            merge_found_payout(twin, operation.subject_id, seen.source)
        elif operation.refund and twin.payment_id == operation.refund.payment_id:
            merge_found_refund(twin, operation.subject_id, seen.source)
        else:
            raise Refusal("amount_mismatch", _OTHER_TERMS())


def _note(action: str, subject_id: str, order_id: str | None, by: str, reason: str) -> None:
    note(f"staff.{action}", subject_id=subject_id, order_id=order_id, source=by, detail=reason)
