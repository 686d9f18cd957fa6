"""A posting's accounting date: when its money moved, unless that month is closed."""

from datetime import datetime

from django.db import connection

from payments.models import Dispute, Line, Payment
from payments.models.ledger import CLOSING_LOCK
from payments.sentences import Sentence
from payments.services.base.errors import Refusal
from payments.services.ledger.months import month_at

_CLOSED = Sentence(
    "month.is_closed", "The month %(month)s is closed, so nothing more can be booked in it."
)

# Two statements, so that the second sees a closing that the first waited for. The lock is shared:
# postings never wait for each other, and a closing waits for those that are under way.
_STANDING = f"""
    SELECT pg_advisory_xact_lock_shared({CLOSING_LOCK});
    SELECT statement_timestamp(), (SELECT max(ends_at) FROM payments_closedmonth), (
        SELECT max(coalesce(dated_at, booked_at)) FROM payments_posting posting
        WHERE subject_id = %s AND fact LIKE '%%:reversed'
            AND EXISTS (SELECT FROM payments_line WHERE posting_id = posting.id AND kind = %s))
"""


def require_open(time: datetime) -> None:
    """Inside a transaction, that month then stays open until the transaction ends."""
    _, closed_until, _ = _standing("", "")
    if closed_until and time < closed_until:
        raise Refusal("period_closed", _CLOSED(month=str(month_at(time))))


def times_of_posting(
    subject_id: str, kind: str, happened_at: datetime | None
) -> tuple[datetime, datetime]:
    """When it is booked, and its accounting date."""
    now, closed_until, reversed_at = _standing(subject_id, kind)
    # A clock that is set back must not fail a payment.
    now = max(now, closed_until or now)
    # Money that is booked anew would count twice if it came before its own reversal.
    dated_at = max(filter(None, [happened_at or now, reversed_at, closed_until]))
    return now, min(dated_at, now)


def when_moved(subject: object, kind: str, provider_time: datetime | None) -> datetime | None:
    """A provider dates a hold or a dispute by its creation, though its money may move later."""
    match subject:
        case Dispute() if kind == Line.Kind.DISPUTE:
            pass
        case Payment(order=order) if order and order.capture == "manual":
            pass
        case _:
            return provider_time
    # Its row is older than this look, so an earlier look had shown that no money had moved.
    is_later = subject.seen_at and subject.seen_at > subject.created_at
    return subject.seen_at if is_later else provider_time


def _standing(subject_id: str, kind: str) -> tuple[datetime, datetime | None, datetime | None]:
    with connection.cursor() as cursor:
        cursor.execute(_STANDING, [subject_id, kind])
        cursor.nextset()
        now, closed_until, reversed_at = cursor.fetchone()
    return now, closed_until, reversed_at
