"""Holding and releasing all outgoing money. Look-ups and reconciliation go on meanwhile."""

from django.db import transaction
from django.db.models.functions import Now

from payments.models import Installation, Operation, Seller
from payments.reasons import WaitingFor
from payments.services.base.history import note
from payments.services.base.installation import installation
from payments.services.intents import operations
from payments.states import OperationStatus

SUBJECT_ID = "installation"


@transaction.atomic
def pause(by: str, reason: str = "") -> int:
    """Returns how many calls are in flight: those have left, and cannot be held."""
    installation()
    if Installation.objects.filter(paused_at=None).update(paused_at=Now()):
        note("staff.pause", subject_id=SUBJECT_ID, order_id=None, source=by, detail=reason)
    operations.hold(Operation.objects.all(), WaitingFor.PAUSE)
    sending = operations.outgoing(Operation.objects.filter(status=OperationStatus.SENDING))
    return sending.filter(kind__in=operations.MOVES_MONEY).count()


@transaction.atomic
def resume(by: str, reason: str = "") -> int:
    """Returns how many refunds and payouts were waiting for their first send."""
    if Installation.objects.filter(paused_at__isnull=False).update(paused_at=None):
        note("staff.resume", subject_id=SUBJECT_ID, order_id=None, source=by, detail=reason)
    calls = Operation.objects.exclude(payout__seller__payouts=Seller.Payouts.PAUSED)
    return operations.release(calls, WaitingFor.PAUSE)
