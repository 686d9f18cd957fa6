"""Sellers' shares of an order, and what refunds and disputes take back from them.

Every function here runs under the order's lock.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Q, Sum

from payments.models import Clawback, Dispute, Order, Payment, Refund, Split
from payments.services.base.locks import lock_seller
from payments.services.splits import journal
from payments.services.splits.balances import add_to_balance, change_earnings, is_paid_unasked
from payments.states import PAID, TransferStatus

# Pending and unknown refunds and open disputes count, so that no seller is paid money that is
# on its way back to the customer.
_COUNTED = Q(clawbacks__refund__reserved=True) | Q(clawbacks__dispute__reserved=True)
_REFUNDED = Q(clawbacks__refund__status=TransferStatus.SUCCEEDED)


@dataclass(frozen=True)
class Remainder:
    """What is left of a split."""

    split: Split
    amount: int
    commission: int
    refunded: int


def commission_on(amount: int, commission_bps: int) -> int:
    """Rounded down: a fraction of a unit goes to the seller."""
    return amount * commission_bps // 10_000


def remainders(order: Order) -> list[Remainder]:
    if not order.may_have_splits:
        return []
    splits = order.splits.order_by("seller_id").annotate(
        taken=Sum("clawbacks__amount", filter=_COUNTED, default=0),
        commission_taken=Sum("clawbacks__commission", filter=_COUNTED, default=0),
        repaid=Sum("clawbacks__amount", filter=_REFUNDED, default=0),
    )
    return [
        Remainder(s, s.amount - s.taken, s.commission - s.commission_taken, s.repaid)
        for s in splits
    ]


def refundable(payment: Payment) -> int:
    """What is left of a payment. Below zero if the provider has let too much go back."""
    refunds = payment.refunds.filter(reserved=True, currency=payment.currency)
    disputes = payment.disputes.filter(reserved=True)
    gone = sum(rows.aggregate(n=Sum("amount", default=0))["n"] for rows in (refunds, disputes))
    return int(payment.amount - gone)


def claw_back(cause: Refund | Dispute, parts: Mapping[str, int]) -> None:
    """Take these gross parts from the sellers' splits, commission included."""
    if not parts or cause.payment.order is None:
        return
    for left in remainders(cause.payment.order):
        if amount := parts.get(left.split.seller_id):
            # In proportion to what is left, so that the last part takes exactly the rest.
            commission = min(max(left.commission, 0) * amount // left.amount, amount)
            cause.clawbacks.add(
                Clawback(split=left.split, amount=amount, commission=commission), bulk=False
            )


def restate_shares(order: Order) -> list[Split]:
    """Bring each split, and its seller's balance, up to date. The sellers stay locked."""
    splits, any_taken = [], False
    for left in remainders(order):
        split = left.split
        split.seller = lock_seller(split.seller_id)
        owed = left.amount - left.commission if order.status in PAID else 0
        add_to_balance(split, order.currency, owed - split.owed)
        split.owed, split.refunded = owed, left.refunded
        split.save(update_fields=["owed", "refunded", "automatic", "borne"])
        splits.append(split)
        any_taken |= left.amount != split.amount
    if order.status in PAID:
        journal.write_shares(order, splits, any_taken=any_taken)
    return splits


def set_against_share(order: Order, seller_id: str, cash: int) -> None:
    """Net the customer's money that a seller took (below zero) or handed back against their share.

    Their balance changes by the one sum, so that a share which they already hold is never due.
    Call it just before the order's shares are restated.
    """
    own = {left.split.seller_id: left for left in remainders(order)}
    # The others too, to keep the lock order: this seller may have no split.
    seller = {each: lock_seller(each) for each in sorted({*own, seller_id})}[seller_id]
    change = cash
    if left := own.get(seller_id):
        split, owed = left.split, left.amount - left.commission
        change += owed - split.owed
        split.owed, split.released, split.automatic = owed, True, is_paid_unasked(seller)
        split.save(update_fields=["owed", "released", "automatic"])
        journal.write_shares(order, [split], any_taken=left.amount != split.amount)
    journal.write_cash(order, seller_id, cash)
    change_earnings(seller, order.currency, change, order.id)


def release_share(split: Split, currency: str) -> None:
    add_to_balance(split, currency, -split.owed)
    split.released = True
    add_to_balance(split, currency, split.owed)
    split.save(update_fields=["released", "automatic"])
    journal.write_release(split, currency)
