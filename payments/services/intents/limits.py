"""What a provider's rules allow, checked before anything is sent."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from django.conf import settings

from payments.countries import likely_countries
from payments.models import Order, Seller
from payments.providers.destinations import BadDestination
from payments.providers.interface import Limits, Provider, Rules, Unavailable
from payments.providers.methods import Method
from payments.providers.outcomes import EMAIL_REFUSED
from payments.providers.registry import get_provider, rules_of, title_of
from payments.providers.requests import StartPayment
from payments.sentences import Said, Sentence, account, joined, money, quoted
from payments.services.base.destinations import parts_of_fault
from payments.services.base.installation import not_supported, require_enabled

_RULED_OUT = Sentence(
    "limit.ruled_out", "This order can be paid only at %(allowed)s, not at %(provider)s."
)
_NO_FLOW = Sentence("limit.flow", "%(provider)s has no %(flow)s flow. Use the hosted one.")
_NO_CAPTURE = Sentence("limit.capture", "%(provider)s cannot authorise now and capture later.")
_NO_COUNTRY = Sentence("limit.country", "%(provider)s cannot take %(currency)s in %(country)s.")
_NO_METHOD = Sentence("limit.method", "%(provider)s has no %(method)s method for this order.")
_CANNOT_TAKE = Sentence("limit.take", "%(provider)s cannot take %(currency)s.")
_TAKES = Sentence("limit.takes", "%(provider)s can take from %(low)s to %(high)s.")
_CANNOT_PAY_OUT = Sentence("limit.pay_out", "%(provider)s cannot pay out %(currency)s.")
_CANNOT_PAY = Sentence(
    "limit.destination", "%(provider)s cannot pay %(seller)s. See its %(field)s: %(cause)s"
)
_PAYS_OUT = Sentence("limit.pays_out", "%(provider)s can pay out from %(low)s to %(high)s.")


def check_payment(provider: str, order: Order, flow: str, method: str = "") -> None:
    adapter = require_enabled(provider)
    rules = adapter.rules
    if order.providers and provider not in order.providers:
        allowed = joined(map(account, order.providers), ", ")
        raise not_supported(_RULED_OUT(provider=account(provider), allowed=allowed))
    _check_amount(rules, rules.payments, (_CANNOT_TAKE, _TAKES), order.amount, order.currency)
    if flow not in rules.flows:
        raise not_supported(_NO_FLOW(provider=rules.title, flow=quoted(flow)))
    if order.capture == "manual" and not rules.manual_capture:
        raise not_supported(_NO_CAPTURE(provider=rules.title))
    # A country that is only our guess chooses the page's buttons, and refuses nothing.
    countries = likely_countries(order.country, "", order.currency)
    kinds = [m.kind for m in methods_for(adapter, order.currency, countries)]
    if order.country and not kinds:
        raise not_supported(
            _NO_COUNTRY(provider=account(provider), currency=order.currency, country=order.country)
        )
    if method and method not in kinds:
        raise not_supported(_NO_METHOD(provider=rules.title, method=quoted(method)))


def methods_for(adapter: Provider, currency: str, countries: Collection[str]) -> list[Method]:
    return [method for method in adapter.methods if method.serves(currency, countries)]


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
    if not any(attempt.failure_code == EMAIL_REFUSED for attempt in order.all_attempts()):
        return []
    starts = order.operations.filter(kind=StartPayment.kind, parameters__email=email)
    refused = starts.filter(attempt__failure_code=EMAIL_REFUSED)
    return list(refused.values_list("provider", flat=True))


def obstacle_to_paying(seller: Seller, currency: str) -> Said | None:
    """Why the seller's account could not send it a whole payout in this currency."""
    rules = rules_of(seller.provider)
    if currency not in rules.payouts:
        return _CANNOT_PAY_OUT(provider=rules.title, currency=currency)
    try:
        with suppress(Unavailable):  # the account is off, and its payouts wait for it
            get_provider(seller.provider).check_payable(seller.destination, currency)
    except BadDestination as error:
        fault = parts_of_fault(rules, error)
        return _CANNOT_PAY(provider=title_of(seller.provider), seller=seller.reference, **fault)
    return None


def check_payout_currency(seller: Seller, currency: str) -> None:
    require_enabled(seller.provider)
    if obstacle := obstacle_to_paying(seller, currency):
        raise not_supported(obstacle)


def check_payout(seller: Seller, amount: int, currency: str) -> None:
    check_payout_currency(seller, currency)
    rules = rules_of(seller.provider)
    _check_amount(rules, rules.payouts, (_CANNOT_PAY_OUT, _PAYS_OUT), amount, currency)


def _check_amount(
    rules: Rules,
    by_currency: Mapping[str, Limits],
    sentences: tuple[Sentence, Sentence],
    amount: int,
    currency: str,
) -> None:
    no_currency, out_of_range = sentences
    limits = by_currency.get(currency)
    if limits is None:
        raise not_supported(no_currency(provider=rules.title, currency=currency))
    if not limits.minimum <= amount <= limits.maximum:
        low, high = (money(n, currency) for n in (limits.minimum, limits.maximum))
        raise not_supported(out_of_range(provider=rules.title, low=low, high=high))
