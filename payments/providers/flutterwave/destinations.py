"""The bank accounts and wallets that Flutterwave pays, and all that it needs to know of each."""

from collections.abc import Mapping

from payments.countries import COUNTRIES
from payments.phones import calling_code, country_of, dialable, without_separators
from payments.providers.destinations import (
    BadDestination,
    Field,
    Reach,
    Text,
    at_home,
    clean_account_number,
    clean_code,
    clean_mobile,
    either,
    is_bank_code,
    is_international,
    require_nigerian_lengths,
)

# Not EGP, EUR, GBP, USD or ZAR: for those, Flutterwave wants addresses and other details of the
# sender and the recipient, which a destination does not hold.
PAYOUT_CURRENCIES = ("GHS", "KES", "MWK", "NGN", "RWF", "TZS", "UGX", "XAF", "XOF", "ZMW")

# Each country's operators, as any edition of Flutterwave's guide spells them there.
_WALLETS = {
    "CI": ("FMM", "Moov", "MTN", "ORANGE", "orangemoney", "WAVE"),
    "CM": ("FMM", "MTN", "ORANGEMONEY"),
    "GH": ("AIRTEL", "AIRTELTIGO", "MTN", "TIGO", "VODAFONE"),
    "KE": ("MPS", "MPX"),
    "MW": ("AIRTELMW",),
    "RW": ("AIRTEL", "MPS", "MTN"),
    "SN": ("EMONEY", "FREEMONEY", "ORANGEMONEY", "WAVE"),
    "TZ": ("AIRTEL", "HALOPESA", "MPS", "TIGO", "VODACOM"),
    "UG": ("AIRTEL", "MPS", "MTN"),
    "ZM": ("MPS",),
}
_OPERATORS = {code.upper() for codes in _WALLETS.values() for code in codes}
_BANK_COUNTRIES = ("BJ", "CI", "CM", "GA", "GH", "MW", "NG", "RW", "SN", "TD", "TZ", "UG", "ZM")
_NEED_A_BRANCH = {"GHS", "MWK", "RWF", "TZS", "UGX", "XAF", "XOF"}
_SENDER_FOR_MPESA = ("sender", "sender_country", "mobile_number")
_SENDER = (*_SENDER_FOR_MPESA, "sender_address")

FIELDS = (
    Field(
        "bank_code",
        Text("Bank or operator code", "Code de la banque ou de l’opérateur"),
        Text(
            "Flutterwave's code for it, such as 044, CI008, WAVE, ORANGEMONEY or MTN.",
            "Son code chez Flutterwave, par exemple 044, CI008, WAVE, ORANGEMONEY ou MTN.",
        ),
    ),
    Field(
        "account_number",
        Text("Account or wallet number", "Numéro de compte ou de portefeuille"),
        Text(
            "A wallet's number begins with its country code.",
            "Le numéro d’un portefeuille commence par l’indicatif du pays.",
        ),
    ),
    Field(
        "branch_code",
        Text("Branch code", "Code de l’agence"),
        Text(
            "Needed for a bank account, except in Nigeria and Zambia.",
            "Nécessaire pour un compte bancaire, sauf au Nigeria et en Zambie.",
        ),
        required=False,
    ),
    Field(
        "sender",
        Text("Sender's name", "Nom de l’expéditeur"),
        Text(
            "The name of your business. Needed for a wallet in Kenya.",
            "Le nom de votre entreprise. Nécessaire pour un portefeuille au Kenya.",
        ),
        required=False,
    ),
    Field(
        "sender_country",
        Text("Sender's country", "Pays de l’expéditeur"),
        Text(
            "Its two-letter code, such as SN. Needed for a wallet in Kenya.",
            "Son code à deux lettres, par exemple SN. Nécessaire pour un portefeuille au Kenya.",
        ),
        required=False,
    ),
    Field(
        "mobile_number",
        Text("Sender's mobile number", "Numéro de mobile de l’expéditeur"),
        Text(
            "With its country code. Needed for a wallet in Kenya.",
            "Avec l’indicatif du pays. Nécessaire pour un portefeuille au Kenya.",
        ),
        required=False,
    ),
    Field(
        "sender_address",
        Text("Sender's address", "Adresse de l’expéditeur"),
        Text(
            "For a bank in Rwanda or Tanzania, with the sender's name and country.",
            "Pour une banque au Rwanda ou en Tanzanie, avec le nom et le pays de l’expéditeur.",
        ),
        required=False,
    ),
)

