"""The one path by which a provider's facts enter our records.

A webhook, a poll, an API reply, the customer's return, an operator and reconciliation all hand
what they saw to `apply_fact`. It locks the row, checks the terms, makes a legal transition, and in
the same transaction writes history, the ledger and the shop's event. It never calls a provider:
it asks for a refund or a payout only by writing the operation's row.
"""

from payments.providers.facts import (
    DisputeFact,
    Fact,
    LinkFact,
    PaymentFact,
    PayoutFact,
    RefundFact,
)
from payments.services.apply.disputes import apply_dispute
from payments.services.apply.links import apply_link
from payments.services.apply.observation import Observation
from payments.services.apply.payments import apply_payment
from payments.services.apply.payouts import apply_payout
from payments.services.apply.refunds import apply_refund
from payments.services.apply.siblings import belongs_to_a_sibling
from payments.services.apply.unfunded import set_aside_unfunded
from payments.services.base.history import recording


def apply_fact(fact: Fact, seen: Observation) -> None:
    if belongs_to_a_sibling(fact, seen):
        return
    with recording():
        match fact:
            case LinkFact():
                apply_link(fact, seen)
            case PaymentFact():
                apply_payment(fact, seen)
            case RefundFact():
                apply_refund(fact, seen)
            case PayoutFact() if not set_aside_unfunded(fact, seen):
                apply_payout(fact, seen)
            case DisputeFact():
                apply_dispute(fact, seen)
