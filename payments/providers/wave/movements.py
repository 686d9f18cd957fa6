"""The rows of Wave's statement that are no payment, refund or payout. It has no settlements."""

from collections.abc import Callable

from payments.providers.documents import Document, minor_units
from payments.providers.facts import MovementFact, PaymentFact
from payments.providers.wave.statement import REFUND, kind
from payments.sentences import Sentence

CAVEAT = Sentence(
    "wave.balance_caveat",
    "Wave does not say which rows of its statement are withdrawals, so finance enters those.",
)()
_READ_ELSEWHERE = ("api_checkout", "api_payout", "api_payout_reversal")


def movement(row: Document, payment_of: Callable[[Document], PaymentFact]) -> MovementFact | None:
    named = kind(row)
    if named in _READ_ELSEWHERE:
        return None
    currency, occurred_at = row.currency(), row.required_time("timestamp")
    change = minor_units(row.signed_number("amount"), currency)
    if named == REFUND:
        # The customer gets the whole payment. If the balance lost less, Wave gave back its fee.
        paid = payment_of(row)
        returned = paid.received - abs(change)
        if not returned:
            return None
        return MovementFact(
            id=f"{paid.id}:refund:fee",
            kind="fee",
            amount=returned,
            currency=currency,
            description=named,
            occurred_at=occurred_at,
        )
    # Not even `merchant_sweep` is documented as going to a bank. A reversal repeats its row's id.
    return MovementFact(
        id=row.required("transaction_id") + (":reversal" if row.flag("is_reversal") else ""),
        kind="unknown",
        amount=change,
        currency=currency,
        description=named,
        occurred_at=occurred_at,
    )
