"""Creating an order, and releasing its held shares."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NotRequired, TypedDict

from django.db import IntegrityError, transaction

from payments.models import Merchant, Order, Seller, Split
from payments.phones import contact_phone
from payments.sentences import Sentence
from payments.services.apply import claim_found_payments, pay_automatically
from payments.services.base import clock, references
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_order
from payments.services.base.signs import is_recovering
from payments.services.intents import limits
from payments.services.splits import commission_on, refundable, release_share, restate_shares
from payments.states import PAID, OrderStatus, PaymentStatus

_SPLITS_TOO_LARGE = Sentence(
    "order.splits_too_large", "They add up to more than the order's amount."
)
_COMMISSION_TOO_LARGE = Sentence(
    "order.commission_too_large", "It is more than this split's amount."
)
_IN_THE_PAST = Sentence("order.expiry_past", "It is in the past.")
_NAMED_TWICE = Sentence("order.seller_twice", "This seller is named twice. Give it one amount.")
_PAID = Sentence("order.is_paid", "The order is paid. Only a refund can undo that.")
_AUTHORIZED = Sentence("order.is_authorized", "The customer has already authorised this order.")
_CANCELLED = Sentence("order.is_cancelled", "The order is cancelled. Create a new one.")
_EXPIRED = Sentence("order.has_expired", "The order has expired. Create a new one.")
_WRONG_AMOUNT = Sentence(
    "order.holds_wrong_amount",
    "The customer has paid an amount that is not the order's. Refund it before they pay.",
)
_NOT_PAID = Sentence("order.nothing_to_release", "Only a paid order has shares to release.")


class Part(TypedDict):
    seller: str  # id or reference
    amount: int
    commission: NotRequired[int]  # of an order's split, in place of `commission_bps`


@transaction.atomic(savepoint=False)
def create_order(
    merchant: Merchant,
    *,
    reference: str,
    amount: int,
    currency: str,
    customer: Mapping[str, str] | None = None,
    country: str = "",
    providers: Sequence[str] = (),
    description: str = "",
    capture: str = "automatic",
    return_url: str = "",
    expires_at: datetime | None = None,
    metadata: Mapping[str, Any] | None = None,
    splits: Sequence[Part] = (),
    commission_bps: int = 0,
    hold: bool = False,
) -> tuple[Order, bool]:
    """The order with this reference, and whether it is new."""
    parts = resolve_parts(merchant, splits)
    if sum(parts.values()) > amount:
        raise Invalid("splits", _SPLITS_TOO_LARGE())
    commissions = _own_commissions(parts, splits)
    terms = {
        "amount": amount,
        "currency": currency,
        **{f"customer_{name}": value for name, value in (customer or {}).items() if value},
        # Left out when absent, so that a repeat matches an order stored without this field.
        **({"country": country} if country else {}),
        **({"providers": sorted(set(providers))} if providers else {}),
        "description": description,
        "capture": capture,
        "return_url": return_url,
        "expires_at": expires_at,
        "metadata": metadata or {},
        "commission_bps": commission_bps,
        "hold": hold,
    }
    shares = {seller.id: part for seller, part in parts.items()}
    digest = references.digest(terms, shares, *filter(None, [commissions]))
    # After the digest: how a national number reads changes with the library's numbering plans.
    if phone := (customer or {}).get("phone"):
        terms["customer_phone"] = contact_phone(phone, country, currency)
    order_id = f"ord_{merchant.derive('order', reference).hex}"
    # Of two requests at once, the second waits on the unique index, then reads the first's order.
    try:
        with transaction.atomic():
            order = Order.objects.create(
                id=order_id,
                merchant=merchant,
                reference=reference,
                request_digest=digest,
                may_have_splits=bool(parts),
                **terms,
            )
    except IntegrityError:
        if (existing := merchant.order_set.filter(reference=reference).first()) is None:
            raise
        references.require_same_request(existing, digest)
        # Its answer is stored, and must not bring back a customer who is being erased.
        return lock_order(existing.id), False
    _split(order, parts, commissions)
    order.loaded_attempts = []
    # It may be the repeat of an order that a database restore made us forget.
    is_paid = claim_found_payments(order, "api")
    expired = expires_at is not None and expires_at <= order.created_at
    if expired and not is_paid and not is_recovering():
        raise Invalid("expires_at", _IN_THE_PAST())
    return order, True


def _own_commissions(sellers: Iterable[Seller], splits: Sequence[Part]) -> dict[str, int]:
    """By seller id, for the splits that give one."""
    commissions = {}
    for index, (seller, part) in enumerate(zip(sellers, splits, strict=True)):
        if "commission" in part:
            if part["commission"] > part["amount"]:
                raise Invalid(f"splits.{index}.commission", _COMMISSION_TOO_LARGE())
            commissions[seller.id] = part["commission"]
    return commissions


def _split(order: Order, parts: Mapping[Seller, int], commissions: Mapping[str, int]) -> None:
    for seller in parts:
        limits.check_payout_currency(seller, order.currency)
    splits = [
        Split(
            order=order,
            seller=seller,
            amount=amount,
            commission=commissions.get(seller.id, commission_on(amount, order.commission_bps)),
            has_own_commission=seller.id in commissions,
            released=not order.hold,
        )
        for seller, amount in parts.items()
    ]
    Split.objects.bulk_create(splits)


def resolve_parts(merchant: Merchant, splits: Sequence[Part]) -> dict[Seller, int]:
    parts: dict[Seller, int] = {}
    for index, part in enumerate(splits):
        field = f"splits.{index}.seller"
        seller = references.find(Seller.objects.filter(merchant=merchant), part["seller"], field)
        if seller in parts:
            raise Invalid(field, _NAMED_TWICE())
        parts[seller] = part["amount"]
    return parts


def refuse_if_paid(order: Order) -> None:
    if order.status in PAID:
        raise Refusal("order_already_paid", _PAID())


def require_payable(order: Order) -> None:
    refuse_if_paid(order)
    if order.status == OrderStatus.AUTHORIZED:
        raise Refusal("order_already_paid", _AUTHORIZED())
    if order.status == OrderStatus.CANCELED:
        raise Refusal("order_not_payable", _CANCELLED())
    if has_expired(order):
        raise Refusal("order_not_payable", _EXPIRED())
    if holds_money(order):
        raise Refusal("order_not_payable", _WRONG_AMOUNT())


def has_expired(order: Order) -> bool:
    return order.expires_at is not None and order.expires_at <= clock.now()


def holds_money(order: Order) -> bool:
    """Whether an open order's customer has paid something that has not been sent back."""
    if not order.may_have_payments:
        return False
    payments = order.payments.exclude(status=PaymentStatus.CANCELED)
    return any(refundable(payment) > 0 for payment in payments)


@transaction.atomic(savepoint=False)
def release_order(order_id: str, source: str, seller: str = "") -> Order:
    """Make held shares, or one seller's, payable. Releasing twice changes nothing."""
    order = lock_order(order_id)
    sellers = Seller.objects.filter(splits__order=order)
    only = references.find(sellers, seller, "seller") if seller else None
    if order.status not in PAID:
        raise Refusal("order_not_paid", _NOT_PAID())
    for split in restate_shares(order):
        if not split.released and only in (None, split.seller):
            release_share(split, order.currency)
            note(
                "order.released",
                subject_id=order.id,
                order_id=order.id,
                source=source,
                detail=split.seller.reference,
            )
            pay_automatically(split.seller, order.currency, source)
    return order
