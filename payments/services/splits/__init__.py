"""Sellers' shares of an order, their balances, and who bears a refund or a dispute."""

from payments.services.splits.allocation import reallocate, unnamed_repayments
from payments.services.splits.balances import (
    add_to_earnings,
    balance_of,
    forget_shortfall,
    owed_on_request,
    unconfirmed_automatic_payouts,
    unsent_payouts,
)
from payments.services.splits.refunds import parts_of_refund, what_is_left
from payments.services.splits.shares import (
    claw_back,
    commission_on,
    refundable,
    release_share,
    remainders,
    restate_shares,
    set_against_share,
)

__all__ = [
    "add_to_earnings",
    "balance_of",
    "claw_back",
    "commission_on",
    "forget_shortfall",
    "owed_on_request",
    "parts_of_refund",
    "reallocate",
    "refundable",
    "release_share",
    "remainders",
    "restate_shares",
    "set_against_share",
    "unconfirmed_automatic_payouts",
    "unnamed_repayments",
    "unsent_payouts",
    "what_is_left",
]
