"""Making payouts of what automatic sellers are owed. Every function runs under the seller's lock.

A payout's terms never change. If they are out of date before it leaves, it is superseded by one
on the present terms.
"""

from django.db import transaction
from django.db.models import F, QuerySet, Sum

from payments.models import Balance, Case, Payout, Seller, Transfer
from payments.providers.registry import rules_of
from payments.sentences import Sentence
from payments.services.apply.found import give_payout
from payments.services.base.cases import open_case
from payments.services.base.locks import lock_seller
from payments.services.base.references import RESERVED_PREFIX
from payments.services.intents import outgoing
from payments.services.intents.limits import obstacle_to_paying
from payments.services.splits import balance_of, unsent_payouts

_STAYS = Sentence("payout.share_stays", "The share of %(seller)s stays in its balance. %(cause)s")


def due_balances() -> QuerySet[Balance]:
    return Balance.objects.filter(
        due_for__isnull=False, seller__payouts=Seller.Payouts.AUTOMATIC, earned__gt=F("paid_out")
    )


@transaction.atomic
def pay_due_balance(seller_id: str, currency: str) -> None:
    pay_automatically(lock_seller(seller_id), currency, "poll")


def pay_automatically(seller: Seller, currency: str, source: str) -> None:
    if seller.payouts != Seller.Payouts.AUTOMATIC:
        return
    balance = balance_of(seller.id, currency)
    if balance.due_for:
        reference = outgoing.share_reference(balance.due_for, seller.id)
        _pay(seller, balance, reference, source, cause_id=balance.due_for)


def supersede(payout: Payout, source: str) -> None:
    """Pay what is still owed of an automatic payout that has just been dropped unsent."""
    if payout.seller:
        balance = balance_of(payout.seller.id, payout.currency)
        balance.automatic += payout.amount
        reference = outgoing.retry_reference(payout.id)
        cause_id = payout.order_id or payout.id
        _pay(payout.seller, balance, reference, source, cause_id=cause_id, retry_of=payout)


def count_as_paid(payout: Payout) -> None:
    """Take a found payout off what is to be paid, just before the one that it was is superseded."""
    balance = Balance.objects.filter(seller=payout.seller_id, currency=payout.currency)
    balance.update(automatic=F("automatic") - payout.amount)


def _pay(
    seller: Seller,
    balance: Balance,
    reference: str,
    source: str,
    cause_id: str,
    retry_of: Payout | None = None,
) -> None:
    order_id = cause_id if cause_id.startswith("ord_") else None
    fields = {"origin": Transfer.Origin.AUTOMATIC, "order_id": order_id, "retry_of": retry_of}
    # One order can be the occasion of several payouts. Each is named after the one before.
    payouts = Payout.objects.select_for_update(no_key=True)
    while earlier := payouts.filter(id=outgoing.payout_id(seller.merchant, reference)).first():
        if earlier.origin == Transfer.Origin.FOUND:
            give_payout(earlier, seller, reference=reference, **fields)
            balance.refresh_from_db(fields=["paid_out"])
            balance.automatic = max(balance.automatic - earlier.amount, 0)
            fields["retry_of"] = None
        reference = f"{RESERVED_PREFIX}after:{earlier.id}"

    if balance.automatic > max(balance.available, 0):
        # What has repaid a debt is not owed.
        owed = balance.available + _may_come_free(seller, balance.currency)
        balance.automatic = min(balance.automatic, max(owed, 0))
    obstacle = obstacle_to_paying(seller, balance.currency)
    limits = None if obstacle else rules_of(seller.provider).payouts[balance.currency]
    if limits is None and balance.automatic > 0:
        detail = _STAYS(seller=seller.reference, cause=obstacle or "")
        open_case(Case.Kind.FAILED_PAYOUT, seller.id, detail, order_id=order_id, occasion=cause_id)
        balance.automatic = 0
    elif limits:
        amount = min(balance.automatic, balance.available, limits.maximum)
        if amount >= limits.minimum:
            outgoing.add_payout(seller, reference, amount, balance.currency, source, **fields)
            balance.automatic -= amount
    # Less than the provider's minimum waits for the next share.
    balance.due_for = cause_id if limits and balance.automatic >= limits.minimum else None
    balance.save(update_fields=["automatic", "due_for"])


def _may_come_free(seller: Seller, currency: str) -> int:
    """What unsent payouts hold, and forgotten ones whose own share has not been found yet."""
    forgotten = Payout.objects.filter(
        seller=seller,
        currency=currency,
        origin=Transfer.Origin.FOUND,
        doubt=Transfer.Doubt.FORGOTTEN,
        reserved=True,
    )
    return sum(
        payouts.aggregate(total=Sum("amount", default=0))["total"]
        for payouts in (unsent_payouts(seller.id, currency), forgotten)
    )
