"""A seller's destination: the fields that an adapter declares, and the checks that all share."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from babel.numbers import get_territory_currencies

from payments.phones import BadPhone, clean_phone, without_separators


@dataclass(frozen=True)
class Text:
    """Words for staff. An adapter in another package has no place in our catalogues."""

    en: str
    fr: str

    def in_language(self, language: str) -> str:
        return self.fr if language.startswith("fr") else self.en


@dataclass(frozen=True)
class Field:
    name: str
    label: Text
    hint: Text
    required: bool = True  # if not, the hint says which destinations need it
    choices: tuple[str, ...] = ()


class BadDestination(ValueError):
    """A cause that is a plain string reads the same in every language."""

    def __init__(self, field: str, cause: Text | str) -> None:
        self.field = field
        self.text = cause if isinstance(cause, Text) else Text(cause, cause)
        super().__init__(f"{field}: {self.text.en}")


@dataclass(frozen=True)
class Reach:
    """Where one account can pay."""

    countries: frozenset[str] | None  # None for wherever its provider can
    # A test key that is given no country stands for an account in any, whatever the currency.
    any_currency: bool

    def require(
        self, field: str, places: Mapping[str, Collection[str]], currency: str = ""
    ) -> set[str]:
        """The currencies that it is to be paid in. `places` has those of each country it may be in.

        `field` is the one that tells where the destination is.
        """
        ours = [place for place in places if self.countries is None or place in self.countries]
        if not ours:
            raise BadDestination(field, self._out_of_reach(places))
        payable = {code for place in ours for code in places[place]}
        if currency and currency not in payable and not self.any_currency:
            codes = either(payable)
            cause = Text(
                f"It can be paid in {codes.en}, not in {currency}.",
                f"Cette destination peut être payée en {codes.fr}, mais pas en {currency}.",
            )
            raise BadDestination(field, cause)
        return {currency} if currency else payable

    def _out_of_reach(self, places: Collection[str]) -> Text:
        where, pays = Text("elsewhere", "ailleurs"), Text("in no country", "dans aucun pays")
        if len(places) <= 2:
            where = Text(f"in {either(places).en}", f"en {either(places).fr}")
        if self.countries:
            ours = either(self.countries)
            pays = Text(f"only in {ours.en}", f"qu’en {ours.fr}")
        return Text(
            f"It is {where.en}, and this account pays {pays.en}.",
            f"Cette destination est {where.fr}, et ce compte ne paie {pays.fr}.",
        )


def at_home(*countries: str) -> dict[str, list[str]]:
    """The places of a destination that takes only its own country's currency."""
    return {country: get_territory_currencies(country) for country in countries}


def require_fields(destination: Mapping[str, str], fields: Sequence[Field]) -> None:
    names = [field.name for field in fields]
    for name, value in destination.items():
        if name not in names:
            raise BadDestination(
                name,
                Text(
                    f"Unknown field. This provider's are {', '.join(names)}.",
                    f"Champ inconnu. Ceux de ce prestataire sont {', '.join(names)}.",
                ),
            )
        if not isinstance(value, str):
            raise BadDestination(
                name,
                Text(
                    "Send it as a string, because a number loses leading zeros.",
                    "Envoyez une chaîne, car un nombre perd ses zéros initiaux.",
                ),
            )
    for field in fields:
        value = destination.get(field.name, "").strip()
        if field.required and not value:
            raise BadDestination(
                field.name,
                Text(
                    f"This field is required. {field.hint.en}",
                    f"Ce champ est obligatoire. {field.hint.fr}",
                ),
            )
        if value and field.choices and value.lower() not in map(str.lower, field.choices):
            raise BadDestination(
                field.name,
                Text(
                    f"Choose one of {', '.join(field.choices)}.",
                    f"Choisissez parmi {', '.join(field.choices)}.",
                ),
            )


def clean_code(destination: Mapping[str, str], name: str) -> str:
    """An account number or a bank's code, without the spaces that people group it by."""
    code = without_separators(destination[name])
    if not re.fullmatch("[A-Za-z0-9_]{1,34}", code):
        raise BadDestination(
            name,
            Text("Use 1 to 34 letters and digits.", "Saisissez de 1 à 34 lettres et chiffres."),
        )
    return code.upper()


def is_bank_code(code: str) -> bool:
    """Such as 058, 035A, CI008 or MFB50094. Only the provider knows which of them exist."""
    return bool(re.fullmatch("[A-Z]{0,4}[0-9]{2,12}[A-Z]?", code))


def clean_account_number(destination: Mapping[str, str], name: str) -> str:
    number = clean_code(destination, name)
    if sum(map(str.isdigit, number)) < 6:
        raise BadDestination(
            name,
            Text(
                "A bank account's number has at least 6 digits.",
                "Un numéro de compte bancaire a au moins 6 chiffres.",
            ),
        )
    return number


def require_nigerian_lengths(bank_code: str, account_number: str) -> None:
    """Both often begin with a zero, which is lost wherever they are kept as numbers."""
    if len(bank_code) < 3:
        raise BadDestination(
            "bank_code",
            Text(
                "A Nigerian bank's code has at least 3 digits, as in 058.",
                "Le code d’une banque nigériane a au moins 3 chiffres, par exemple 058.",
            ),
        )
    if not re.fullmatch("[0-9]{10}", account_number):
        raise BadDestination(
            "account_number",
            Text(
                "A Nigerian account's number has 10 digits.",
                "Un numéro de compte nigérian a 10 chiffres.",
            ),
        )


def clean_mobile(name: str, text: str) -> str:
    try:
        return clean_phone(text)
    except BadPhone as error:
        raise BadDestination(name, Text(error.en, error.fr)) from None


def is_international(text: str) -> bool:
    return without_separators(text).startswith(("+", "00"))


def either(codes: Collection[str]) -> Text:
    return Text(" or ".join(sorted(codes)), " ou ".join(sorted(codes)))
