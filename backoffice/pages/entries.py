"""Entries by finance: a top-up, a withdrawal, a conversion, a write-off, and their reversal."""

from typing import Any, ClassVar

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.amounts import AmountField
from backoffice.base.display import badge, link, money, provider_title
from backoffice.base.fields import DayField
from backoffice.base.filtering import Statuses, statuses_of
from backoffice.base.paging import Rows
from backoffice.base.records import RecordAdmin
from backoffice.base.spreadsheet import Code, Columns
from backoffice.base.terms import Terms
from backoffice.base.totals import Totals
from backoffice.pages.opening import GiveOpeningBalances, ReadBalances
from payments.days import day_of
from payments.models import BalanceReading, FinanceEntry
from payments.money import DIGITS
from payments.providers.registry import enabled_providers
from payments.sentences import day_in_words
from payments.services.actions.entries import make_entry, reverse_entry
from payments.services.base import clock

Kind = FinanceEntry.Kind


def _day_field(label: Any) -> DayField:
    return DayField(label=label, initial=day_of(clock.now()))


class MakeEntry(Action[None]):
    right = Right.MOVE_MONEY
    is_grave = True
    # What the amount does to the provider's balance.
    sign: ClassVar[int] = -1

    @property
    def way_back(self) -> str:
        return reverse("balances")

    def state(self) -> object:
        return FinanceEntry.objects.count()

    def consequences(self) -> list[str]:
        return [
            gettext("It is only booked: no money is sent. Only a reversal can correct it."),
            gettext(
                "Do not enter what is already among the settlements or the unmatched money, "
                "or it would count twice."
            ),
        ]

    def fields(self) -> dict[str, forms.Field]:
        known = BalanceReading.objects.values_list("provider", flat=True)
        accounts = {name: provider_title(name) for name in [*enabled_providers(), *sorted(known)]}
        return {
            "provider": forms.ChoiceField(label=_("Provider"), choices={"": "–", **accounts}),
            **self.money_fields("amount", "currency", capfirst(_("amount"))),
            "day": _day_field(_("The day on which the money moved")),
        }

    def money_fields(self, amount: str, currency: str, label: Any) -> dict[str, forms.Field]:
        # The amount is read in the currency that comes with it. A wrong one fails its own field.
        chosen = self.request.POST.get(currency, "")
        codes = {code: code for code in sorted(DIGITS)}
        return {
            amount: AmountField(chosen if chosen in DIGITS else "EUR", label=label),
            currency: forms.ChoiceField(label=capfirst(_("currency")), choices={"": "–", **codes}),
        }

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        sign = values.pop("direction", self.sign)
        # Named after the one before, so that making it again after a restore gives the same id.
        earlier = FinanceEntry.objects.filter(provider=values["provider"])
        last = earlier.order_by("created_at", "id").values_list("id", flat=True).last()
        values["amount"] *= sign
        entry = make_entry(self.name, reason=reason, by=self.by, reference=last or "", **values)
        return gettext("The entry is booked: %(amounts)s.") % {"amounts": amounts_of(entry)}


class TopUp(MakeEntry):
    name = Kind.TOP_UP.value
    noted_as = f"staff.{name}"
    title = _("Enter a top-up")
    sign = 1

    def consequences(self) -> list[str]:
        first = gettext("Use this for money that went from your bank to a provider's balance.")
        return [first, *super().consequences()]


class Withdraw(MakeEntry):
    name = Kind.WITHDRAWAL.value
    noted_as = f"staff.{name}"
    title = _("Enter a withdrawal")

    def consequences(self) -> list[str]:
        first = gettext("Use this for money that you took from a provider's balance to your bank.")
        return [first, *super().consequences()]


class Convert(MakeEntry):
    name = Kind.CONVERSION.value
    noted_as = f"staff.{name}"
    title = _("Enter a conversion")

    def consequences(self) -> list[str]:
        first = gettext("Use this for money that a provider changed into another currency.")
        return [first, *super().consequences()]

    def fields(self) -> dict[str, forms.Field]:
        usual = super().fields()
        usual["amount"].label = _("Amount sold")
        when = {"day": usual.pop("day")}
        return usual | self.money_fields("bought", "bought_currency", _("Amount bought")) | when


