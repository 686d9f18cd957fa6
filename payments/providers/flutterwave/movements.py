"""Flutterwave's settlements, of which only some go to our bank."""

from datetime import timedelta

from payments.providers.documents import Document, minor_units
from payments.providers.facts import MovementFact, MovementStatus
from payments.sentences import Sentence

CAVEAT = Sentence(
    "flutterwave.balance_caveat",
    "This is Flutterwave's available balance, which may leave out payments that await settlement. "
    "Its settlements to a wallet and its fees on chargebacks are not booked.",
)()
# The list filters on when a settlement was made, and a flagged one is released later.
MAY_CHANGE_FOR = timedelta(days=31)
# Any other destination, such as `autowallet`, may leave the money at Flutterwave.
_BANK = "account"
_STATUSES: dict[str, MovementStatus] = {"completed": "succeeded", "failed": "failed"}


def settlement(row: Document) -> MovementFact:
    word, destination = row.required("status").lower(), row.label("destination").lower()
    currency = row.currency()
    return MovementFact(
        id=row.required("id"),
        # A flagged one is withheld.
        kind="settlement" if destination == _BANK and word != "flagged" else "unknown",
        status=_STATUSES.get(word, "unconfirmed"),
        amount=-minor_units(row.signed_number("net_amount"), currency),
        currency=currency,
        description=f"{word} {destination}".strip(),
        occurred_at=row.time("created_at") or row.required_time("due_date"),
    )
