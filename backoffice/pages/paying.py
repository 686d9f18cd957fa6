"""The button that pays a seller's balance, or a part."""

from functools import cached_property
from typing import Any

from django import forms
from django.db.models import F
from django.http import HttpResponse
from django.utils.formats import number_format
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action, stale
from backoffice.base.amounts import AmountField
from backoffice.base.display import money
from backoffice.pages.holds import accepted, holds
from backoffice.pages.transfers import destination_text
from payments.models import Payout, Seller
from payments.money import major_units
from payments.services.actions.payouts import pay_seller, staff_reference
from payments.services.base.locks import lock_seller
from payments.states import TransferStatus


def as_typed(amount: int, currency: str) -> str:
    """An amount for a field that is filled in beforehand."""
    return number_format(major_units(amount, currency))


def description_field(initial: str = "") -> forms.Field:
    return forms.CharField(
        label=_("Description (optional)"),
        help_text=_("The seller sees it, where the provider has a field for it."),
        max_length=Payout.LONGEST_DESCRIPTION,
        required=False,
        initial=initial,
    )


class PaySeller(Action[Seller]):
    name = "pay_seller"
    title = _("Pay the seller")
    right = Right.MOVE_MONEY
    is_grave = True

    @cached_property
    def available(self) -> dict[str, int]:
        balances = sorted(self.row.balances.all(), key=lambda balance: balance.currency)
        return {each.currency: each.available for each in balances if each.available > 0}

    def is_offered(self) -> bool:
        return bool(self.available)

    @cached_property
    def shown(self) -> list[object]:
        """Read once: what matched the page is what is checked again under the seller's lock."""
        return _terms(self.row)

    def state(self) -> object:
        return self.shown

    def consequences(self) -> list[str]:
        names = {
            "seller": self.row.name,
            "available": " · ".join(money(n, currency) for currency, n in self.available.items()),
            "destination": destination_text(self.row),
        }
        lines = [
            gettext("%(seller)s has %(available)s available.") % names,
            gettext("The amount goes to %(destination)s. This cannot be undone.") % names,
        ]
        if self.row.payouts == Seller.Payouts.PAUSED:
            lines.append(gettext("This seller's payouts are paused, so this would be refused."))
        return [*lines, *holds()]

    def fields(self) -> dict[str, forms.Field]:
        currency = self.currency
        if len(self.available) == 1:
            label = gettext("Amount (%(currency)s)") % {"currency": currency}
            whole = as_typed(self.available[currency], currency)
            amount = AmountField(currency, label=label, initial=whole)
            return {"amount": amount, "description": description_field()}
        choices = {code: money(amount, code) for code, amount in self.available.items()}
        choice = forms.ChoiceField(label=_("Balance"), choices=choices, widget=forms.RadioSelect)
        amount = AmountField(currency, label=_("Amount"))
        return {"currency": choice, "amount": amount, "description": description_field()}

    @property
    def currency(self) -> str:
        chosen = self.request.POST.get("currency", "")
        return chosen if chosen in self.available else next(iter(self.available))

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        seller = lock_seller(self.row.id)
        if _terms(seller) != self.shown:
            raise stale()
        amount, currency = values["amount"], self.currency
        payout, created = pay_seller(
            seller,
            reference=staff_reference(seller, amount, currency),
            amount=amount,
            currency=currency,
            description=values["description"],
            source=self.by,
        )
        names = {"amount": money(amount, currency), "destination": destination_text(payout)}
        if created:
            leaves = gettext("A payout of %(amount)s is under way to %(destination)s.")
            return accepted(self, payout, leaves % names)
        if payout.status == TransferStatus.FAILED:
            found = gettext(
                "This payout of %(amount)s had been made before the database was restored, and "
                "it failed. Nothing was sent now: retry it."
            )
        else:
            found = gettext(
                "This payout of %(amount)s had been sent before the database was restored, "
                "so nothing more was sent."
            )
        return self.warn(found % names)


def _terms(seller: Seller) -> list[object]:
    """More earnings leave a page good. Another payout, destination or currency does not."""
    payable = seller.balances.filter(earned__gt=F("paid_out")).order_by("currency")
    currencies = list(payable.values_list("currency", flat=True))
    return [destination_text(seller), seller.payouts_made.count(), currencies]
