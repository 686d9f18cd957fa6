"""Asking for a payout, and for the one retry of a failed one."""

from django.db import transaction

from payments.models import Case, Payout, Seller, Transfer
from payments.services.apply import MERGED
from payments.services.base import references
from payments.services.base.cases import close_cases
from payments.services.base.errors import Refusal
from payments.services.base.locks import lock_name, lock_payout, lock_seller
from payments.services.intents import limits, outgoing
from payments.services.splits import available_to
from payments.states import TransferStatus


@transaction.atomic(savepoint=False)
def pay_seller(
    seller: Seller, *, reference: str, amount: int, currency: str, source: str
) -> tuple[Payout, bool]:
    """The payout with this reference, and whether it is new."""
    lock_name(outgoing.payout_id(seller.merchant, reference))
    return _pay(lock_seller(seller.id), reference, amount, currency, source)


@transaction.atomic(savepoint=False)
def retry_payout(payout: Payout, source: str) -> tuple[Payout, bool]:
    """The one successor of a failed payout, and whether it is new."""
    payout = lock_payout(payout)
    if successor := Payout.objects.filter(retry_of=payout).first():
        return successor, False
    if payout.status != TransferStatus.FAILED or payout.seller is None:
        raise Refusal("payout_not_failed", f"The payout is {payout.status}, so it has no retry.")
    if payout.failure_code == MERGED or any(p.reserved for p in payout.earlier_tries()):
        raise Refusal("payout_already_made", "Its money reached the seller as another payout.")
    reference = outgoing.retry_reference(payout.id)
    automatic = payout.origin == Transfer.Origin.AUTOMATIC
    successor, created = _pay(
        payout.seller,
        reference,
        payout.amount,
        payout.currency,
        source,
        origin=Transfer.Origin.AUTOMATIC if automatic else Transfer.Origin.REQUESTED,
        retry_of=payout,
        order_id=payout.order_id,
    )
    kinds = (Case.Kind.FAILED_PAYOUT, Case.Kind.LATE_FAILURE)
    close_cases(payout.id, *kinds, resolution=f"Retried as {successor.id}.", by=source)
    return successor, created


def _pay(
    seller: Seller,
    reference: str,
    amount: int,
    currency: str,
    source: str,
    origin: str = Transfer.Origin.REQUESTED,
    **links: object,
) -> tuple[Payout, bool]:
    digest = references.digest(seller.id, amount, currency)
    fields = {"origin": origin, "request_digest": digest, **links}
    payouts = Payout.objects.select_for_update(no_key=True)
    if existing := payouts.filter(id=outgoing.payout_id(seller.merchant, reference)).first():
        if (existing.amount, existing.currency) == (amount, currency):
            outgoing.reclaim_payout(existing, seller, reference=reference, **fields)
        references.require_same_request(existing, digest)
        return existing, False

    if seller.payouts == Seller.Payouts.PAUSED:
        raise Refusal("seller_paused", "This seller's payouts are paused. Change that first.")
    available = available_to(seller.id, currency)
    if amount > available:
        raise Refusal("insufficient_balance", f"The seller has {available} {currency} available.")
    limits.check_payout(seller.provider, amount, currency)
    return outgoing.add_payout(seller, reference, amount, currency, source, **fields), True
