"""A seller's running balance, and the part of it that is paid without a request.

Every function here runs under the seller's lock.
"""

from django.db.models import Exists, OuterRef, QuerySet

from payments.models import Adjustment, Balance, Operation, Payout, Seller, Split, Transfer
from payments.providers.requests import SendPayout
from payments.services.base.queue import reconsider
from payments.services.splits import journal
from payments.states import OperationStatus, TransferStatus


def balance_of(seller_id: str, currency: str) -> Balance:
    """An unsaved one if the seller has never had that currency."""
    key = {"seller_id": seller_id, "currency": currency}
    empty = Balance(**key, earned=0, held=0, paid_out=0, automatic=0)
    return Balance.objects.filter(**key).first() or empty


def owed_on_request(balance: Balance) -> int:
    """What will be left once the automatic payouts have been made, or retracted."""
    return balance.available - max(balance.automatic, -_retractable(balance))


def unsent_payouts(seller_id: str, currency: str) -> QuerySet[Payout]:
    """Those that are reserved, and of which nothing can have reached the provider."""
    payouts = Payout.objects.filter(seller=seller_id, currency=currency)
    sent = Operation.objects.filter(kind=SendPayout.kind, payout=OuterRef("id"))
    return payouts.filter(
        ~Exists(sent.exclude(status=OperationStatus.QUEUED)),
        status=TransferStatus.PENDING,
        provider_id="",
    )


def unconfirmed_automatic_payouts(seller_id: str, currency: str) -> QuerySet[Payout]:
    """Those that the provider has not shown, and that are therefore decided before any send."""
    payouts = Payout.objects.filter(seller=seller_id, currency=currency, provider_id="")
    return payouts.filter(status=TransferStatus.PENDING, origin=Transfer.Origin.AUTOMATIC)


def forget_shortfall(payout: Payout) -> None:
    """An automatic payout has failed: what was taken back of it must not fall on the others."""
    if split := Split.objects.filter(order=payout.order_id, seller=payout.seller_id).first():
        reduce_shortfall(payout, payout.amount - split.owed)


def reduce_shortfall(payout: Payout, borne: int) -> None:
    """This payout has borne so much of what was taken back, so the unsent ones bear less."""
    balance = balance_of(payout.seller_id or "", payout.currency)
    if balance.automatic < 0 < borne:
        balance.automatic = min(balance.automatic + borne, 0)
        balance.save(update_fields=["automatic"])


def is_paid_unasked(seller: Seller) -> bool:
    """Whether what the seller earns now is paid without a request: at once, or after a pause."""
    return seller.payouts in (Seller.Payouts.AUTOMATIC, Seller.Payouts.PAUSED)


def add_to_balance(split: Split, currency: str, change: int) -> None:
    """Follow a change in what a split owes its seller. The caller saves it and its lines."""
    if not change:
        return
    balance = balance_of(split.seller_id, currency)
    if not split.released:
        balance.held += change
        _save(balance)
        return
    if change > 0:
        # A share that comes back first makes good the earnings that bore its loss.
        made_good = min(change, split.borne)
        split.borne -= made_good
        split.automatic = is_paid_unasked(split.seller)
        if split.automatic:
            _credit(balance, change - made_good, split.order_id)
    elif split.automatic:
        split.borne += _debit(balance, -change)
    _earn(balance, change)


def add_adjustment(seller: Seller, adjustment: Adjustment) -> None:
    journal.write_adjustment(adjustment)
    change_earnings(seller, adjustment.currency, adjustment.amount, adjustment.id)


def add_to_earnings(seller: Seller, currency: str, change: int, *, cause_id: str) -> None:
    """Follow a payment that matches no order, and that finance has given to this seller."""
    journal.write_found_payment(seller.id, currency, change, cause_id)
    change_earnings(seller, currency, change, cause_id)


def change_earnings(seller: Seller, currency: str, change: int, cause_id: str) -> None:
    """Follow a change that is no share. The caller writes the statement's lines."""
    balance = balance_of(seller.id, currency)
    if is_paid_unasked(seller):
        if change > 0:
            _credit(balance, change, cause_id)
        elif change < 0:
            _debit(balance, -change)
    _earn(balance, change)


def _earn(balance: Balance, change: int) -> None:
    # Unsent payouts may no longer be covered, or may be covered at last.
    if change < 0 or balance.available < 0:
        unsent = unsent_payouts(balance.seller_id, balance.currency)
        reconsider(Operation.objects.filter(payout__in=unsent))
    balance.earned += change
    _save(balance)


def _save(balance: Balance) -> None:
    balance.save(update_fields=["earned", "held", "automatic", "due_for"] if balance.pk else None)


def _credit(balance: Balance, amount: int, cause_id: str) -> None:
    """Add to what is paid without a request."""
    if balance.automatic < 0:
        balance.automatic = max(balance.automatic, -_retractable(balance))
    balance.automatic += amount
    balance.due_for = cause_id


def _debit(balance: Balance, amount: int) -> int:
    """It comes from what has not been paid, then from other earnings. The rest is a debt.

    Returns the part that those other earnings bear.
    """
    floor = -_retractable(balance) if balance.automatic < amount else 0
    before = max(balance.automatic, floor)
    balance.automatic = max(before - amount, floor)
    on_request = max(balance.available - before, 0)
    return min(amount - (before - balance.automatic), on_request)


def _retractable(balance: Balance) -> int:
    payouts = unconfirmed_automatic_payouts(balance.seller_id, balance.currency)
    return sum(payouts.values_list("amount", flat=True))
