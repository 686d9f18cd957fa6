"""A seller's running balance, and the part of it that is paid without a request.

Every function here runs under the seller's lock.
"""

from django.db.models import Exists, OuterRef, QuerySet, Sum

from payments.models import Balance, Operation, Payout, Seller, Split, Transfer
from payments.providers.requests import SendPayout
from payments.services.base.queue import reconsider
from payments.states import OperationStatus, TransferStatus


def balance_of(seller_id: str, currency: str) -> Balance:
    """An unsaved one if the seller has never had that currency."""
    key = {"seller_id": seller_id, "currency": currency}
    empty = Balance(**key, earned=0, held=0, paid_out=0, automatic=0)
    return Balance.objects.filter(**key).first() or empty


def unsent_payouts(seller_id: str, currency: str) -> QuerySet[Payout]:
    """Those that are reserved, and of which nothing can have reached the provider."""
    payouts = Payout.objects.filter(seller=seller_id, currency=currency)
    sent = Operation.objects.filter(kind=SendPayout.kind, payout=OuterRef("id"))
    return payouts.filter(
        ~Exists(sent.exclude(status=OperationStatus.QUEUED)),
        status=TransferStatus.PENDING,
        provider_id="",
    )


def add_to_balance(split: Split, currency: str, change: int) -> None:
    """Follow a change in what a split owes its seller. The caller saves the split."""
    if not change:
        return
    balance = balance_of(split.seller_id, currency)
    if not split.released:
        balance.held += change
    else:
        # Unsent payouts may no longer be covered, or may be covered at last.
        if change < 0 or balance.available < 0:
            reconsider(
                Operation.objects.filter(payout__in=unsent_payouts(split.seller_id, currency))
            )
        balance.earned += change
        if change > 0:
            split.automatic = split.seller.payouts != Seller.Payouts.MANUAL
        if split.automatic:
            _add_automatic(balance, change)
        if split.automatic and change > 0:
            balance.due_for_id = split.order_id
    balance.save(update_fields=["earned", "held", "automatic", "due_for"] if balance.pk else None)


def _add_automatic(balance: Balance, change: int) -> None:
    """Only what is unsent can be taken back. The rest is a debt, which `available` shows."""
    floor = 0
    if min(balance.automatic, balance.automatic + change) < 0:
        unsent = unsent_payouts(balance.seller_id, balance.currency)
        automatic = unsent.filter(origin=Transfer.Origin.AUTOMATIC)
        floor = -automatic.aggregate(total=Sum("amount", default=0))["total"]
    balance.automatic = max(max(balance.automatic, floor) + change, floor)
