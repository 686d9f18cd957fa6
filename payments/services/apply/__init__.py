"""Recording what a provider shows. `apply_fact` is the one way in for every observation."""

from payments.services.apply.assignments import (
    end_assignment,
    restate_assignment,
    standing_assignments,
)
from payments.services.apply.automatic_payouts import (
    due_balances,
    pay_automatically,
    pay_due_balance,
)
from payments.services.apply.disputes import change_dispute, reserve_unread_dispute
from payments.services.apply.external import (
    describe_external,
    enter_external_payment,
    make_room,
    payable_by_hand,
)
from payments.services.apply.facts import apply_fact
from payments.services.apply.found import NO_PAYMENT_AWAITS_ITS_ORDER, give_payout, give_refund
from payments.services.apply.links import apply_link
from payments.services.apply.movements import apply_movement
from payments.services.apply.observation import Observation, find_attempt, find_payment
from payments.services.apply.orders import claim_found_payments, claim_payment, pays_for
from payments.services.apply.payouts import change_payout, merge_found_payout
from payments.services.apply.refunds import (
    change_refund,
    make_failure_final,
    merge_found_refund,
    news_among,
    payment_of,
)
from payments.services.apply.repayments import owed_back, restate_payment
from payments.services.apply.siblings import siblings_call
from payments.services.apply.transfers import describe as describe_transfer
from payments.services.apply.transfers import goes_to, has_terms, same_amount

__all__ = [
    "NO_PAYMENT_AWAITS_ITS_ORDER",
    "Observation",
    "apply_fact",
    "apply_link",
    "apply_movement",
    "change_dispute",
    "change_payout",
    "change_refund",
    "claim_found_payments",
    "claim_payment",
    "describe_external",
    "describe_transfer",
    "due_balances",
    "end_assignment",
    "enter_external_payment",
    "find_attempt",
    "find_payment",
    "give_payout",
    "give_refund",
    "goes_to",
    "has_terms",
    "make_failure_final",
    "make_room",
    "merge_found_payout",
    "merge_found_refund",
    "news_among",
    "owed_back",
    "pay_automatically",
    "pay_due_balance",
    "payable_by_hand",
    "payment_of",
    "pays_for",
    "reserve_unread_dispute",
    "restate_assignment",
    "restate_payment",
    "same_amount",
    "siblings_call",
    "standing_assignments",
]