EXAMPLES = {
    "CI": {"bank_code": "WAVE", "account_number": "2250700000000"},
    "CM": {"bank_code": "MTN", "account_number": "237670000000"},
    "GH": {"bank_code": "MTN", "account_number": "233240000000"},
    "KE": {
        "bank_code": "MPS",
        "account_number": "254700000000",
        "sender": "Example",
        "sender_country": "KE",
        "mobile_number": "254700000001",
    },
    "MW": {"bank_code": "AIRTELMW", "account_number": "265990000000"},
    "NG": {"bank_code": "044", "account_number": "0690000040"},
    "RW": {"bank_code": "MTN", "account_number": "250780000000"},
    "SN": {"bank_code": "WAVE", "account_number": "221770000000"},
    "TZ": {"bank_code": "AIRTEL", "account_number": "255780000000"},
    "UG": {"bank_code": "MTN", "account_number": "256770000000"},
    "ZM": {"bank_code": "MPS", "account_number": "260970000000"},
}


def clean(typed: Mapping[str, str]) -> dict[str, str]:
    code = clean_code(typed, "bank_code")
    if code in _OPERATORS:
        account = _wallet(code, _mobile("account_number", typed["account_number"]))
    elif is_bank_code(code):
        number = clean_account_number(typed, "account_number")
        # A bank with so short a code, and with no branch, can only be paid in Nigeria.
        if code.isdigit() and len(code) <= 3 and "branch_code" not in typed:
            require_nigerian_lengths(code, number)
        account = {"bank_code": code, "account_number": number}
    else:
        raise BadDestination(
            "bank_code",
            Text(
                "Give a bank's code, such as 044 or CI008, "
                f"or one of the operators {', '.join(sorted(_OPERATORS))}.",
                "Indiquez le code d’une banque, par exemple 044 ou CI008, "
                f"ou l’un des opérateurs {', '.join(sorted(_OPERATORS))}.",
            ),
        )
    if "branch_code" in typed:
        account["branch_code"] = clean_code(typed, "branch_code")
        if not is_bank_code(account["branch_code"]):
            raise BadDestination(
                "branch_code",
                Text(
                    "Give the branch's code, such as GH280103.",
                    "Indiquez le code de l’agence, par exemple GH280103.",
                ),
            )
    return account | _sender(typed)


def former_spellings(typed: Mapping[str, str], clean: dict[str, str]) -> list[dict[str, str]]:
    if clean["bank_code"] == "ORANGEMONEY":
        return [clean | {"bank_code": "orangemoney"}]
    return [clean | {"account_number": without_separators(typed["account_number"])}]


def check_payable(destination: Mapping[str, str], currency: str, reach: Reach) -> None:
    """An older release stored any code. Only Flutterwave can judge one that we do not know."""
    if destination["bank_code"].upper() in _OPERATORS:
        _check_wallet(destination, currency, reach)
    elif is_bank_code(destination["bank_code"]):
        _check_bank_account(destination, currency, reach)


def on_wire(destination: Mapping[str, str]) -> dict[str, object]:
    """A transfer's fields. The number stays as stored, because replies are compared with it."""
    code, number = destination["bank_code"], destination["account_number"]
    is_wallet = code.upper() in _OPERATORS
    if is_wallet and (mobile := dialable(f"+{number}")):
        # An older release stored Orange Money in its Ivorian spelling, wherever the wallet was.
        code = _spelling(code, country_of(mobile)) or code
    fields: dict[str, object] = {"account_bank": code, "account_number": number}
    if branch_code := destination.get("branch_code"):
        fields["destination_branch_code"] = branch_code
    if sender := {name: destination[name] for name in _SENDER if name in destination}:
        fields["meta"] = sender if is_wallet else [sender]
    return fields


