"""Recording what a provider shows. `apply_fact` is the one way in for every observation."""

from payments.services.apply.automatic_payouts import (
    due_balances,
    pay_automatically,
    pay_due_balance,
)
from payments.services.apply.disputes import change_dispute, reserve_unread_dispute
from payments.services.apply.facts import apply_fact
from payments.services.apply.found import give_payout, give_refund
from payments.services.apply.observation import Observation, find_attempt, find_payment
from payments.services.apply.orders import claim_found_payments
from payments.services.apply.payouts import change_payout, has_terms
from payments.services.apply.refunds import (
    change_refund,
    make_failure_final,
    news_among,
    payment_of,
)
from payments.services.apply.repayments import owed_back, restate_payment
from payments.services.apply.transfers import describe as describe_transfer
from payments.services.apply.transfers import same_amount

__all__ = [
    "Observation",
    "apply_fact",
    "change_dispute",
    "change_payout",
    "change_refund",
    "claim_found_payments",
    "describe_transfer",
    "due_balances",
    "find_attempt",
    "find_payment",
    "give_payout",
    "give_refund",
    "has_terms",
    "make_failure_final",
    "news_among",
    "owed_back",
    "pay_automatically",
    "pay_due_balance",
    "payment_of",
    "reserve_unread_dispute",
    "restate_payment",
    "same_amount",
]
