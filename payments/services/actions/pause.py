"""Holding and releasing all outgoing money. Look-ups and reconciliation go on meanwhile."""

from django.db import transaction
from django.db.models.functions import Now

from payments.models import Installation, Operation
from payments.services.base.history import note
from payments.services.base.installation import installation
from payments.services.dispatch import MOVES_MONEY
from payments.states import OperationStatus

SUBJECT_ID = "installation"


@transaction.atomic
def pause(by: str, reason: str = "") -> int:
    """Returns how many calls are in flight: those have left, and cannot be held."""
    installation()
    if Installation.objects.filter(paused_at=None).update(paused_at=Now()):
        note("staff.pause", subject_id=SUBJECT_ID, order_id=None, source=by, detail=reason)
    outgoing = Operation.objects.filter(kind__in=MOVES_MONEY, due_at__isnull=False)
    return outgoing.filter(status=OperationStatus.SENDING).count()


@transaction.atomic
def resume(by: str, reason: str = "") -> int:
    """Returns how many refunds and payouts were waiting for their first send."""
    if Installation.objects.filter(paused_at__isnull=False).update(paused_at=None):
        note("staff.resume", subject_id=SUBJECT_ID, order_id=None, source=by, detail=reason)
    outgoing = Operation.objects.filter(kind__in=MOVES_MONEY, due_at__isnull=False)
    outgoing.filter(status=OperationStatus.UNKNOWN).update(due_at=Now(), tries=0)
    return outgoing.filter(status=OperationStatus.QUEUED).update(due_at=Now(), tries=0)
