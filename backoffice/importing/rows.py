"""What a row says. It undoes what a spreadsheet did to a value, or says that it cannot."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal

from django.core.exceptions import ValidationError
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from backoffice.base.amounts import parse_amount
from backoffice.importing.columns import DESTINATION, folded
from backoffice.importing.faults import Fault
from payments.money import DIGITS
from payments.phones import dialable
from payments.providers.destinations import BadDestination
from payments.providers.interface import Provider
from payments.services.base.references import RESERVED_PREFIX

# As in the API.
_LONGEST = {"reference": 255, "name": 200}
_SCIENTIFIC = re.compile(
    r"[-+]?([0-9]+([.,][0-9]+)?E[-+]|[0-9][.,][0-9]+E)[0-9]{1,3}", re.IGNORECASE
)
_FAILED_FORMULA = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)|Err ?:[0-9]{3}")
_NEGATIVE = re.compile(r"[-−–](.+)|(.+)[-−–]|\((.+)\)")


class Row:
    def __init__(self, number: int, cells: Mapping[str, str], headings: Mapping[str, str]) -> None:
        self.number, self.cells, self.headings = number, cells, headings

    def fault(self, column: str, cause: str) -> Fault:
        heading = self.headings.get(column) or column.removeprefix(DESTINATION)
        return Fault(cause, self.number, heading)

    def missing(self, column: str) -> Fault:
        if column in self.headings:
            return self.fault(column, _("It is empty, and this row needs it."))
        return self.fault(column, _("The file has no such column, and this row needs it."))

    def text(self, column: str) -> str:
        text = unicodedata.normalize("NFC", self.cells.get(column, ""))
        if column != "name":
            text = "".join(c for c in text if unicodedata.category(c) != "Cf")
        # The two ways to make a spreadsheet keep a value as text.
        text = re.sub(r"""\A="(.*)"\Z|\A'(.*)""", r"\1\2", re.sub(r"\s", " ", text).strip()).strip()
        if odd := [c for c in text if unicodedata.category(c) == "Cc" or c == "\ufffd"]:
            cause = _("It holds an unreadable character (U+%(code)s). Type it again.")
            raise self.fault(column, cause % {"code": f"{ord(odd[0]):04X}"})
        if len(text) > (limit := _LONGEST.get(column, 100)):
            cause = _("It is longer than %(limit)s characters.")
            raise self.fault(column, cause % {"limit": limit})
        if _FAILED_FORMULA.fullmatch(text):
            raise self.fault(column, _("“%(text)s” is a spreadsheet's error.") % {"text": text})
        if _SCIENTIFIC.fullmatch(text) and column != "opening_balance":
            raise self._made_a_number(column, text)
        return text

    def reference(self) -> str:
        if not (reference := self.text("reference")):
            raise self.missing("reference")
        if reference.lower().startswith(RESERVED_PREFIX):
            cause = _("References that start with “%(prefix)s” are PayOnce's own.")
            raise self.fault("reference", cause % {"prefix": RESERVED_PREFIX})
        return reference

    def choice(self, column: str, by_word: Mapping[str, str]) -> str:
        text = self.text(column)
        if text and folded(text) not in by_word:
            choices = ", ".join(sorted(set(by_word.values())))
            cause = _("“%(text)s” is not one of %(choices)s.")
            raise self.fault(column, cause % {"text": text, "choices": choices})
        return by_word.get(folded(text), "")

    def opening_balance(self) -> tuple[int, str] | None:
        """In minor units, with its currency."""
        currency = self.choice("currency", {code.lower(): code for code in DIGITS})
        if not (text := self.text("opening_balance")):
            return None
        # An accountant's format writes zero as a dash.
        if re.fullmatch(r"0+([.,]0+)?|[-–]", text):
            return (0, currency) if currency else None
        if not currency:
            raise self.missing("currency")
        if _SCIENTIFIC.fullmatch(text):
            # 1.25E+05 may be 125 432, rounded for display. 1.25000E+05 has all its digits.
            number = Decimal(text.replace(",", "."))
            if not -10 < int(number.as_tuple().exponent) <= -DIGITS[currency]:
                raise self._made_a_number("opening_balance", text)
            text = format(number.normalize(), "f")
        negative = _NEGATIVE.fullmatch(text)
        try:
            size = parse_amount(
                "".join(negative.groups("")) if negative else text.lstrip("+"), currency
            )
        except ValidationError as error:
            cause = error.messages[0]
            if error.code == "unreadable":
                cause = _("“%(text)s” is not an amount of %(currency)s in figures.")
                cause %= {"text": text, "currency": currency}
            raise self.fault("opening_balance", cause) from None
        return -size if negative else size, currency

    def typed_destination(self) -> dict[str, str]:
        typed = {name: self.text(name) for name in self.cells if name.startswith(DESTINATION)}
        for column, text in typed.items():
            # Dots may group an account's digits, so this would be read with a zero too many.
            if re.fullmatch(r"[0-9]+[.,]00?", text):
                raise self._made_a_number(column, text)
        return {name.removeprefix(DESTINATION): text for name, text in typed.items() if text}

    def destination(self, provider: Provider) -> dict[str, str]:
        """As the provider's adapter accepts it, though not yet in its one spelling."""
        typed = self.typed_destination()
        while True:
            try:
                provider.check_payable(provider.clean_destination(typed))
            except BadDestination as error:
                # A spreadsheet drops the + of a phone number. No national number is this long.
                digits = typed.get(error.field, "")
                if not (re.fullmatch("[0-9]{11,}", digits) and dialable(f"+{digits}")):
                    raise self.bad_destination(provider, error) from None
                typed[error.field] = f"+{digits}"
            else:
                return typed

    def bad_destination(self, provider: Provider, error: BadDestination) -> Fault:
        column = DESTINATION + error.field
        field = next((f for f in provider.rules.destination if f.name == error.field), None)
        cause = error.text.in_language(get_language() or "en")
        names = {"provider": provider.rules.title, "text": self.text(column), "cause": cause}
        if field is None and names["text"]:
            return self.fault(column, _("%(provider)s has no use for it. Leave it empty.") % names)
        if field and not names["text"]:
            return self.missing(column)
        causes = [_("%(provider)s cannot pay “%(text)s”: %(cause)s") % names]
        if names["text"].isdigit():
            causes.append(
                _("A spreadsheet drops a leading + or zero, unless the column's format is Text.")
            )
        return self.fault(column if field else "provider", " ".join(causes))

    def _made_a_number(self, column: str, text: str) -> Fault:
        cause = _(
            "The spreadsheet rewrote it as “%(text)s”, and may have lost digits. "
            "Set the column's format to Text, and type it again."
        )
        return self.fault(column, cause % {"text": text})
