"""Holding and releasing all outgoing money. Look-ups and reconciliation go on meanwhile."""

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from payments.models import Installation, Operation, Seller
from payments.reasons import WaitingFor
from payments.services.base.history import note
from payments.services.base.installation import installation
from payments.services.base.queue import reconsider
from payments.services.intents.operations import MOVES_MONEY, OUTGOING
from payments.states import OperationStatus

SUBJECT_ID = "installation"


@transaction.atomic
def pause(by: str, reason: str = "") -> int:
    """Returns how many calls are in flight: those have left, and cannot be held."""
    installation()
    if Installation.objects.filter(paused_at=None).update(paused_at=Now()):
        note("staff.pause", subject_id=SUBJECT_ID, order_id=None, source=by, detail=reason)
    hold(Operation.objects.all())
    return _outgoing().filter(status=OperationStatus.SENDING, kind__in=MOVES_MONEY).count()


@transaction.atomic
def resume(by: str, reason: str = "") -> int:
    """Returns how many refunds and payouts were waiting for their first send."""
    if Installation.objects.filter(paused_at__isnull=False).update(paused_at=None):
        note("staff.resume", subject_id=SUBJECT_ID, order_id=None, source=by, detail=reason)
    return release(Operation.objects.exclude(payout__seller__payouts=Seller.Payouts.PAUSED))


def hold(operations: QuerySet[Operation]) -> None:
    """Show at once what the next decision on each will be."""
    queued = (operations & _outgoing()).filter(status=OperationStatus.QUEUED)
    queued.update(waiting_for=WaitingFor.PAUSE)


def release(operations: QuerySet[Operation]) -> int:
    """Have each decided again now. Returns how many are unsent."""
    outgoing = operations & _outgoing()
    outgoing.filter(status=OperationStatus.UNKNOWN).update(due_at=Now(), tries=0)
    outgoing.filter(waiting_for=WaitingFor.PAUSE).update(waiting_for="")
    return reconsider(outgoing)


def _outgoing() -> QuerySet[Operation]:
    return Operation.objects.filter(kind__in=OUTGOING, due_at__isnull=False)
