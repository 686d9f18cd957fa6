"""The columns of a file of sellers: our own, then those that the adapters declare."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from django.conf import settings
from django.utils import translation
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from payments.models import Seller
from payments.providers.registry import account_names, enabled_providers, rules_of, title_of

# A provider's field may have the name of a column of ours.
DESTINATION = "destination."
_OTHER_HEADINGS = {
    "reference": ("ref", "seller", "vendeur", "seller reference", "référence vendeur"),
    "name": ("seller name", "nom du vendeur"),
    "provider": ("fournisseur",),
    "payouts": ("payout", "versement"),
    "currency": ("monnaie",),
    "opening_balance": ("balance", "solde", "solde initial", "solde d'ouverture"),
}


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    hint: str


def folded(text: str) -> str:
    """Without case, accents, spaces or punctuation, so that a word is known however it is typed."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def columns(accounts: Iterable[str]) -> list[Column]:
    """In the active language."""
    modes = ", ".join(str(label) for label in Seller.Payouts.labels)
    ours = [
        Column("reference", capfirst(_("reference")), _("Your own name for the seller.")),
        Column("name", capfirst(_("name")), _("The name that its payouts carry.")),
        Column("provider", _("Provider"), ", ".join(map(title_of, enabled_providers()))),
        Column("payouts", _("Payouts"), _("%(modes)s. By default, on request.") % {"modes": modes}),
        Column("currency", _("Currency"), _("That of the opening balance, such as XOF.")),
        Column(
            "opening_balance",
            _("Opening balance"),
            _("What you owe the seller, like 25 000 or 19.99. A debt to you starts with a minus."),
        ),
    ]
    language = translation.get_language() or "en"
    headings: dict[str, str] = {}
    hints: dict[str, dict[str, None]] = {}
    for rules in map(rules_of, accounts):
        for field in rules.destination:
            hint = {"label": rules.title, "value": field.hint.in_language(language)}
            headings.setdefault(field.name, field.label.in_language(language))
            hints.setdefault(field.name, {})[_("%(label)s: %(value)s") % hint] = None
    return ours + [Column(DESTINATION + n, headings[n], " ".join(hints[n])) for n in headings]


def names_by_heading() -> dict[str, str]:
    """Each column goes by its name in the API, and by its heading in any of our languages."""
    names = {folded(each): name for name, others in _OTHER_HEADINGS.items() for each in others}
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            for column in columns(account_names()):
                for each in (column.name, column.name.removeprefix(DESTINATION), column.heading):
                    names.setdefault(folded(each), column.name)
    return names


def modes_by_word() -> dict[str, str]:
    modes = {"manuel": "manual", "suspendu": "paused", "auto": "automatic"}
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            for mode, label in Seller.Payouts.choices:
                modes |= {folded(mode): mode, folded(str(label)): mode}
    return modes


def accounts_by_word() -> dict[str, str]:
    return {folded(word): name for name in enabled_providers() for word in (title_of(name), name)}
