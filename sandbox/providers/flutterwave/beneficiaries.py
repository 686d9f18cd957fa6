"""What Flutterwave wants to know before it pays a bank account or a wallet."""

import re

from ..wire import Json

# By country code: the currency, and the operators.
WALLETS = {
    "221": ("XOF", "EMONEY FREEMONEY ORANGEMONEY WAVE"),
    "225": ("XOF", "FMM MOOV Moov MTN ORANGE orangemoney WAVE"),
    "233": ("GHS", "AIRTEL AIRTELTIGO MTN TIGO VODAFONE"),
    "237": ("XAF", "FMM MTN ORANGEMONEY"),
    "250": ("RWF", "AIRTEL MPS MTN"),
    "254": ("KES", "MPS MPX"),
    "255": ("TZS", "AIRTEL HALOPESA MPS TIGO VODACOM"),
    "256": ("UGX", "AIRTEL MPS MTN"),
    "260": ("ZMW", "MPS"),
    "265": ("MWK", "AIRTELMW"),
}
OPERATORS = {code.upper() for _, codes in WALLETS.values() for code in codes.split()}
BRANCH_CURRENCIES = ("GHS", "MWK", "RWF", "TZS", "UGX", "XAF")
ABROAD = "account_number routing_number swift_code bank_name beneficiary_name beneficiary_country"
EUROPE = f"{ABROAD} postal_code street_number street_name city"
BANK_META = {
    "EGP": "sender sender_country sender_id_number sender_id_type",
    "EUR": EUROPE,
    "GBP": EUROPE,
    "KES": "sender sender_country sender_id_number sender_id_type",
    "USD": f"{ABROAD} beneficiary_address",
    "ZAR": "first_name last_name email mobile_number recipient_address",
}
MPESA_META = "sender sender_country mobile_number"
LONGEST_TEXT = 100


def missing_fields(body: Json, currency: str) -> list[str]:
    bank = str(body["account_bank"])
    if bank.upper() in OPERATORS:
        needed, in_meta = ["beneficiary_name"], MPESA_META if currency == "KES" else ""
    else:
        francophone = currency == "XOF" and re.match(r"[A-Z]{2}\d", bank)
        needed = ["destination_branch_code"] if francophone or currency in BRANCH_CURRENCIES else []
        in_meta = BANK_META.get(currency, "")
    meta = body.get("meta")
    meta = meta[0] if isinstance(meta, list) and meta else meta
    given = meta if isinstance(meta, dict) else {}
    missing = [name for name in needed if not body.get(name)]
    return missing + [f"meta.{name}" for name in in_meta.split() if not given.get(name)]


def complaint(body: Json, currency: str, local_currency_only: bool) -> str | None:
    bank, number = str(body["account_bank"]), str(body["account_number"])
    for name in ("beneficiary_name", "narration"):
        if len(str(body.get(name) or "").encode("utf-16-le", "replace")) > 2 * LONGEST_TEXT:
            return f"{name} must be at most {LONGEST_TEXT} characters"
    if bank.upper() not in OPERATORS:
        if not re.fullmatch(r"[A-Z]{0,4}\d{2,12}[A-Z]?", bank):
            return "Unknown bank code"
        return None if re.fullmatch(r"\w{6,34}", number) else "Account resolve failed"
    if not re.fullmatch(r"\d{11,13}", number) or number[:3] not in WALLETS:
        return "account_number must have the country code and no plus sign"
    local_currency, operators = WALLETS[number[:3]]
    if bank not in operators.split():
        return "account_bank is not a mobile money operator in this country"
    if local_currency_only and currency != local_currency:
        return "This wallet cannot be paid in this currency"
    return None
