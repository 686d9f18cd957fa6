"""ISO 4217 exponents, kept apart from the service's table so that the two can disagree."""

from decimal import Decimal, InvalidOperation

_CODES = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF",
    2: "AED ARS AUD BDT BRL BWP CAD CDF CHF CNY COP CVE CZK DKK DZD EGP ETB EUR GBP GHS GMD HKD "
    "HUF IDR ILS INR KES LKR LRD MAD MGA MUR MWK MXN MYR MZN NAD NGN NOK NZD PEN PHP PKR PLN "
    "QAR RON SAR SEK SGD SLE THB TRY TWD TZS UAH USD ZAR ZMW",
    3: "BHD JOD KWD OMR TND",
}
EXPONENTS = {code: exponent for exponent, codes in _CODES.items() for code in codes.split()}


def to_major(amount: int, currency: str) -> Decimal:
    return Decimal(amount).scaleb(-EXPONENTS[currency])


def from_major(value: object, currency: str) -> int | None:
    """Minor units, or None unless the value is a positive whole number of them."""
    try:
        minor = Decimal(str(value)).scaleb(EXPONENTS[currency])
        return int(minor) if 0 < minor < 10**15 and minor == int(minor) else None
    except InvalidOperation:
        return None


def to_scaled(amount: int, currency: str, decimals: int) -> int:
    """The amount for a provider that counts this currency with its own number of decimals."""
    return int(to_major(amount, currency).scaleb(decimals))


def from_scaled(amount: int, currency: str, decimals: int) -> int:
    return int(Decimal(amount).scaleb(EXPONENTS[currency] - decimals))


def at_par(amount: int, currency: str, other: str) -> int:
    """The fakes' one exchange rate: a major unit buys a major unit."""
    return to_scaled(amount, currency, EXPONENTS[other])
