"""Stripe's payouts to our bank, and its fees on disputes."""

from datetime import timedelta

from payments.providers.documents import Document
from payments.providers.facts import MovementFact, MovementStatus

# A payout that reads `paid` can still fail, and the list filters on when it was made.
MAY_FAIL_FOR = timedelta(days=31)
_STATUSES: dict[str, MovementStatus] = {
    "paid": "succeeded",
    "failed": "failed",
    "canceled": "failed",
}


def settlement(payout: Document) -> MovementFact:
    """It leaves the balance when it is made. One below zero draws on the bank."""
    word = payout.required("status")
    return MovementFact(
        id=payout.required("id"),
        kind="settlement",
        status=_STATUSES.get(word, "pending"),
        amount=-int(payout.signed_number("amount")),
        currency=payout.currency(),
        description=payout.label("failure_code") or word,
        occurred_at=payout.required_time("created"),
        arrived_at=payout.time("arrival_date"),
        returned_at=payout.child("failure_balance_transaction").time("created"),
    )


def dispute_fee(adjustment: Document) -> MovementFact | None:
    """The row's `amount` is the disputed money, which is booked with the dispute."""
    category, fee = adjustment.label("reporting_category"), int(adjustment.signed_number("fee"))
    if category not in ("dispute", "dispute_reversal") or not fee:
        return None
    return MovementFact(
        id=adjustment.required("id"),
        kind="fee",
        amount=-fee,
        currency=adjustment.currency(),
        description=f"{category} {adjustment.id_of('source')}",
        occurred_at=adjustment.required_time("created"),
    )
