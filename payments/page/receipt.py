"""The customer's money: the payment that counts, what is going back of it, and any other."""

from dataclasses import dataclass
from datetime import UTC
from typing import Literal

from babel.dates import format_datetime
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from payments.models import Order, Payment
from payments.money import format_amount
from payments.page.offers import METHOD_NAMES
from payments.providers.registry import rules_of
from payments.services.apply import owed_back
from payments.services.base.references import RESERVED_PREFIX
from payments.services.splits import refundable
from payments.states import OrderStatus, PaymentStatus, TransferStatus

_METHOD_NAMES = METHOD_NAMES | {"cash": _("Cash"), "other": _("Paid to the shop")}


@dataclass(frozen=True)
class Receipt:
    date: str
    amount: str
    method: str  # "" unless the provider said what was used
    provider: str  # "" if it was paid outside any
    number: str
    refunded: str  # "" if nothing was, and likewise
    being_refunded: str


@dataclass(frozen=True)
class Extra:
    """A payment that pays for nothing."""

    amount: str
    fate: Literal["returning", "returned", "owed"]


def receipt_of(order: Order, language: str) -> Receipt | None:
    payment = order.payments.filter(role=Payment.Role.KEPT, status=PaymentStatus.SUCCEEDED).first()
    if payment is None:
        return None

    def written(amount: int) -> str:
        return format_amount(amount, payment.currency, language) if amount else ""

    provider, number = _provider_and_number(payment)
    paid_at = payment.occurred_at or payment.created_at
    with translation.override(language):
        method = str(_METHOD_NAMES.get(payment.method, ""))
    return Receipt(
        date=format_datetime(paid_at, "d MMMM y, HH:mm 'UTC'", UTC, language),
        amount=written(payment.amount),
        method="" if method == provider else method,
        provider=provider,
        number=number,
        refunded=written(order.amount_refunded),
        being_refunded=written(_being_refunded(payment)),
    )


def _provider_and_number(payment: Payment) -> tuple[str, str]:
    if payment.is_external:
        return "", "" if payment.reference.startswith(RESERVED_PREFIX) else payment.reference
    rules = rules_of(payment.provider)
    return rules.title, (rules.alias_on_receipt and payment.alias) or payment.provider_id


def extras_of(order: Order, language: str) -> list[Extra]:
    others = order.payments.exclude(role=Payment.Role.KEPT).exclude(status=PaymentStatus.CANCELED)
    extras = [
        Extra(format_amount(payment.amount, payment.currency, language), _fate(payment))
        for payment in others.order_by("created_at")
    ]
    # What an open order still holds has a state of its own, which says so.
    return [e for e in extras if e.fate != "owed" or order.status != OrderStatus.OPEN]


def _being_refunded(payment: Payment) -> int:
    refunds = payment.refunds.filter(currency=payment.currency)
    return sum(r.amount for r in refunds if r.status_for_shop == TransferStatus.PENDING)


def _fate(payment: Payment) -> Literal["returning", "returned", "owed"]:
    if payment.status == PaymentStatus.AUTHORIZED:
        return "returning"
    if not owed_back(payment):
        return "returned"
    return "returning" if _being_refunded(payment) and refundable(payment) <= 0 else "owed"
