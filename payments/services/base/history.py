"""The timeline, and the one function that changes a status."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime

from django.db import transaction

from payments.logs import logging_ids
from payments.models import Attempt, Dispute, History, Order, Payment, Payout, Refund
from payments.models.rows import save_plainly
from payments.states import TRANSITIONS

logger = logging.getLogger(__name__)

Stateful = Order | Attempt | Payment | Refund | Payout | Dispute

_unwritten: ContextVar[list[History] | None] = ContextVar("unwritten_history", default=None)


@contextmanager
def recording() -> Iterator[None]:
    """A transaction whose lines of history are written together, at its end.

    Nothing in it may catch the rollback of a savepoint, whose lines would still be written.
    """
    if _unwritten.get() is not None:
        yield
        return
    with transaction.atomic(savepoint=False):
        token = _unwritten.set([])
        try:
            yield
            write_noted()
        finally:
            _unwritten.reset(token)


def write_noted() -> None:
    """Write the lines that `recording` holds back, before reading them or dating a later row."""
    if unwritten := _unwritten.get():
        History.objects.bulk_create(unwritten)
        unwritten.clear()


def date_noted(moment: datetime) -> None:
    """Give the lines held back so far this time, so that a row dated then does not precede them."""
    for line in _unwritten.get() or ():
        if not isinstance(line.created_at, datetime):
            line.created_at = moment


def note(
    what: str, *, subject_id: str, order_id: str | None, source: str, detail: str = ""
) -> None:
    line = History(
        what=what, subject_id=subject_id, order_id=order_id, source=source, detail=detail
    )
    if (unwritten := _unwritten.get()) is None:
        line.save()
    else:
        unwritten.append(line)
    with logging_ids(order=order_id):
        logger.info("%s %s (%s)", subject_id, what, source)


def note_status(row: Stateful, source: str, detail: str = "") -> None:
    what = f"{row._meta.model_name}.{row.status}"
    note(what, subject_id=row.id, order_id=order_id_of(row), source=source, detail=detail)


def move(
    row: Stateful, status: str, source: str, detail: str = "", *, changed: Sequence[str] = ()
) -> bool:
    """Save a locked row under a new status, if the table of transitions allows that.

    It saves every field, or else only the status and those named as `changed`.
    """
    if status not in TRANSITIONS[str(row._meta.model_name)].get(row.status, ()):
        return False
    row.status = status
    if changed:
        save_plainly(row, ["status", *changed])
    else:
        row.save()
    note_status(row, source, detail)
    return True


def order_id_of(row: Stateful) -> str | None:
    if isinstance(row, Order):
        return row.id
    return row.payment.order_id if isinstance(row, Dispute) else row.order_id
