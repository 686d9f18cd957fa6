"""Recording what a provider shows. `apply_fact` is the one way in for every observation."""

from payments.services.apply.disputes import report_dispute
from payments.services.apply.facts import apply_fact
from payments.services.apply.observation import Observation, find_attempt, find_payment
from payments.services.apply.payments import book_anew
from payments.services.apply.payouts import change_payout, has_terms
from payments.services.apply.refunds import change_refund, news_among, payment_of, restate_order
from payments.services.apply.transfers import (
    FORGOTTEN,
    GIVEN_UP,
    MERGED,
    NEVER_HAPPENED,
    PAID_MEANWHILE,
    POSSIBLE_DUPLICATE,
    WITHDRAWN,
    same_amount,
)

__all__ = [
    "FORGOTTEN",
    "GIVEN_UP",
    "MERGED",
    "NEVER_HAPPENED",
    "PAID_MEANWHILE",
    "POSSIBLE_DUPLICATE",
    "WITHDRAWN",
    "Observation",
    "apply_fact",
    "book_anew",
    "change_payout",
    "change_refund",
    "find_attempt",
    "find_payment",
    "has_terms",
    "news_among",
    "payment_of",
    "report_dispute",
    "restate_order",
    "same_amount",
]