class WriteOff(MakeEntry):
    name = Kind.WRITE_OFF.value
    noted_as = f"staff.{name}"
    title = _("Enter a write-off")

    def consequences(self) -> list[str]:
        first = gettext("Use this to accept a difference in a balance as a loss, or as a gain.")
        return [first, *super().consequences()]

    def fields(self) -> dict[str, forms.Field]:
        direction = forms.TypedChoiceField(
            label=_("The provider holds"),
            choices={-1: _("Less than the ledger: a loss"), 1: _("More than the ledger: a gain")},
            coerce=int,
            widget=forms.RadioSelect,
        )
        return {"direction": direction, **super().fields()}


class ReverseEntry(Action[FinanceEntry]):
    name = "reverse_entry"
    noted_as = "staff.reverse_entry"
    title = _("Reverse the entry")
    right = Right.MOVE_MONEY
    is_grave = True
    own_page_only = True

    def is_offered(self) -> bool:
        return self.row.reverses_id is None and not hasattr(self.row, "reversal")

    def state(self) -> object:
        return FinanceEntry.objects.filter(reverses=self.row).exists()

    def consequences(self) -> list[str]:
        return [gettext("The entry stays in the ledger, and its opposite is booked.")]

    def fields(self) -> dict[str, forms.Field]:
        when = _day_field(_("The reversal's date"))
        when.initial = self.row.day
        when.help_text = _("If the entry's month is closed, give a day in an open one.")
        return {"day": when}

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        reverse_entry(self.row, day=values["day"], reason=reason, by=self.by)
        return gettext("The entry is reversed.")


def amounts_of(entry: FinanceEntry) -> str:
    return " · ".join(money(amount, currency) for currency, amount in entry.changes.items())


class EntryAdmin(RecordAdmin):
    plural = _("entries by finance")
    list_display = ("what", "provider", "amount", "bought_amount", "date", "reason", "standing")
    list_select_related = ("reversal", "reverses")
    details = ("other_entry", "entered_by", "created_at", "id")
    offers = (ReverseEntry,)
    list_offers = (ReadBalances, GiveOpeningBalances, TopUp, Withdraw, Convert, WriteOff)

    @admin.display(description=_("kind"))
    def what(self, entry: FinanceEntry) -> str:
        kind = entry.get_kind_display()
        return gettext("%(kind)s, reversed") % {"kind": kind} if entry.reverses_id else kind

    @admin.display(description=_("Amount bought"))
    def bought_amount(self, entry: FinanceEntry) -> str:
        return money(entry.bought, entry.bought_currency) if entry.bought else ""

    @admin.display(description=_("date"))
    def date(self, entry: FinanceEntry) -> str:
        return day_in_words(entry.day)

    @admin.display(description=_("status"))
    def standing(self, entry: FinanceEntry) -> str:
        return badge("failed", _("Has a reversal")) if hasattr(entry, "reversal") else ""

    @admin.display(description=_("see also"))
    def other_entry(self, entry: FinanceEntry) -> str:
        other = entry.reverses or getattr(entry, "reversal", None)
        return link(other, self.what(other)) if other else ""

    def in_sheet(self, name: str) -> Columns:
        if name == "date":
            return {self.header(name): lambda entry: entry.day}
        if name == "bought_amount":
            # Without its own currency, it would be read in that of the amount sold.
            return {
                self.header(name): self.bought_amount,
                gettext("Currency bought"): lambda entry: Code(entry.bought_currency),
            }
        return {}

    def name_of(self, row: FinanceEntry) -> str:
        return f"{self.what(row)} {amounts_of(row)}"

    def subject_id(self, row: FinanceEntry | None) -> str:
        return row.id if row else "entries"

    def statuses(self) -> Statuses:
        return statuses_of(FinanceEntry, "kind")

    def matches(self, terms: Terms) -> Q:
        return Q(id__in=terms.ids)

    def add_up(self, rows: Rows) -> Totals:
        """A conversion is in two currencies, so a sum by currency would be false."""
        return Totals(rows.count())
