"""The one settling path.

A webhook, a poll, an API reply, the customer's return, an operator and reconciliation all hand
what they saw to `settle`. It locks the row, checks the terms, applies a legal transition, and in
the same transaction writes history, the ledger and the shop's event. It never calls a provider:
it asks for a refund or a payout only by writing the operation's row.
"""

from django.db import transaction

from payments.providers.facts import (
    DisputeFact,
    Fact,
    LinkFact,
    PaymentFact,
    PayoutFact,
    RefundFact,
)
from payments.services.settling.disputes import settle_dispute
from payments.services.settling.links import settle_link
from payments.services.settling.payments import settle_payment
from payments.services.settling.payouts import settle_payout
from payments.services.settling.refunds import settle_refund
from payments.services.settling.sighting import Sighting

__all__ = ["Sighting", "settle"]


def settle(fact: Fact, seen: Sighting) -> None:
    with transaction.atomic():
        match fact:
            case LinkFact():
                settle_link(fact, seen)
            case PaymentFact():
                settle_payment(fact, seen)
            case RefundFact():
                settle_refund(fact, seen)
            case PayoutFact():
                settle_payout(fact, seen)
            case DisputeFact():
                settle_dispute(fact, seen)
