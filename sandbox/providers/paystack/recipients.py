"""Which recipients Paystack takes."""

import re

from ..wire import Json

CURRENCIES = {
    "nuban": "NGN",
    "ghipss": "GHS",
    "basa": "ZAR",
    "kepss": "KES USD",
    "mobile_money": "GHS KES XOF",
    "mobile_money_business": "KES",
    "authorization": "NGN",
}
BANK_CODE = r"[A-Z]{0,4}\d{2,12}[A-Z]?"
TELCOS = r"AIRTEL|ATL|ATL_KE|MPESA|VOD|(MOOV|MTN|ORANGE|WAVE)(_CI)?"
# Each type's bank codes and account numbers.
SHAPES = {
    "nuban": (BANK_CODE, r"\d{10}"),
    "mobile_money": (f"{TELCOS}|{BANK_CODE}", r"0\d{9}|(225|233|254)\d{9,10}"),
    "mobile_money_business": ("MPTILL|MPPAYBILL", r"\d{5,10}"),
}


def complaint(
    destination: Json, currency: str, local_currency_only: bool
) -> tuple[str, str] | None:
    """The message and the code of its refusal."""
    kind = destination["type"]
    if kind not in CURRENCIES:
        return "Invalid recipient type", "invalid_params"
    codes, numbers = SHAPES.get(kind, (BANK_CODE, r"\w{6,34}"))
    if not re.fullmatch(codes, destination["bank_code"]):
        return "Bank is invalid", "invalid_bank_code"
    if not re.fullmatch(numbers, destination["account_number"]):
        return "Account number is invalid", "invalid_account_number"
    if local_currency_only and currency not in CURRENCIES[kind].split():
        return "Recipient type is not available in this currency", "invalid_params"
    return None
