"""Keeping unmatched money with the owner that finance gave it, whatever becomes of it later.

Every function here runs under the lock of the row that it is given.
"""

from django.db.models import QuerySet

from payments.models import Assignment, Dispute, Payment, Payout, Refund
from payments.sentences import Sentence
from payments.services.base import clock
from payments.services.base.history import note
from payments.services.base.locks import lock_seller
from payments.services.ledger import Item, book_assignment
from payments.services.splits import add_to_earnings, refundable

Sentence("line.assignment.overtaken", "Taken back, because its own order or request was found")


def standing_assignments() -> QuerySet[Assignment]:
    """Those that keep some money out of `unmatched`."""
    return Assignment.objects.filter(undone_at=None).exclude(account="")


def assignment_of(item: Item) -> Assignment | None:
    # Most rows have an owner of their own, and need no query.
    if isinstance(item, Payment) and item.role in (Payment.Role.KEPT, Payment.Role.SURPLUS):
        return None
    if isinstance(item, Payout) and item.seller_id:
        return None
    return standing_assignments().filter(subject_id=item.id).first()


def is_another_systems(row: Item) -> bool:
    """What becomes of such money is booked, and is no matter for our staff."""
    assignment = assignment_of(_item_of(row))
    return assignment is not None and assignment.owner == Assignment.Owner.OTHER_SYSTEM


def follow_assignment(row: Item) -> None:
    """Call this after any change to the money of a row that may be unmatched."""
    item = _item_of(row)
    if assignment := assignment_of(item):
        restate_assignment(assignment, item)


def overtake_assignment(item: Item) -> None:
    """A restore had hidden its true owner. It must not count for both."""
    if assignment := assignment_of(item):
        end_assignment(assignment, item)
        note("assignment.overtaken", subject_id=assignment.id, order_id=None, source="PayOnce")


def end_assignment(assignment: Assignment, item: Item) -> None:
    assignment.undone_at = clock.now()
    assignment.save(update_fields=["undone_at"])
    restate_assignment(assignment, item)


def restate_assignment(assignment: Assignment, item: Item) -> None:
    book_assignment(assignment, item)
    if assignment.owner != Assignment.Owner.SELLER or not isinstance(item, Payment):
        return
    # As with a share, what is on its way back to the customer is not the seller's to be paid.
    owed = 0 if assignment.undone_at else refundable(item)
    if change := owed - assignment.credited:
        seller = lock_seller(assignment.owner_id)
        add_to_earnings(seller, item.currency, change, cause_id=assignment.id)
        assignment.credited = owed
        assignment.save(update_fields=["credited"])


def _item_of(row: Item) -> Item:
    if isinstance(row, Refund | Dispute) and row.currency == row.payment.currency:
        return row.payment
    return row
