"""The bank accounts, wallets and tills that Paystack pays."""

import re
from collections.abc import Mapping

from payments.phones import calling_code, country_of, without_separators
from payments.providers.destinations import (
    BadDestination,
    Field,
    Reach,
    Text,
    at_home,
    clean_account_number,
    clean_code,
    clean_mobile,
    is_bank_code,
    is_international,
    require_nigerian_lengths,
)

WALLET, BUSINESS = "mobile_money", "mobile_money_business"
_PLACES = {
    "nuban": at_home("NG"),
    "ghipss": at_home("GH"),
    "basa": at_home("ZA"),
    "kepss": {"KE": ["KES", "USD"]},
    BUSINESS: at_home("KE"),
}
# Paystack knows a wallet by its national number, whose trunk zero the international one may lack.
_TRUNK_PREFIXES = {"CI": "", "GH": "0", "KE": "0"}
_MOBILE_RANGES = {"CI": ("01", "05", "07"), "GH": ("02", "05"), "KE": ("01", "07")}
_OPERATORS = {
    **dict.fromkeys(["ATL", "VOD"], ("GH",)),
    **dict.fromkeys(["MOOV", "ORANGE", "WAVE"], ("CI",)),
    **dict.fromkeys(["MOOV_CI", "MTN_CI", "ORANGE_CI", "WAVE_CI"], ("CI",)),
    **dict.fromkeys(["AIRTEL", "ATL_KE", "MPESA"], ("KE",)),
    "MTN": ("CI", "GH"),
}
_TILL, _PAYBILL = "MPTILL", "MPPAYBILL"

FIELDS = (
    Field(
        "type",
        Text("Type of account", "Type de compte"),
        Text(
            "A bank in Nigeria (nuban), Ghana (ghipss), South Africa (basa) or Kenya (kepss), "
            "a wallet (mobile_money), or an M-Pesa till or paybill (mobile_money_business).",
            "Une banque au Nigeria (nuban), au Ghana (ghipss), en Afrique du Sud (basa) ou au "
            "Kenya (kepss), un portefeuille (mobile_money), ou un numéro Till ou Paybill de "
            "M-Pesa (mobile_money_business).",
        ),
        choices=("nuban", "ghipss", "basa", "kepss", WALLET, BUSINESS),
    ),
    Field(
        "bank_code",
        Text("Bank or operator code", "Code de la banque ou de l’opérateur"),
        Text(
            "Paystack's code for it, such as 058, MTN, WAVE_CI, MPESA or MPTILL.",
            "Son code chez Paystack, par exemple 058, MTN, WAVE_CI, MPESA ou MPTILL.",
        ),
    ),
    Field(
        "account_number",
        Text("Account or wallet number", "Numéro de compte ou de portefeuille"),
        Text(
            "A wallet's number has 10 digits, or begins with its country code.",
            "Le numéro d’un portefeuille a 10 chiffres, ou commence par l’indicatif du pays.",
        ),
    ),
    Field(
        "account_reference",
        Text("Paybill account", "Compte Paybill"),
        Text(
            "Needed for an M-Pesa paybill: the account to credit there.",
            "Nécessaire pour un numéro Paybill de M-Pesa : le compte à y créditer.",
        ),
        required=False,
    ),
)

EXAMPLES = {
    "CI": {"type": WALLET, "bank_code": "MTN_CI", "account_number": "0500000000"},
    "GH": {"type": WALLET, "bank_code": "MTN", "account_number": "0240000000"},
    "KE": {"type": "kepss", "bank_code": "68", "account_number": "0123456789"},
    "NG": {"type": "nuban", "bank_code": "058", "account_number": "0123456789"},
    "ZA": {"type": "basa", "bank_code": "632005", "account_number": "0123456789"},
}


