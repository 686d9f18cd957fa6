"""What a provider's rules allow, checked before anything is sent."""

from collections.abc import Mapping

from django.conf import settings

from payments.models import Order, Payment
from payments.money import format_amount
from payments.providers.interface import Limits, Rules
from payments.services.base.installation import not_supported, require_enabled


def check_payment(provider: str, order: Order, flow: str) -> None:
    rules = require_enabled(provider).rules
    _check_amount(rules, rules.payments, "take", order.amount, order.currency)
    if flow not in rules.flows:
        raise not_supported(f"{rules.title} has no {flow} flow. Use the hosted one.")
    if order.capture == "manual" and not rules.manual_capture:
        raise not_supported(f"{rules.title} cannot authorise now and capture later.")


def lacks_email(provider: str, order: Order) -> bool:
    known = order.customer_email or settings.PAYONCE_FALLBACK_EMAIL
    return require_enabled(provider).rules.needs_email and not known


def check_refund(payment: Payment, amount: int) -> None:
    rules = require_enabled(payment.provider).rules
    advice = "Repay it by other means, and book that with `external`."
    if amount != payment.amount and not rules.partial_refunds:
        raise not_supported(f"{rules.title} refunds only a whole payment. {advice}")
    minimum = rules.minimum_refunds.get(payment.currency, 0)
    if amount < minimum:
        least = format_amount(minimum, payment.currency, "en")
        raise not_supported(f"{rules.title} refunds no less than {least}. {advice}")


def check_payout_currency(provider: str, currency: str) -> None:
    rules = require_enabled(provider).rules
    if currency not in rules.payouts:
        raise not_supported(f"{rules.title} cannot pay out {currency}.")


def check_payout(provider: str, amount: int, currency: str) -> None:
    rules = require_enabled(provider).rules
    _check_amount(rules, rules.payouts, "pay out", amount, currency)


def _check_amount(
    rules: Rules, by_currency: Mapping[str, Limits], verb: str, amount: int, currency: str
) -> None:
    limits = by_currency.get(currency)
    if limits is None:
        raise not_supported(f"{rules.title} cannot {verb} {currency}.")
    if not limits.minimum <= amount <= limits.maximum:
        low, high = (format_amount(n, currency, "en") for n in (limits.minimum, limits.maximum))
        raise not_supported(f"{rules.title} can {verb} from {low} to {high}.")
