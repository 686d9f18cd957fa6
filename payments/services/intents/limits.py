"""What a provider's rules allow, checked before anything is sent."""

from collections.abc import Mapping
from contextlib import suppress

from django.conf import settings

from payments.countries import likely_countries
from payments.models import Order, Payment, Seller
from payments.money import format_amount
from payments.providers.destinations import BadDestination
from payments.providers.interface import Limits, Rules, Unavailable
from payments.providers.methods import Method
from payments.providers.outcomes import EMAIL_REFUSED
from payments.providers.registry import get_provider, rules_of
from payments.providers.requests import StartPayment
from payments.services.base.installation import not_supported, require_enabled


def check_payment(provider: str, order: Order, flow: str, method: str = "") -> None:
    adapter = require_enabled(provider)
    rules = adapter.rules
    _check_amount(rules, rules.payments, "take", order.amount, order.currency)
    if flow not in rules.flows:
        raise not_supported(f"{rules.title} has no {flow} flow. Use the hosted one.")
    if order.capture == "manual" and not rules.manual_capture:
        raise not_supported(f"{rules.title} cannot authorise now and capture later.")
    # A country that is only our guess chooses the page's buttons, and refuses nothing.
    countries = likely_countries(order.country, "", order.currency)
    kinds = [m.kind for m in adapter.methods if m.serves(order.currency, countries)]
    if order.country and not kinds:
        raise not_supported(f"{rules.title} cannot take {order.currency} in {order.country}.")
    if method and method not in kinds:
        raise not_supported(f"{rules.title} has no {method} method for this order.")


def countries_of(order: Order) -> frozenset[str]:
    return likely_countries(order.country, order.customer_phone, order.currency)


def methods_for(provider: str, order: Order) -> list[Method]:
    countries = countries_of(order)
    return [m for m in require_enabled(provider).methods if m.serves(order.currency, countries)]


def code_of(method: str, provider: str, order: Order) -> str:
    """What tells the provider's page to offer this kind of method alone, or ""."""
    methods = rules_of(provider).methods
    return next(
        (m.code for m in methods if m.kind == method and order.currency in m.currencies), ""
    )


def email_for(provider: str, order: Order) -> str:
    """The address to send: never one that this provider has refused for this order."""
    stand_in = settings.PAYONCE_FALLBACK_EMAIL if rules_of(provider).needs_email else ""
    email = order.customer_email or stand_in
    return "" if email and provider in refusers_of(email, order) else email


def lacks_email(provider: str, order: Order) -> bool:
    return rules_of(provider).needs_email and not email_for(provider, order)


def refusers_of(email: str, order: Order) -> list[str]:
    """The providers that would not start a payment of this order with this address."""
    starts = order.operations.filter(kind=StartPayment.kind, parameters__email=email)
    refused = starts.filter(attempt__failure_code=EMAIL_REFUSED)
    return list(refused.values_list("provider", flat=True))


def check_refund(payment: Payment, amount: int) -> None:
    rules = require_enabled(payment.provider).rules
    advice = "Repay it by other means, and book that with `external`."
    if amount != payment.amount and not rules.partial_refunds:
        raise not_supported(f"{rules.title} refunds only a whole payment. {advice}")
    minimum = rules.minimum_refunds.get(payment.currency, 0)
    if amount < minimum:
        least = format_amount(minimum, payment.currency, "en")
        raise not_supported(f"{rules.title} refunds no less than {least}. {advice}")


def obstacle_to_paying(seller: Seller, currency: str) -> str:
    """Why the seller's account could not send it a whole payout in this currency, or ""."""
    rules = rules_of(seller.provider)
    if currency not in rules.payouts:
        return f"{rules.title} cannot pay out {currency}."
    try:
        with suppress(Unavailable):  # the account is off, and its payouts wait for it
            get_provider(seller.provider).check_payable(seller.destination, currency)
    except BadDestination as error:
        return f"{rules.title} cannot pay {seller.reference}. See its {error.field}: {error.cause}"
    return ""


def check_payout_currency(seller: Seller, currency: str) -> None:
    require_enabled(seller.provider)
    if obstacle := obstacle_to_paying(seller, currency):
        raise not_supported(obstacle)


def check_payout(seller: Seller, amount: int, currency: str) -> None:
    check_payout_currency(seller, currency)
    rules = rules_of(seller.provider)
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
