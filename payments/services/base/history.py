"""The timeline, and the one function that changes a status."""

import logging

from payments.logs import logging_ids
from payments.models import Attempt, Dispute, History, Order, Payment, Payout, Refund
from payments.states import TRANSITIONS

logger = logging.getLogger(__name__)

Stateful = Order | Attempt | Payment | Refund | Payout | Dispute


def note(
    what: str, *, subject_id: str, order_id: str | None, source: str, detail: str = ""
) -> None:
    History.objects.create(
        what=what, subject_id=subject_id, order_id=order_id, source=source, detail=detail
    )
    with logging_ids(order=order_id):
        logger.info("%s %s (%s)", subject_id, what, source)


def note_status(row: Stateful, source: str, detail: str = "") -> None:
    what = f"{row._meta.model_name}.{row.status}"
    note(what, subject_id=row.id, order_id=order_id_of(row), source=source, detail=detail)


def move(row: Stateful, status: str, source: str, detail: str = "") -> bool:
    """Save a locked row under a new status, if the table of transitions allows that."""
    if status not in TRANSITIONS[str(row._meta.model_name)].get(row.status, ()):
        return False
    row.status = status
    row.save()
    note_status(row, source, detail)
    return True


def order_id_of(row: Stateful) -> str | None:
    if isinstance(row, Order):
        return row.id
    return row.payment.order_id if isinstance(row, Dispute) else row.order_id
