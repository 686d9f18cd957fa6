"""What sellers have earned, worked out from the orders and from what went back to customers.

A dispute or a dashboard refund is shared in proportion to what earlier refunds have left, so the
answer can depend on the order in which the service learnt of them. Hence the two bounds. They meet,
but for rounding, unless an order has both such a repayment and a refund that names its shares.
"""

from collections.abc import Callable

from tests.simulation.audit.evidence import Evidence, Movement, Order, Transfer
from tests.simulation.audit.knowledge import GONE, may_revive

Counts = Callable[[Movement], bool]
ROUNDING = 2


def released_at(order: Order, seller: str) -> float:
    """Whoever collected the money has their share already."""
    if seller == order.collected_by:
        return 0
    return float("inf") if order.released_at is None else order.released_at


def earned_at(evidence: Evidence, order: Order, seller: str) -> float:
    is_real = evidence.kept_charge(order.id) is not None
    return max(evidence.paid_at(order.id), released_at(order, seller)) if is_real else float("inf")


def orders_earned(evidence: Evidence, seller: str, moment: float) -> list[Order]:
    orders = [order for order in evidence.orders.values() if seller in order.shares]
    return [order for order in orders if earned_at(evidence, order, seller) < moment]


def net(order: Order, seller: str, gross: int | None = None) -> int:
    """Of the seller's whole split, or of what is left of it."""
    gross = order.shares[seller] if gross is None else gross
    if seller in order.commissions:
        return gross - gross * order.commissions[seller] // order.shares[seller]
    return gross - gross * order.commission_bps // 10_000


def has_repayments(evidence: Evidence, order: Order) -> bool:
    return bool(_requested_refunds(evidence, order) or _not_ours(evidence, order))


def share_at_most(
    evidence: Evidence, order: Order, seller: str, moment: float, counts: Counts
) -> int:
    """After the refunds that were accepted and have not failed, and the movements that count."""
    refunds = [
        refund
        for refund in _requested_refunds(evidence, order)
        if evidence.requests[refund.id].at <= moment
        and (
            not evidence.failure_told(refund.id, moment)
            or any(map(counts, evidence.made_by(refund.id)))
        )
    ]
    shared = [m.state_at(moment).amount for m in _not_ours(evidence, order) if counts(m)]
    named = sum((evidence.requests[r.id].parts or {}).get(seller, 0) for r in refunds)
    in_proportion = (order.shares[seller] - named) * max(order.amount - sum(shared), 0)
    whole_payment = order.amount - sum(r.amount for r in refunds) - sum(shared)
    gross = min(in_proportion // order.amount, whole_payment)
    return net(order, seller, gross) + ROUNDING * len(refunds + shared) if gross > 0 else 0


def final_share_at_least(evidence: Evidence, order: Order, seller: str) -> int:
    """After everything that can still count, once the world has healed."""

    def counts(movement: Movement) -> bool:
        return movement.last.status in GONE or may_revive(evidence, movement, float("inf"))

    refunds = [
        refund
        for refund in _requested_refunds(evidence, order)
        if refund.status != "failed" or any(map(counts, evidence.made_by(refund.id)))
    ]
    shared = [m.last.amount for m in _not_ours(evidence, order) if counts(m)]
    gross = order.shares[seller]
    for refund in refunds:
        parts = evidence.requests[refund.id].parts
        gross -= min(refund.amount, order.shares[seller]) if parts is None else parts.get(seller, 0)
    borne = sum(shared) if refunds else gross * sum(shared) // order.amount
    gross -= min(borne, max(gross, 0))
    return net(order, seller, gross) - ROUNDING * len(refunds + shared)


def _requested_refunds(evidence: Evidence, order: Order) -> list[Transfer]:
    return [t for t in evidence.refunds_of_kept(order.id) if t.id in evidence.requests]


def _not_ours(evidence: Evidence, order: Order) -> list[Movement]:
    charge = evidence.kept_charge(order.id)
    return [m for m in evidence.repayments(charge.id) if not m.transfer] if charge else []
