"""Amounts: integers in a currency's ISO 4217 minor unit."""

from collections.abc import Sequence
from decimal import Decimal

from babel.numbers import format_currency

# ISO 4217 digits. Babel's come from CLDR, which differs for some currencies.
DIGITS: dict[str, int] = {
    **dict.fromkeys(["BIF", "DJF", "GNF", "JPY", "KMF", "KRW", "RWF", "UGX", "XAF", "XOF"], 0),
    **dict.fromkeys(["AED", "AUD", "BRL", "CAD", "CDF", "CHF", "CVE", "CZK", "DKK", "EGP"], 2),
    **dict.fromkeys(["EUR", "GBP", "GHS", "GMD", "HKD", "INR", "KES", "LRD", "MAD", "MUR"], 2),
    **dict.fromkeys(["MWK", "MXN", "NGN", "NOK", "NZD", "PLN", "SEK", "SGD", "SLE", "TZS"], 2),
    **dict.fromkeys(["USD", "ZAR", "ZMW"], 2),
}

# Sums of many such amounts, and Paystack's hundredfold of one, stay exact in any JSON reader.
MAX_AMOUNT = 999_999_999_999
# A balance is a sum of many amounts.
MAX_BALANCE = 1000 * MAX_AMOUNT


def major_units(amount: int, currency: str) -> Decimal:
    """1999 EUR is 19.99. Money that a provider reports in another currency has two digits."""
    return Decimal(amount).scaleb(-DIGITS.get(currency, 2))


def format_amount(amount: int, currency: str, language: str) -> str:
    """An amount as people write it: 25 000 F CFA."""
    # The CFA francs are written the French way in every language.
    locale = "fr" if currency in ("XOF", "XAF") else language
    return format_currency(
        major_units(amount, currency), currency, locale=locale, decimal_quantization=False
    )


def apportion(amount: int, weights: Sequence[int]) -> list[int]:
    """Divide `amount` by largest remainder: the parts add up, and none passes its weight."""
    total = sum(weights)
    if amount >= total:
        return list(weights)
    parts = [amount * weight // total for weight in weights]
    by_remainder = sorted(range(len(weights)), key=lambda i: -(amount * weights[i] % total))
    for index in by_remainder[: amount - sum(parts)]:
        parts[index] += 1
    return parts
