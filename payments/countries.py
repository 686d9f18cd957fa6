"""Countries, as ISO 3166 codes, and which of them a customer may be in."""

from functools import cache

import phonenumbers
from babel.numbers import get_territory_currencies

COUNTRIES = sorted(phonenumbers.SUPPORTED_REGIONS)


def codes_in(text: str) -> frozenset[str]:
    """Those of a setting such as "CI, bf"."""
    return frozenset(text.upper().replace(",", " ").split())


@cache
def countries_using(currency: str) -> frozenset[str]:
    return frozenset(code for code in COUNTRIES if currency in get_territory_currencies(code))


def likely_countries(country: str, phone: str, currency: str) -> frozenset[str]:
    """The country that was named, else that of the phone, else all those of the currency."""
    if country:
        return frozenset({country})
    countries = countries_using(currency)
    try:
        code = phonenumbers.parse(phone).country_code or 0
    except phonenumbers.NumberParseException:
        return countries
    # Someone with a French number who pays in CFA francs may well have a wallet in Dakar.
    return countries.intersection(phonenumbers.region_codes_for_country_code(code)) or countries
