"""Sellers' shares of an order, and who bears a refund or a dispute."""

from payments.services.splits.allocation import reallocate, unnamed_repayments
from payments.services.splits.shares import (
    available_to,
    claw_back,
    commission_on,
    refundable,
    release_share,
    remainders,
    restate_shares,
)

__all__ = [
    "available_to",
    "claw_back",
    "commission_on",
    "reallocate",
    "refundable",
    "release_share",
    "remainders",
    "restate_shares",
    "unnamed_repayments",
]
