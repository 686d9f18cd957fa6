"""A provider's payout that failed for lack of funds fails nothing of ours: ours waits."""

from django.db.models.functions import Now

from payments.models import Operation, Payout, Refund
from payments.providers.facts import PayoutFact
from payments.providers.requests import SendPayout
from payments.services.apply.found import note_forgotten
from payments.services.apply.observation import Observation
from payments.services.base.history import note
from payments.services.base.locks import lock_name, lock_operation
from payments.services.intents.funds import wait_for_top_up
from payments.states import UNRESOLVED, OperationStatus, TransferStatus


def set_aside_unfunded(fact: PayoutFact, seen: Observation) -> bool:
    """Whether the fact is of such a try, and so is not to be applied."""
    # Or a slow reply that shows the try as pending could adopt it just as it is set aside.
    lock_name(seen.row_id(Payout, fact.id))
    calls = Operation.objects.filter(kind=SendPayout.kind, provider=seen.provider.name)
    operation = calls.filter(id=fact.marker).first() if fact.marker else None
    if operation is None:
        return _set_aside_forgotten(fact, seen)
    # A replayed reply shows a try as it was at first. Money that moved after all is booked.
    has_failed_since = fact.id in operation.unfunded_tries and fact.status != "succeeded"
    if not (fact.lacks_funds or has_failed_since):
        return False

    operation = lock_operation(operation)
    rows = Refund.objects if operation.refund_id else Payout.objects
    transfer = rows.get(id=operation.subject_id)
    is_adopted = transfer.provider_id == fact.id
    if is_adopted and not _is_still_asked(transfer, operation):
        return False
    if fact.id not in operation.unfunded_tries:
        operation.unfunded_tries.append(fact.id)
        operation.save(update_fields=["unfunded_tries"])
    if is_adopted or _answers_the_present_key(fact, operation):
        rows.filter(id=transfer.id).update(provider_id="", due_at=None, polls=0, seen_at=Now())
        wait_for_top_up(operation, max(operation.key_number, fact.key_number or 0) + 1)
        note(
            "payout.unfunded",
            subject_id=transfer.id,
            order_id=transfer.order_id,
            source=seen.source,
            detail=fact.id,
        )
    return True


def _set_aside_forgotten(fact: PayoutFact, seen: Observation) -> bool:
    """Booked under its marker, it would fail a payout that a later key has paid before a restore.

    The shop would then retry that payout.
    """
    if not (fact.marker and fact.lacks_funds):
        return False
    named = {"provider": seen.provider.name, "provider_id": fact.id}
    if Payout.objects.filter(**named).exists() or Refund.objects.filter(**named).exists():
        return False
    if fact.seller_prefix:
        note_forgotten(Payout.id_for(fact.marker), fact.occurred_at)
    return True


def _is_still_asked(transfer: Refund | Payout, operation: Operation) -> bool:
    """One that failed or was given up, and then turned up, may have been replaced meanwhile."""
    has_never_ended = transfer.status == TransferStatus.PENDING and not transfer.reversals
    return has_never_ended and operation.status == OperationStatus.ACCEPTED


def _answers_the_present_key(fact: PayoutFact, operation: Operation) -> bool:
    """The failure of an earlier key says nothing of a later one, which may be paying right now."""
    if operation.status not in UNRESOLVED:
        return False
    if fact.key_number is None:
        return operation.key_number == 0
    # A restore can make us forget the keys that we have spent.
    is_forgotten = operation.status == OperationStatus.QUEUED
    return fact.key_number == operation.key_number or (
        is_forgotten and fact.key_number > operation.key_number
    )
