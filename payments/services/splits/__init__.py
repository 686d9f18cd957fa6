"""Sellers' shares, balances and statements, and who bears a refund or a dispute."""

from payments.services.splits.allocation import reallocate, unnamed_repayments
from payments.services.splits.balances import (
    add_adjustment,
    add_to_earnings,
    balance_of,
    forget_shortfall,
    owed_on_request,
    reduce_shortfall,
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
from payments.services.splits.statements import Edge, Statement, statement_of
from payments.services.splits.wording import OPENING_PREFIX, describe_line, reference_on

__all__ = [
    "OPENING_PREFIX",
    "Edge",
    "Statement",
    "add_adjustment",
    "add_to_earnings",
    "balance_of",
    "claw_back",
    "commission_on",
    "describe_line",
    "forget_shortfall",
    "owed_on_request",
    "parts_of_refund",
    "reallocate",
    "reduce_shortfall",
    "reference_on",
    "refundable",
    "release_share",
    "remainders",
    "restate_shares",
    "set_against_share",
    "statement_of",
    "unconfirmed_automatic_payouts",
    "unnamed_repayments",
    "unsent_payouts",
    "what_is_left",
]
