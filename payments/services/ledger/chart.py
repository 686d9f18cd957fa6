"""The account mapping: the number and title that the accountant gives each of our accounts."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from django.db import transaction

from payments.models import AccountNumber
from payments.providers.registry import enabled_providers, title_of
from payments.sentences import Sentence, joined
from payments.services.base.errors import Invalid
from payments.services.base.history import note
from payments.services.ledger.export import FAMILIES, account_name
from payments.services.ledger.months import Month

CHART_SUBJECT_ID = "account-numbers"
CHART_AUDIT_LINE = "staff.account_numbers"

# It is written without an apostrophe, for accounting software, so no formula may pass for one.
_NUMBER = re.compile(r"[^\W_][\w.:-]{0,39}")
_LONGEST_TITLE = 100
_OF_EACH_ACCOUNT = ("provider", "in_transit")

_BAD_NUMBER = Sentence(
    "chart.bad_number",
    "A number starts with a digit or a letter, and has up to 40 digits, letters, dots, colons, "
    "hyphens and underscores.",
)
_NO_NUMBER = Sentence("chart.no_number", "Give a number too, or remove the title.")
_LONG_TITLE = Sentence("chart.long_title", "A title has at most %(most)s characters.")


class Number(NamedTuple):
    number: str
    title: str


Chart = Mapping[str, Number]

# Accounts of the revised SYSCOHADA chart, some with one more digit to tell ours apart.
_SYSCOHADA = {
    "provider": Number("554", "Porte-monnaie électronique"),
    "in_transit": Number("5851", "Virements de fonds en cours"),
    "conversion": Number("5852", "Virements de fonds entre devises"),
    "bank": Number("521", "Banques locales"),
    "external": Number("5711", "Caisse"),
    "seller": Number("4731", "Mandants (vendeurs)"),
    "opening": Number("47111", "Débiteurs divers (soldes d’ouverture)"),
    "surplus": Number("47121", "Créditeurs divers (trop-perçus)"),
    "unmatched": Number("47122", "Créditeurs divers (fonds non rapprochés)"),
    "other_system": Number("47123", "Créditeurs divers (autre système)"),
    "fees": Number("6317", "Frais sur instruments de monnaie électronique"),
    "adjustments": Number("65881", "Autres charges diverses (ajustements)"),
    "write_off": Number("65882", "Autres charges diverses (écarts)"),
    "sales": Number("7011", "Ventes de marchandises"),
    "commission": Number("7072", "Commissions et courtages"),
}


def present_chart() -> Chart:
    rows = AccountNumber.objects.order_by("account")
    return {row.account: Number(row.number, row.title) for row in rows}


def chart_of(month: Month) -> Chart:
    if month.closing is None:
        return present_chart()
    return {account: Number(*pair) for account, pair in month.closing.account_numbers.items()}


def number_of(account: str, chart: Chart, language: str) -> Number:
    """Its own number, or its family's. With neither it keeps its name, so no line is lost."""
    mapped = chart.get(account) or chart.get(account.partition(":")[0])
    return mapped or Number(account_name(account, language), "")


def accounts_to_number() -> list[str]:
    """Each family, then those of its accounts that may have a number of their own."""
    own = [f"{family}:{name}" for family in _OF_EACH_ACCOUNT for name in enabled_providers()]
    accounts = dict.fromkeys([*FAMILIES, *own, *present_chart()])
    return sorted(accounts, key=lambda account: FAMILIES.index(account.partition(":")[0]))


def syscohada_example() -> Chart:
    number, title = _SYSCOHADA["provider"]
    return _SYSCOHADA | {
        f"provider:{name}": Number(f"{number}{place:02}", f"{title} {title_of(name)}")
        for place, name in enumerate(enabled_providers(), 1)
    }


@transaction.atomic
def set_chart(typed: Chart, *, by: str, reason: str = "") -> bool:
    """Replace the mapping, for the months that are still open. Returns whether it changed."""
    old = present_chart()
    cleaned = {account: _cleaned(account, *pair) for account, pair in typed.items()}
    new = {account: pair for account, pair in cleaned.items() if pair.number}
    if new == old:
        return False
    AccountNumber.objects.all().delete()
    AccountNumber.objects.bulk_create(
        AccountNumber(account=name, **pair._asdict()) for name, pair in new.items()
    )
    changes = [
        f"{account}: {_shown(old.get(account))} → {_shown(new.get(account))}"
        for account in sorted({*old, *new})
        if old.get(account) != new.get(account)
    ]
    detail = joined(filter(None, [reason, *changes]), " · ")
    note(CHART_AUDIT_LINE, subject_id=CHART_SUBJECT_ID, order_id=None, source=by, detail=detail)
    return True


def _cleaned(account: str, number: str, title: str) -> Number:
    # Charts are often printed with their numbers in groups: 411 100.
    number, title = "".join(number.split()), " ".join(title.split())
    if title and not number:
        raise Invalid(account, _NO_NUMBER())
    if number and not _NUMBER.fullmatch(number):
        raise Invalid(account, _BAD_NUMBER())
    if len(title) > _LONGEST_TITLE:
        raise Invalid(account, _LONG_TITLE(most=_LONGEST_TITLE))
    return Number(number, title)


def _shown(pair: Number | None) -> str:
    return " ".join(pair).strip() if pair else "–"
