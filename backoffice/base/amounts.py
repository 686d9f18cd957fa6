"""Amounts as people type them, in major units: "25 000", "19,99", "€1,250.00"."""

import re
import unicodedata
from typing import Any

from babel.numbers import get_currency_symbol
from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from payments.money import DIGITS, MAX_AMOUNT, MAX_BALANCE, major_units

_NUMBER = re.compile(
    r"(?P<whole>[0-9]+|[1-9][0-9]{0,2}(?P<group>[ .,'’])[0-9]{3}(?:(?P=group)[0-9]{3})*)"
    r"(?:(?!(?P=group))[.,](?P<fraction>[0-9]{1,2}))?"
)


def parse_amount(text: str, currency: str, most: int = MAX_AMOUNT) -> int:
    """The amount in minor units, or a `ValidationError` with the cause."""
    digits = DIGITS.get(currency, 2)
    typed = _without_unit(_tidy(text), currency)
    if digits and re.fullmatch(r"[0-9]+[.,][0-9]{3}", typed):
        message = _(
            "“%(typed)s” is ambiguous: its last three digits could be thousands or decimals. "
            "Write it like 1250 or 1.25."
        )
        raise ValidationError(message % {"typed": typed})
    match = _NUMBER.fullmatch(typed)
    if not match:
        message = _("Write a positive amount of %(currency)s in figures, like %(example)s.")
        example = _("19.99") if digits else "25 000"
        raise ValidationError(message % {"currency": currency, "example": example}, "unreadable")
    fraction = (match["fraction"] or "").rstrip("0")
    # "25.00" is as likely to be 25.000 with a zero missed as it is to be 25 francs.
    if not digits and match["fraction"] and (fraction or len(match["whole"]) <= 3):
        raise ValidationError(_("%(currency)s has no decimals.") % {"currency": currency})
    amount = int(re.sub("[^0-9]", "", match["whole"]) + fraction.ljust(digits, "0"))
    if amount > most:
        raise ValidationError(_("This amount is too large."))
    return amount


def _tidy(text: str) -> str:
    visible = (c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    return " ".join("".join(visible).upper().split())


def _without_unit(typed: str, currency: str) -> str:
    units = {currency, *(get_currency_symbol(currency, language) for language in ("en", "fr"))}
    if currency in ("XOF", "XAF"):
        units |= {"F CFA", "FCFA", "CFA", "F"}
    for unit in sorted(map(_tidy, units), key=len, reverse=True):
        if typed.startswith(unit):
            return typed.removeprefix(unit).strip()
        if typed.endswith(unit):
            return typed.removesuffix(unit).strip()
    return typed


class AmountField(forms.CharField):
    def __init__(self, currency: str, **options: Any) -> None:
        widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})
        super().__init__(max_length=40, widget=widget, **options)
        self.currency = currency

    def clean(self, value: Any) -> int:
        text = super().clean(value)
        amount = parse_amount(text, self.currency) if text else 0
        if self.required and not amount:
            raise ValidationError(_("The amount must be above zero."))
        return amount


class SignedAmountField(forms.CharField):
    """A balance, which may be zero or below. Left empty, it gives None."""

    def __init__(self, currency: str, proposed: int, **options: Any) -> None:
        super().__init__(
            max_length=40,
            required=False,
            initial=f"{major_units(proposed, currency):f}",
            widget=forms.TextInput({"autocomplete": "off"}),
            **options,
        )
        self.currency = currency

    def clean(self, value: Any) -> int | None:
        text = _tidy(super().clean(value))
        if not text:
            return None
        amount = parse_amount(re.sub("^[-+−–]", "", text), self.currency, MAX_BALANCE)
        return -amount if text[0] in "-−–" else amount
