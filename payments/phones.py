"""Phone numbers, from how people type or paste them to E.164."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

import phonenumbers
from phonenumbers import ValidationResult

from payments.countries import countries_using

_EXAMPLE = "+221 77 000 00 00"
_SEPARATORS = "./()"
_TOO_LONG, _TOO_SHORT = ("is too long", "est trop long"), ("is too short", "est trop court")
_WRONG_LENGTH = ("has the wrong number of digits", "n’a pas le bon nombre de chiffres")


class BadPhone(ValueError):
    def __init__(self, en: str, fr: str) -> None:
        super().__init__(en)
        self.en, self.fr = en, fr


def without_separators(text: str) -> str:
    """Drop spaces, dots, dashes, parentheses and the invisible marks that pasting brings."""
    return "".join(
        str(unicodedata.decimal(character, character))
        for character in unicodedata.normalize("NFKC", text)
        if not character.isspace()
        and character not in _SEPARATORS
        and unicodedata.category(character) not in ("Pd", "Cf")
    )


def clean_phone(text: str) -> str:
    """The number in E.164, or `BadPhone` with the cause."""
    typed = re.sub(r"^00", "+", without_separators(text))
    if not typed:
        raise BadPhone("The phone number is empty.", "Le numéro est vide.")
    # The library would read letters as keypad digits, and so pay somebody else.
    if not re.fullmatch(r"\+?[0-9]+", typed):
        raise BadPhone(
            f"A phone number has only digits after its +, as in {_EXAMPLE}.",
            f"Un numéro n’a que des chiffres après son +, par exemple {_EXAMPLE}.",
        )
    if not typed.startswith("+"):
        raise BadPhone(
            "The phone number is ambiguous without a country code. "
            f"Start it with +, as in {_EXAMPLE}.",
            "Le numéro est ambigu sans l’indicatif du pays. "
            f"Commencez-le par +, par exemple {_EXAMPLE}.",
        )
    try:
        number = phonenumbers.parse(typed)
    except phonenumbers.NumberParseException as error:
        if error.error_type == error.INVALID_COUNTRY_CODE:
            raise BadPhone(
                "The phone number starts with an unknown country code.",
                "Le numéro commence par un indicatif inconnu.",
            ) from None
        en, fr = _TOO_LONG if error.error_type == error.TOO_LONG else _TOO_SHORT
        raise BadPhone(f"The phone number {en}.", f"Le numéro {fr}.") from None
    # Length alone: operators open new ranges sooner than the library learns of them.
    verdict = phonenumbers.is_possible_number_with_reason(number)
    if verdict != ValidationResult.IS_POSSIBLE:
        en, fr = {
            ValidationResult.TOO_LONG: _TOO_LONG,
            ValidationResult.INVALID_LENGTH: _WRONG_LENGTH,
        }.get(verdict, _TOO_SHORT)
        raise BadPhone(
            f"The phone number {en} for country code +{number.country_code}.",
            f"Le numéro {fr} pour l’indicatif +{number.country_code}.",
        )
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


def dialable(text: str) -> str:
    """The number in E.164, or "" if it does not say which country it is in, or is no number."""
    try:
        return clean_phone(text)
    except ValueError:
        return ""


def calling_code(country: str) -> str:
    return str(phonenumbers.country_code_for_region(country))


def country_of(number: str) -> str:
    """The country of an E.164 number. Where several share its code, the largest of them."""
    return phonenumbers.region_code_for_country_code(phonenumbers.parse(number).country_code or 0)


def contact_phone(text: str, country: str, currency: str) -> str:
    """A customer's number in E.164 if it has just one reading, and otherwise as it was typed.

    No money is ever sent to it, so it may be read with the help of the order's country or currency.
    """
    if clean := dialable(text):
        return clean
    typed = without_separators(text)
    if not re.fullmatch(r"\+?[0-9]+", typed):
        return text
    countries = [country] if country else countries_using(currency)
    readings = {number for each in countries for number in _readings(typed, each)}
    readings = readings or set(_readings("+" + typed.lstrip("+").removeprefix("00"), None))
    return readings.pop() if len(readings) == 1 else text


def _readings(typed: str, country: str | None) -> Iterator[str]:
    with suppress(phonenumbers.NumberParseException):
        number = phonenumbers.parse(typed, country)
        digits = phonenumbers.national_significant_number(number)
        # Benin put 01 before all its numbers in 2024, and people still give the eight digits.
        if number.country_code == 229 and len(digits) == 8:
            number = phonenumbers.parse(f"+22901{digits}")
        if phonenumbers.is_valid_number(number):
            yield phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
