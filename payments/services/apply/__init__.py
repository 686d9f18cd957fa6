"""Recording what a provider shows. `apply_fact` is the one way in for every observation."""

from payments.services.apply.disputes import change_dispute, reserve_unread_dispute
from payments.services.apply.facts import apply_fact
from payments.services.apply.observation import Observation, find_attempt, find_payment
from payments.services.apply.payments import book_anew
from payments.services.apply.payouts import change_payout, has_terms
from payments.services.apply.refunds import (
    change_refund,
    make_failure_final,
    news_among,
    payment_of,
)
from payments.services.apply.repayments import owed_back, restate_payment
from payments.services.apply.transfers import same_amount

__all__ = [
    "Observation",
    "apply_fact",
    "book_anew",
    "change_dispute",
    "change_payout",
    "change_refund",
    "find_attempt",
    "find_payment",
    "has_terms",
    "make_failure_final",
    "news_among",
    "owed_back",
    "payment_of",
    "reserve_unread_dispute",
    "restate_payment",
    "same_amount",
]
