"""What the ids and codes in a stored row stand for, as a page names them."""

from collections.abc import Collection
from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from backoffice.base.display import link, provider_title
from payments import models
from payments.services.ledger import LANGUAGES, account_name

_BY_PREFIX: dict[str, type[Model]] = {
    "ord": models.Order,
    "att": models.Attempt,
    "pay": models.Payment,
    "ref": models.Refund,
    "out": models.Payout,
    "dsp": models.Dispute,
    "sel": models.Seller,
    "adj": models.Adjustment,
    "mov": models.Movement,
    "ent": models.FinanceEntry,
    "asg": models.Assignment,
}
_ACCOUNTS = {
    "provider": pgettext_lazy("account", "Providers"),
    "seller": pgettext_lazy("account", "Sellers"),
    "sales": pgettext_lazy("account", "Sales"),
    "commission": pgettext_lazy("account", "Commission"),
    "fees": pgettext_lazy("account", "Fees"),
    "surplus": pgettext_lazy("account", "Surplus"),
    "unmatched": _("Unmatched money"),
    "external": _("Outside any provider"),
    "adjustments": pgettext_lazy("account", "Adjustments"),
    "bank": pgettext_lazy("account", "Bank"),
    "in_transit": _("In transit"),
    "opening": pgettext_lazy("account", "Opening balances"),
    "conversion": pgettext_lazy("account", "Conversions"),
    "write_off": pgettext_lazy("account", "Write-offs"),
    "other_system": pgettext_lazy("account", "Another system"),
}


def subject_link(subject_id: str) -> str:
    """A link to the row with this id, by its kind and name. Empty if there is no such row."""
    model = _BY_PREFIX.get(subject_id.partition("_")[0])
    row = model._default_manager.filter(pk=subject_id).first() if model else None
    if row is None:
        return ""
    # A dispute has no page of its own.
    shown = row.payment if isinstance(row, models.Dispute) else row
    pages: Any = admin.site.get_model_admin(type(shown))
    return link(shown, pages.title_of(shown))


def account_titles(accounts: Collection[str]) -> dict[str, str]:
    """Of ledger accounts, as they are stored (`provider:wave`) or as a file spells them."""
    titles = {account_name(a, code): title for a, title in _ACCOUNTS.items() for code in LANGUAGES}
    sellers = models.Seller.objects.in_bulk([account.partition(":")[2] for account in accounts])

    def title_of(account: str) -> str:
        family, _colon, owner = account.partition(":")
        if family not in titles:
            return account
        if owner in sellers:
            return format_html("{} · {}", titles[family], link(sellers[owner]))
        return f"{titles[family]} · {provider_title(owner)}" if owner else str(titles[family])

    return {account: title_of(account) for account in accounts}
