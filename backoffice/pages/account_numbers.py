"""The account mapping, which finance edits."""

from typing import Any

from django import forms
from django.urls import path, reverse
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.subjects import account_titles
from backoffice.pages.books import acting
from payments.services import ledger

_MEANINGS = {
    "provider": _("Money at any provider that has no number of its own"),
    "seller": _("What you owe all sellers"),
    "sales": _("The merchants’ own sales"),
    "commission": _("Commission on sellers’ shares"),
    "fees": _("Providers’ fees"),
    "surplus": _("Second payments, until they are returned"),
    "unmatched": _("Money that belongs to no order or seller"),
    "external": _("Cash, and other money outside the providers"),
    "adjustments": _("Adjustments to sellers’ balances"),
    "bank": _("Your bank"),
    "in_transit": _("Settlements on their way to your bank"),
    "opening": _("What providers held before PayOnce"),
    "conversion": _("Conversions between currencies"),
    "write_off": _("Differences that were written off"),
    "other_system": _("Another system’s money on a shared account"),
}


class NumberAndTitle(forms.MultiWidget):
    def __init__(self) -> None:
        names = (gettext("Account number"), gettext("Account title"))
        super().__init__([forms.TextInput({"placeholder": n, "aria-label": n}) for n in names])

    def decompress(self, value: Any) -> list[str]:
        return ["", ""]


class NumberField(forms.MultiValueField):
    def __init__(self, **options: Any) -> None:
        parts = [forms.CharField(), forms.CharField()]
        super().__init__(parts, widget=NumberAndTitle(), required=False, **options)

    def compress(self, data_list: list[str]) -> ledger.Number:
        return ledger.Number(*data_list or ("", ""))


class EditNumbers(Action[None]):
    name = "account_numbers"
    title = _("Save the account numbers")
    right = Right.MOVE_MONEY
    needs_reason = False
    noted_as = ledger.CHART_AUDIT_LINE

    @property
    def subject_id(self) -> str:
        return ledger.CHART_SUBJECT_ID

    @property
    def way_back(self) -> str:
        return reverse("months")

    def state(self) -> object:
        return ledger.present_chart(), ledger.accounts_to_number()

    def shown(self) -> ledger.Chart:
        return ledger.present_chart()

    def consequences(self) -> list[str]:
        effect = gettext(
            "The journal and the trial balance of open months use these numbers. A closed month "
            "keeps those that it was closed with. An account with no number keeps its name."
        )
        return [effect, self.about_the_example()]

    def about_the_example(self) -> str:
        words = gettext("Fill in the form with a SYSCOHADA example")
        return format_html('<a href="{}">{}</a>', reverse("syscohada_example"), words)

    def fields(self) -> dict[str, forms.Field]:
        shown, titles = self.shown(), account_titles(ledger.accounts_to_number())
        return {
            account: NumberField(
                label=title,
                help_text=_MEANINGS.get(account, ""),
                initial=shown.get(account),
            )
            for account, title in titles.items()
        }

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        if ledger.set_chart(values, by=self.by, reason=reason):
            return gettext("The account numbers are saved.")
        return gettext("The account numbers were already so.")


class StartFromSyscohada(EditNumbers):
    def shown(self) -> ledger.Chart:
        return ledger.syscohada_example()

    def about_the_example(self) -> str:
        return gettext(
            "This is a SYSCOHADA example, and is not saved yet. Have your accountant confirm each "
            "number before you close a month with it."
        )


urlpatterns = [
    path("admin/account-numbers/", acting(EditNumbers), name="account_numbers"),
    path("admin/account-numbers/syscohada/", acting(StartFromSyscohada), name="syscohada_example"),
]