def clean(typed: Mapping[str, str], reach: Reach) -> dict[str, str]:
    kind, code = typed["type"].strip().lower(), clean_code(typed, "bank_code")
    if kind == WALLET:
        number = _wallet_number(code, typed["account_number"], reach)
    elif kind == BUSINESS:
        number = _business_number(code, clean_code(typed, "account_number"))
    else:
        if not is_bank_code(code):
            raise BadDestination(
                "bank_code",
                Text(
                    "Give Paystack's code for the bank, such as 058.",
                    "Indiquez le code de la banque chez Paystack, par exemple 058.",
                ),
            )
        number = clean_account_number(typed, "account_number")
        if kind == "nuban":
            require_nigerian_lengths(code, number)
    account = {"type": kind, "bank_code": code, "account_number": number}
    if "account_reference" in typed:
        if kind != BUSINESS:
            raise BadDestination(
                "account_reference",
                Text(f"Only a {BUSINESS} has one.", f"Seul le type {BUSINESS} en a un."),
            )
        account["account_reference"] = " ".join(typed["account_reference"].split())
    elif code == _PAYBILL:
        raise BadDestination(
            "account_reference",
            Text(
                "A paybill needs the account to credit there.",
                "Un numéro Paybill exige le compte à y créditer.",
            ),
        )
    return account


def former_spellings(typed: Mapping[str, str], clean: dict[str, str]) -> list[dict[str, str]]:
    return [clean | {"account_number": without_separators(typed["account_number"])}]


def check_payable(destination: Mapping[str, str], currency: str, reach: Reach) -> None:
    if destination["type"] != WALLET:
        reach.require("type", _PLACES[destination["type"]], currency)
        return
    country, number = _national(destination["account_number"])
    countries = [country] if country else _countries_of(destination["bank_code"], number)
    reach.require("account_number", at_home(*countries), currency)


def account_reference(destination: Mapping[str, str], key: str) -> str:
    """Paystack wants one for a till too, which has no accounts."""
    if destination.get("type") != BUSINESS:
        return ""
    return destination.get("account_reference") or key.replace("-", "")[:12]


def _wallet_number(code: str, text: str, reach: Reach) -> str:
    if code not in _OPERATORS and not is_bank_code(code):
        operators = ", ".join(sorted(_OPERATORS))
        raise BadDestination(
            "bank_code",
            Text(
                f"Give the operator's code, one of {operators}.",
                f"Indiquez le code de l’opérateur, parmi {operators}.",
            ),
        )
    country, number = _national(text)
    if country:
        if country not in _OPERATORS.get(code, _TRUNK_PREFIXES):
            raise BadDestination(
                "bank_code",
                Text(
                    f"{code} is not an operator in {country}.",
                    f"{code} n’est pas un opérateur en {country}.",
                ),
            )
        # It is stored without its country, and 05… is a number both in Ghana and in Côte d'Ivoire.
        reach.require("account_number", at_home(country))
    return number


def _national(text: str) -> tuple[str, str]:
    """A wallet's country, if the number names one, and its national number."""
    number, country = without_separators(text), ""
    if is_international(text) or number.startswith(tuple(map(calling_code, _TRUNK_PREFIXES))):
        mobile = clean_mobile("account_number", text if is_international(text) else f"+{number}")
        country = country_of(mobile)
        if country not in _TRUNK_PREFIXES:
            countries = ", ".join(_TRUNK_PREFIXES)
            raise BadDestination(
                "account_number",
                Text(
                    f"Paystack pays wallets only in {countries}.",
                    f"Paystack ne paie des portefeuilles qu’en {countries}.",
                ),
            )
        number = _TRUNK_PREFIXES[country] + mobile.removeprefix(f"+{calling_code(country)}")
    if not re.fullmatch("0[0-9]{9}", number):
        raise BadDestination(
            "account_number",
            Text(
                "A wallet's number has 10 digits and begins with 0. "
                "Ivorian ones gained two in 2021.",
                "Le numéro d’un portefeuille a 10 chiffres et commence par 0. "
                "Les numéros ivoiriens en ont gagné deux en 2021.",
            ),
        )
    return country, number


def _countries_of(code: str, number: str) -> list[str]:
    """A range that we do not know rules no country out: operators open new ones."""
    countries = list(_OPERATORS.get(code, _TRUNK_PREFIXES))
    return [each for each in countries if number.startswith(_MOBILE_RANGES[each])] or countries


def _business_number(code: str, number: str) -> str:
    if code not in (_TILL, _PAYBILL):
        raise BadDestination(
            "bank_code",
            Text(f"Choose {_TILL} or {_PAYBILL}.", f"Choisissez {_TILL} ou {_PAYBILL}."),
        )
    if not re.fullmatch("[0-9]{5,10}", number):
        raise BadDestination(
            "account_number",
            Text(
                "A till's or a paybill's number has 5 to 10 digits.",
                "Un numéro Till ou Paybill a de 5 à 10 chiffres.",
            ),
        )
    return number
