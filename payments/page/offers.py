"""The buttons: what a customer can pay with in the order's country, and through whom."""

from collections import Counter
from dataclasses import dataclass, replace

from babel import Locale
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from payments.countries import COUNTRIES, likely_countries
from payments.models import Order
from payments.providers.methods import KINDS, WAVE
from payments.providers.registry import enabled_providers
from payments.services.actions.links import Way
from payments.services.base.errors import Refusal
from payments.services.intents import limits

METHOD_NAMES = {
    "wave": WAVE,
    "mobile_money": _("Mobile money"),
    "card": _("Bank card"),
    "bank_transfer": _("Bank transfer"),
}


@dataclass(frozen=True)
class Offer:
    provider: str
    title: str  # the provider's
    kind: str
    wallets: tuple[str, ...]
    # Only where there is a choice to make. Otherwise the provider's page offers all that it has.
    preselects: bool
    needs_email: bool
    email_was_refused: bool
    # Of the countries that the customer may be in, those where this account takes it.
    countries: frozenset[str]
    # Those countries' names, if another account at the same provider is offered too.
    where: str = ""

    @property
    def name(self) -> str:
        return ", ".join(self.wallets) or str(METHOD_NAMES[self.kind])

    @property
    def way(self) -> Way:
        """What its button asks for."""
        return Way(self.provider, "hosted", self.kind if self.preselects else "")


def offers_for(order: Order) -> list[Offer]:
    # The phone is only a hint at the country: it may be that of whoever takes the delivery.
    return _offers_by_phone(order, order.customer_phone) or _offers_by_phone(order, "")


def _offers_by_phone(order: Order, phone: str) -> list[Offer]:
    countries = likely_countries(order.country, phone, order.currency)
    offers = [offer for name in enabled_providers() for offer in _offers_at(name, order, countries)]
    offers = _one_for_each_country(offers)
    # A wallet that has a button of its own is not named on a gateway's too.
    direct = {offer.title for offer in offers if offer.name == offer.title}
    offers = [
        replace(
            o, wallets=tuple(name for name in o.wallets if name == o.title or name not in direct)
        )
        for o in offers
    ]
    return sorted(offers, key=lambda offer: KINDS.index(offer.kind))


def _one_for_each_country(offers: list[Offer]) -> list[Offer]:
    """Of one provider's accounts, a country goes to that which was set up for the fewest."""
    accounts = enabled_providers()

    def rank(offer: Offer) -> tuple[int, int]:
        named = accounts[offer.provider].account.countries
        return len(named or COUNTRIES), list(accounts).index(offer.provider)

    kept = []
    for offer in offers:
        rivals = [o for o in offers if (o.title, o.kind) == (offer.title, offer.kind)]
        before = [rival.countries for rival in rivals if rank(rival) < rank(offer)]
        countries = offer.countries.difference(*before)
        if countries or not before:
            kept.append(replace(offer, countries=countries))
    alike = Counter((offer.title, offer.kind) for offer in kept)
    return [
        replace(o, where=_names(o.countries)) if alike[o.title, o.kind] > 1 else o for o in kept
    ]


def _names(countries: frozenset[str]) -> str:
    territories = Locale.parse(get_language() or "en", sep="-").territories
    return ", ".join(sorted(territories.get(code, code) for code in countries))


def main_and_spare(offers: list[Offer]) -> tuple[list[Offer], list[Offer]]:
    """Each provider and each kind of method is in view. What only repeats both is folded away."""
    main: list[Offer] = []
    for offer in offers:
        providers, kinds = {o.provider for o in main}, {o.kind for o in main}
        if offer.provider not in providers or offer.kind not in kinds:
            main.append(offer)
    return main, [offer for offer in offers if offer not in main]


def _offers_at(provider: str, order: Order, countries: frozenset[str]) -> list[Offer]:
    try:
        limits.check_payment(provider, order, "hosted")
    except Refusal:
        return []
    adapter = enabled_providers()[provider]
    methods = limits.methods_for(adapter, order.currency, countries)
    needs_email = limits.lacks_email(provider, order)
    return [
        Offer(
            provider=provider,
            title=adapter.rules.title,
            kind=method.kind,
            wallets=tuple(method.wallets(countries)),
            preselects=len(methods) > 1,
            needs_email=needs_email,
            email_was_refused=needs_email and bool(order.customer_email),
            countries=countries.intersection(method.countries or countries),
        )
        for method in methods
    ]