def _wallet(code: str, mobile: str) -> dict[str, str]:
    country = country_of(mobile)
    if country not in _WALLETS:
        raise BadDestination(
            "account_number",
            Text(
                f"Its country code is that of {country}, "
                f"and Flutterwave pays wallets only in {', '.join(_WALLETS)}.",
                f"Son indicatif est celui du pays {country}, "
                f"et Flutterwave ne paie des portefeuilles qu’en {', '.join(_WALLETS)}.",
            ),
        )
    if spelling := _spelling(code, country):
        return {"bank_code": spelling, "account_number": mobile[1:]}
    operators = ", ".join(_WALLETS[country])
    raise BadDestination(
        "bank_code",
        Text(
            f"For a number in {country}, choose one of {operators}.",
            f"Pour un numéro en {country}, choisissez parmi {operators}.",
        ),
    )


def _spelling(code: str, country: str) -> str:
    return next((each for each in _WALLETS.get(country, ()) if each.upper() == code.upper()), "")


def _mobile(name: str, text: str) -> str:
    """Flutterwave's own spelling has the country code and no plus."""
    digits = without_separators(text)
    has_code = digits.startswith(tuple(map(calling_code, _WALLETS))) or dialable(f"+{digits}")
    return clean_mobile(name, f"+{digits}" if has_code and not is_international(text) else text)


def _sender(typed: Mapping[str, str]) -> dict[str, str]:
    sender = {name: " ".join(typed[name].split()) for name in _SENDER if name in typed}
    if "sender_country" in sender:
        sender["sender_country"] = sender["sender_country"].upper()
        if sender["sender_country"] not in COUNTRIES:
            raise BadDestination(
                "sender_country",
                Text(
                    "Give a country's two-letter code, such as SN.",
                    "Indiquez le code à deux lettres d’un pays, par exemple SN.",
                ),
            )
    if "mobile_number" in sender:
        sender["mobile_number"] = _mobile("mobile_number", sender["mobile_number"])[1:]
    return sender


def _check_wallet(destination: Mapping[str, str], currency: str, reach: Reach) -> None:
    mobile = dialable(f"+{destination['account_number']}")
    if not mobile:
        raise BadDestination(
            "account_number",
            Text(
                "A wallet's number must have its country code.",
                "Le numéro d’un portefeuille doit comporter l’indicatif du pays.",
            ),
        )
    if "KES" in reach.require("account_number", at_home(country_of(mobile)), currency):
        for name in _SENDER_FOR_MPESA:
            if name not in destination:
                needs = ", ".join(_SENDER_FOR_MPESA)
                raise BadDestination(
                    name,
                    Text(
                        f"To pay a wallet in KES, Flutterwave needs {needs}.",
                        "Pour payer un portefeuille en KES, Flutterwave exige le nom, le pays "
                        "et le numéro de mobile de l’expéditeur.",
                    ),
                )


def _check_bank_account(destination: Mapping[str, str], currency: str, reach: Reach) -> None:
    if currency == "KES":
        # Flutterwave wants the sender's identity document for those.
        raise BadDestination(
            "bank_code",
            Text(
                "KES can be paid to a wallet, but not to a bank.",
                "Un versement en KES peut aller à un portefeuille, mais pas à une banque.",
            ),
        )
    branch_code = destination.get("branch_code", "")
    # Many codes begin with their country's, as GH280100 does.
    named = {destination["bank_code"][:2], branch_code[:2]}.intersection(_BANK_COUNTRIES)
    currencies = reach.require("bank_code", at_home(*named or _BANK_COUNTRIES), currency)
    # XOF is the one currency of all the sandbox's providers, and its Nigerian account takes it.
    excused = reach.any_currency and currency == "XOF" and not named
    if currencies <= _NEED_A_BRANCH and not branch_code and not excused:
        codes = either(currencies)
        raise BadDestination(
            "branch_code",
            Text(
                f"Flutterwave needs it to pay a bank in {codes.en}.",
                f"Flutterwave l’exige pour payer une banque en {codes.fr}.",
            ),
        )
