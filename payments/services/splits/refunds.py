"""Whose share a refund that we are asked for comes from."""

from payments.models import Order, Payment
from payments.money import apportion
from payments.services.base.errors import Invalid, too_much
from payments.services.splits.shares import remainders


def parts_of_refund(
    payment: Payment, order: Order, amount: int, left: int, named: dict[str, int] | None
) -> dict[str, int]:
    """By seller id, whose share a refund comes from. The rest is the merchant's."""
    kept = payment.role == Payment.Role.KEPT
    remaining = {r.split.seller_id: max(r.amount, 0) for r in remainders(order)} if kept else {}
    own = max(left - sum(remaining.values()), 0)
    if named is None:
        if remaining and amount < left:
            raise Invalid(
                "splits", "Say whose share a partial refund comes from; [] is the merchant's own."
            )
        return dict(zip(remaining, apportion(amount, [*remaining.values(), own]), strict=False))
    if sum(named.values()) > amount:
        raise Invalid("splits", "They add up to more than the refund's amount.")
    for index, (seller_id, part) in enumerate(named.items()):
        if seller_id not in remaining:
            raise Invalid(f"splits.{index}.seller", "This seller has no share of the order.")
        if part > remaining[seller_id]:
            raise too_much(f"{remaining[seller_id]} is left of the share of {seller_id}.")
    if amount - sum(named.values()) > own:
        raise too_much(f"{own} is left of the merchant's own part. Name more in `splits`.")
    return named
