"""Changing what a seller is owed, for a reason that is no sale: a bonus, a penalty, an opening."""

from django.db import transaction

from payments.models import Adjustment, Merchant, Seller
from payments.money import MAX_AMOUNT
from payments.sentences import Sentence, money
from payments.services.apply import pay_automatically
from payments.services.base import references
from payments.services.base.errors import Invalid
from payments.services.base.history import note
from payments.services.base.locks import lock_seller
from payments.services.intents import limits, outgoing
from payments.services.intents.requesters import note_requester_of
from payments.services.ledger import book_adjustment
from payments.services.splits import add_adjustment

_ZERO = Sentence(
    "adjustment.zero",
    "An adjustment of zero changes nothing.",
    plain="It cannot be zero. Above zero the seller is owed more, and below zero less.",
)
_TOO_LARGE = Sentence("adjustment.too_large", "This amount is too large.")
_SAY_WHY = Sentence("adjustment.say_why", "Say why: it is kept with the adjustment.")
_ADJUSTED = Sentence("adjustment.described", "%(amount)s: %(reason)s")


def adjustment_id(merchant: Merchant, reference: str) -> str:
    return f"adj_{merchant.derive('adjustment', reference).hex}"


@transaction.atomic(savepoint=False)
def adjust_balance(
    seller: Seller, *, reference: str, amount: int, currency: str, reason: str, source: str
) -> tuple[Adjustment, bool]:
    """The adjustment with this reference, and whether it is new.

    It calls no provider, so many can share a transaction. Take their sellers in order of id.
    """
    if not 0 < abs(amount) <= MAX_AMOUNT:
        raise Invalid("amount", _TOO_LARGE() if amount else _ZERO())
    if not reason.strip():
        raise Invalid("reason", _SAY_WHY())
    seller = lock_seller(seller.id)
    digest = references.digest(seller.id, amount, currency, reason)
    terms = {"seller": seller, "amount": amount, "currency": currency, "reason": reason}
    # Of two requests at once for two sellers, the second waits on the index, then reads the first.
    adjustment, created = Adjustment.objects.get_or_create(
        id=adjustment_id(seller.merchant, reference),
        defaults={"merchant": seller.merchant, "reference": reference, "request_digest": digest}
        | terms,
    )
    if not created:
        references.require_same_request(adjustment, digest)
        return adjustment, False

    # A mistyped currency would start a balance that no payout or sale could ever clear.
    if not seller.balances.filter(currency=currency).exists():
        limits.check_payout_currency(seller, currency)
    book_adjustment(adjustment)
    add_adjustment(seller, adjustment)
    detail = _ADJUSTED(amount=money(amount, currency), reason=reason)
    note("seller.adjusted", subject_id=seller.id, order_id=None, source=source, detail=detail)
    pay_automatically(seller, currency, source)
    outgoing.note_booker(seller, adjustment.id, source)
    note_requester_of(adjustment.id, source)
    return adjustment, True
