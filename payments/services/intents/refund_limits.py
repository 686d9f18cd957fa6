"""How an amount can go back to a customer: as the provider's refund, by a payout, or by hand."""

from collections.abc import Mapping

from payments.models import Payment
from payments.providers.destinations import BadDestination
from payments.providers.interface import Provider, Rules
from payments.providers.registry import rules_of
from payments.sentences import Said, Sentence, account, joined, money
from payments.services.base.destinations import fault_in_destination
from payments.services.base.errors import Invalid
from payments.services.base.installation import not_supported, require_enabled

_NO_PROVIDER = Sentence(
    "limit.paid_outside",
    "This was paid outside any provider, so none can refund it. "
    "Repay the customer yourself, then book it here as already repaid.",
    plain="The order was paid outside any provider, so none can refund it. "
    "Repay the customer yourself, and book that with `external`.",
)
_WHOLE_REFUNDS = Sentence(
    "limit.whole_refunds",
    "%(provider)s refunds only a whole payment, which here is %(paid)s.",
    plain="%(provider)s refunds only a whole payment.",
)
_LEAST_REFUND = Sentence("limit.least_refund", "%(provider)s refunds no less than %(least)s.")
_BY_PAYOUT = Sentence(
    "limit.repay_by_payout",
    "To send the customer %(amount)s, use “Repay by a payout”.",
    plain="Add the customer's `destination` to repay it by a payout. "
    "Use `external` only for money that leaves by no provider.",
)
_BY_HAND = Sentence(
    "limit.repay_by_hand",
    "It cannot pay out %(amount)s either. "
    "Repay that outside any provider, then book it here as already repaid.",
    plain="It cannot pay out %(amount)s either. "
    "Repay it outside any provider, and book that with `external`.",
)
_NOT_NEEDED = Sentence(
    "limit.payout_not_needed",
    "%(provider)s can refund %(amount)s itself, so use “Refund the customer”.",
    plain="%(provider)s can refund this amount itself. Leave `destination` out.",
)
_UNPAYABLE = Sentence(
    "limit.customer_destination",
    "%(provider)s cannot pay this destination: %(cause)s",
    plain="%(cause)s",
)


def check_refund(payment: Payment, amount: int, destination: Mapping[str, str] | None) -> None:
    """A payout can reach anyone, and a refund only the payer, so a payout is the last resort."""
    provider = _provider_of(payment)
    rules, asked = provider.rules, money(amount, payment.currency)
    obstacle = _obstacle_to_refunding(rules, payment, amount)
    if obstacle is None:
        if destination is not None:
            raise Invalid("destination", _NOT_NEEDED(provider=rules.title, amount=asked))
        return
    limits = rules.payouts.get(payment.currency)
    if limits is None or not limits.minimum <= amount <= limits.maximum:
        raise not_supported(joined([obstacle, _BY_HAND(amount=asked)]))
    if destination is None:
        raise not_supported(joined([obstacle, _BY_PAYOUT(amount=asked)]))
    try:
        provider.check_payable(destination, payment.currency)
    except BadDestination as error:
        raise _unpayable(provider, error) from error


def clean_destination(payment: Payment, destination: Mapping[str, str]) -> dict[str, str]:
    provider = _provider_of(payment)
    try:
        return provider.clean_destination(destination)
    except BadDestination as error:
        raise _unpayable(provider, error) from error


def may_need_a_payout(payment: Payment) -> bool:
    """Whether some part of this payment can go back only by a payout."""
    if payment.is_external:
        return False
    rules = rules_of(payment.provider)
    limits = rules.payouts.get(payment.currency)
    return bool(limits and _obstacle_to_refunding(rules, payment, limits.minimum))


def _provider_of(payment: Payment) -> Provider:
    if payment.is_external:
        raise not_supported(_NO_PROVIDER())
    return require_enabled(payment.provider)


def _obstacle_to_refunding(rules: Rules, payment: Payment, amount: int) -> Said | None:
    if amount != payment.amount and not rules.partial_refunds:
        return _WHOLE_REFUNDS(provider=rules.title, paid=money(payment.amount, payment.currency))
    if amount < (minimum := rules.minimum_refunds.get(payment.currency, 0)):
        return _LEAST_REFUND(provider=rules.title, least=money(minimum, payment.currency))
    return None


def _unpayable(provider: Provider, error: BadDestination) -> Invalid:
    fault = fault_in_destination(provider.rules, error)
    return Invalid("destination", _UNPAYABLE(provider=account(provider.name), cause=fault))
