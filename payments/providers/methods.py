"""What customers pay with. Each adapter lists its own, by currency and country, in its `Rules`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

# Stored, and in the API. The payment page shows them in this order.
Kind = Literal["wave", "mobile_money", "card", "bank_transfer"]
KINDS: tuple[Kind, ...] = get_args(Kind)

WAVE, ORANGE, MTN, MOOV = "Wave", "Orange Money", "MTN MoMo", "Moov Money"
AIRTEL, MPESA = "Airtel Money", "M-Pesa"
GHANAIAN_WALLETS = (MTN, "Telecel Cash", "AT Money")


@dataclass(frozen=True)
class Method:
    kind: Kind
    currencies: Collection[str]
    # Each country where it works, with the names of its wallets there. Empty for every country.
    countries: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The provider's own names for it, comma-separated, if its page can be told to offer only this.
    code: str = ""

    def serves(self, currency: str, countries: Collection[str]) -> bool:
        there = not self.countries or any(country in self.countries for country in countries)
        return there and currency in self.currencies

    def wallets(self, countries: Collection[str]) -> list[str]:
        known = (names for country, names in self.countries.items() if country in countries)
        return list(dict.fromkeys(name for names in known for name in names))


def offered_in(countries: Collection[str], methods: tuple[Method, ...]) -> tuple[Method, ...]:
    """The methods of an account that is only for these countries. Given none, all of them."""
    if not countries:
        return methods
    offered = []
    for method in methods:
        known = method.countries or dict.fromkeys(sorted(countries), ())
        if ours := {country: names for country, names in known.items() if country in countries}:
            offered.append(replace(method, countries=ours))
    return tuple(offered)


def kind_named(word: str, methods: Iterable[Method]) -> str:
    """The kind that a provider's word for a payment's channel stands for, or ""."""
    return next((m.kind for m in methods if word and word in m.code.split(",")), "")
