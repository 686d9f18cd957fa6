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
from payments.services.apply import (
    Observation,
    apply_fact,
    change_dispute,
    change_payout,
    change_refund,
    has_terms,
    make_failure_final,
    payment_of,
    same_amount,
)
from payments.services.base import clock
from payments.services.base.cases import close_cases
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_name, lock_operation, lock_payment, lock_payout
from payments.services.dispatch import fail_operation
from payments.services.intents import operations
from payments.services.sync import (
    fetch_disputes,
    fetch_operation,
    fetch_transfer,
    observe,
    search_refunds,
)
from payments.states import DisputeStatus, OperationStatus, TransferStatus

# Far past any provider's own time-out, and past the lag of its lists.
COOLING_OFF_LEASES = 30


def cooled_off_at(operation: Operation) -> datetime:
    return (operation.last_sent_at or operation.created_at) + clock.leases(COOLING_OFF_LEASES)


def declare_never_happened(operation: Operation, *, by: str, reason: str) -> None:
    """Fail an unknown refund or payout, and release its money. If it turns up, it is booked."""
    _require_unknown(operation, reason)
    looked_at = clock.now()
    if operation.refund:
        search_refunds(operation.refund.payment, by)
    else:
        fetch_operation(operation, by)
    with transaction.atomic():
        operation = lock_operation(operation)
        _require_unknown(operation, reason)
        if looked_at < (earliest := cooled_off_at(operation)):
            raise Refusal(
                "cooling_off",
                f"The provider may still be working on it. Wait until {earliest:%H:%M} UTC.",
            )
        _note("never_happened", operation.subject_id, operation.order_id, by, reason)
        fail_operation(operation, OperationStatus.DROPPED, Failure.NEVER_HAPPENED, reason, by)


def identify_object(operation: Operation, provider_id: str, *, by: str, reason: str) -> None:
    """Adopt the provider's refund or payout with this id, if it is on our terms and nobody's."""
    _require_unknown(operation, reason)
    seen = observe(operation.provider, by)
    fact: RefundFact | PayoutFact | None
    if operation.refund:
        fact = seen.provider.read_refund(provider_id, operation.refund.currency)
    else:
        fact = next(iter(seen.provider.read_payouts("", provider_id)), None)
    if fact is None:
        raise Invalid("provider_id", f"{operation.provider} has no {operation.kind} with this id.")

    with transaction.atomic():
        lock_name(seen.row_id(Payout, fact.id))
        operation = lock_operation(operation)
        _require_unknown(operation, reason)
        if fact.marker not in ("", str(operation.id)) or not _has_terms(operation, fact):
            raise Refusal(
                "amount_mismatch",
                "That one has another amount, currency, payment or destination, "
                "or was made for another request.",
            )
        _note("identify", operation.subject_id, operation.order_id, by, f"{fact.id}: {reason}")
        _withdraw_twin(operation, fact, seen)
        apply_fact(replace(fact, marker=str(operation.id)), seen)


def withdraw_unsent(operation: Operation, *, by: str, reason: str) -> None:
    """Fail a refund or payout that has not left, and release its money."""
    # After a database restore it may have left all the same. But a provider that cannot be asked
    # is the usual reason for withdrawing.
    with suppress(Unavailable):
        fetch_operation(operation, by)
    with transaction.atomic():
        operation = lock_operation(operation)
        if not operations.is_unsent(operation):
            raise Refusal("stale_page", "It is no longer waiting to be sent.")
        _note("withdraw", operation.subject_id, operation.order_id, by, reason)
        fail_operation(operation, OperationStatus.DROPPED, Failure.WITHDRAWN, reason, by)


def declare_failure_final(refund: Refund, *, by: str, reason: str) -> None:
    """Release a failed refund that stayed reserved because its provider might try it again."""
    with suppress(LookUpNotAllowed):
        fetch_transfer(refund, by)
    with transaction.atomic():
        refund = lock_payment(refund.payment).refunds.get(id=refund.id)
        if not refund.may_revive:
            raise Refusal("stale_page", "This refund is not a failed one whose amount is reserved.")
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
            raise Refusal("dispute_open", "The provider shows that this dispute is still open.")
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
        raise Invalid("reason", "Say why: it is kept with the decision.")
    if operation.kind not in operations.MOVES_MONEY:
        raise Refusal("not_decidable", "This call is read back and repeated until it is known.")
    if operation.status != OperationStatus.UNKNOWN:
        raise Refusal("stale_page", f"The outcome is not unknown: the call is {operation.status}.")


def _has_terms(operation: Operation, fact: RefundFact | PayoutFact) -> bool:
    if isinstance(fact, PayoutFact):
        return operation.payout is not None and has_terms(operation.payout, fact)
    refund = operation.refund
    return (
        refund is not None
        and same_amount(refund, fact)
        and payment_of(fact, operation.provider) == refund.payment
    )


def _withdraw_twin(operation: Operation, fact: RefundFact | PayoutFact, seen: Observation) -> None:
    """A look-up may have booked the object as someone else's. It must not be booked twice."""
    model = Refund if operation.refund else Payout
    twin = model.objects.filter(provider=operation.provider, provider_id=fact.id).first()
    if twin is None:
        return
    if twin.origin != Transfer.Origin.FOUND:
        raise Refusal("reference_conflict", f"That one is already {twin.reference}.")
    if isinstance(twin, Refund):
        change_refund(twin, TransferStatus.FAILED, seen.source, failure_code=Failure.MERGED)
    else:
        change_payout(
            lock_payout(twin), TransferStatus.FAILED, seen.source, failure_code=Failure.MERGED
        )
    model.objects.filter(id=twin.id).update(provider_id="", reserved=False, due_at=None)
    kinds = (Case.Kind.UNMATCHED, Case.Kind.LATE_FAILURE)
    close_cases(twin.id, *kinds, resolution=f"It is {operation.subject_id}.", by=seen.source)


def _note(action: str, subject_id: str, order_id: str | None, by: str, reason: str) -> None:
    note(f"staff.{action}", subject_id=subject_id, order_id=order_id, source=by, detail=reason)
