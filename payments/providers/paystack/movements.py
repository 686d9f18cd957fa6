"""Paystack's settlements to our bank."""

from datetime import timedelta

from payments.providers.documents import Document
from payments.providers.facts import MovementFact, MovementStatus
from payments.providers.paystack.objects import from_hundredths
from payments.sentences import Sentence

CAVEAT = Sentence(
    "paystack.balance_caveat",
    "Paystack's balance may leave out payments that await settlement, "
    "and it shows no fee on disputes.",
)()
# The list has no documented filter by date, and shows no time at which a row changed.
MAY_CHANGE_FOR = timedelta(days=31)
# Nothing says whether a settlement in any other status has left the balance.
_STATUSES: dict[str, MovementStatus] = {"success": "succeeded", "failed": "failed"}


def settlement(row: Document) -> MovementFact:
    """What reaches the bank. Its fees and deductions are booked with payments and refunds."""
    word, currency = row.required("status"), row.currency()
    return MovementFact(
        id=row.required("id"),
        kind="settlement",
        status=_STATUSES.get(word, "unconfirmed"),
        amount=-from_hundredths(row.signed_number("effective_amount"), currency),
        currency=currency,
        description=word,
        occurred_at=row.time("createdAt") or row.required_time("settlement_date"),
    )
