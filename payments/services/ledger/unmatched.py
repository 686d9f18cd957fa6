"""What the account `unmatched` holds, item by item, and moving an item to its owner's account.

An item is a payout, or a payment together with its refunds and disputes. One of those that is in
another currency than its payment is an item of its own.
"""

from collections.abc import Iterable
from typing import Any

from django.db import connection
from django.db.models import QuerySet, Sum

from payments.models import Assignment, Dispute, Line, Payment, Payout, Posting, Refund
from payments.services.ledger import posting, treasury
from payments.services.ledger.posting import UNMATCHED, Entry, seller_account

Item = Payment | Payout | Refund | Dispute

_ITEMS = """
    SELECT coalesce(payment.id, subject_id), -sum(line.amount)::bigint
    FROM payments_line line
    JOIN payments_posting posting ON posting.id = line.posting_id
    LEFT JOIN payments_refund refund ON refund.id = subject_id
    LEFT JOIN payments_dispute dispute ON dispute.id = subject_id
    LEFT JOIN payments_payment payment
        ON payment.id = coalesce(refund.payment_id, dispute.payment_id)
        AND payment.currency = posting.currency
    WHERE line.account = 'unmatched'
    GROUP BY 1 HAVING sum(line.amount) <> 0
    ORDER BY min(posting.id)
"""


def unmatched_amounts() -> dict[str, int]:
    """By item's id, oldest first. Money that came in is above zero."""
    with connection.cursor() as cursor:
        cursor.execute(_ITEMS)
        return dict(cursor.fetchall())


def items_by_id(ids: Iterable[str]) -> dict[str, Item]:
    wanted = list(ids)
    tables: list[QuerySet[Any]] = [m.objects.all() for m in (Payment, Payout, Refund, Dispute)]
    return {row.id: row for rows in tables for row in rows.filter(id__in=wanted)}


def rows_of(item: Item) -> list[str]:
    """The ids of the rows that make up an item."""
    if not isinstance(item, Payment):
        return [item.id]
    parts = (rows.filter(currency=item.currency) for rows in (item.refunds, item.disputes))
    return [item.id, *(each for rows in parts for each in rows.values_list("id", flat=True))]


def unmatched_amount(item: Item) -> int:
    lines = Line.objects.filter(posting__subject_id__in=rows_of(item), account=UNMATCHED)
    return -int(lines.aggregate(total=Sum("amount", default=0))["total"])


def account_for(owner: str, owner_id: str) -> str:
    match owner:
        case Assignment.Owner.SELLER:
            return seller_account(owner_id)
        case Assignment.Owner.EXTERNAL:
            return posting.EXTERNAL
        case Assignment.Owner.OTHER_SYSTEM:
            return treasury.OTHER_SYSTEM
    return treasury.COUNTERPARTS[owner]


def book_assignment(assignment: Assignment, item: Item) -> None:
    """Leave nothing of a locked item in `unmatched` or, once that is undone, all of it."""
    postings = Posting.objects.filter(subject_id__in=rows_of(item))
    own = postings.filter(fact__startswith=f"{assignment.id}:")
    amount = unmatched_amount(item)
    if assignment.undone_at:
        given = Line.objects.filter(posting__in=own, account=assignment.account)
        amount = given.aggregate(total=Sum("amount", default=0))["total"]
    lines = [
        Entry(UNMATCHED, Line.Kind.ASSIGNMENT, amount),
        Entry(assignment.account, Line.Kind.ASSIGNMENT, -amount),
    ]
    fact = f"{assignment.id}:{own.count()}{':reversed' if assignment.undone_at else ''}"
    # With the last of its money, so that the two fall in one month.
    moved = postings.filter(lines__account=UNMATCHED).exclude(fact__startswith="asg_")
    last = max(moved, key=lambda each: each.pk)
    # Of a failure, providers tell when the transfer was made, and not when it came back.
    moved_at = None if last.fact.endswith(":reversed") else last.provider_time or last.booked_at
    posting.post(fact, item, lines, provider_time=moved_at)
