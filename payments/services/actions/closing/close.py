"""Closing a month for good."""

import time
from datetime import date

from django.db import OperationalError, transaction
from psycopg.errors import LockNotAvailable

from payments.models import ClosedMonth
from payments.sentences import Sentence, joined
from payments.services import ledger
from payments.services.actions.closing.checklist import Standing, checklist
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_name

AUDIT_LINE = "staff.close_month"
# Each try waits a quarter of a second for the postings under way, then lets new ones through.
_TRIES, _PAUSE_SECONDS = 20, 0.25

_NOT_READY = Sentence("month.not_ready", "The month %(month)s cannot be closed. %(reasons)s")
_NO_REASON = Sentence("month.no_reason", "Say why the month may close without these checks.")
_BUSY = Sentence(
    "month.busy", "A posting has been under way for too long, so nothing was closed. Try again."
)


def close_month(first_day: date, *, by: str, reason: str = "", signed: bool = False) -> bool:
    """False if it was closed already. With `signed`, a person answers for what cannot be read."""
    for _ in range(_TRIES):
        try:
            return _close(first_day, by, reason.strip(), signed)
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
            time.sleep(_PAUSE_SECONDS)
    raise Refusal("ledger_busy", _BUSY())


def subject_id_of(month: ledger.Month) -> str:
    return f"month:{month}"


@transaction.atomic(durable=True)
def _close(first_day: date, by: str, reason: str, signed: bool) -> bool:
    lock_name("closing")
    month = ledger.month_of(first_day)
    if month.closing:
        return False
    points = checklist(month)
    unread = [point.words for point in points if point.standing == Standing.TO_SIGN]
    reasons = [point.words for point in points if point.standing == Standing.BLOCKS]
    if reasons := reasons + ([] if signed else unread):
        raise Refusal("not_ready", _NOT_READY(month=str(month), reasons=joined(reasons)))
    if unread and not reason:
        raise Invalid("reason", _NO_REASON())
    ClosedMonth.objects.create(
        first_day=month.first_day,
        starts_at=month.start,
        ends_at=month.end,
        closed_by=by,
        checklist=[point.stored() for point in points],
        zone=month.zone.key,
        account_numbers=ledger.present_chart(),
        merchant_names=ledger.merchant_names(),
    )
    subject_id = subject_id_of(month)
    if unread:
        detail = joined([reason, *unread], " · ")
        note("staff.sign_month", subject_id=subject_id, order_id=None, source=by, detail=detail)
    note(AUDIT_LINE, subject_id=subject_id, order_id=None, source=by, detail=reason)
    return True
