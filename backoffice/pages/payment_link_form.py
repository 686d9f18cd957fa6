"""An order as staff type it. The API's own input has the last word on what is accepted."""

import unicodedata
from datetime import datetime
from typing import Any

from babel import Locale
from django import forms
from django.utils import timezone
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _
from rest_framework import serializers

from backoffice.base.amounts import AmountField
from backoffice.base.display import money
from backoffice.base.refusals import explain
from payments.api.inputs import CURRENCIES, CustomerInput, OrderInput
from payments.countries import COUNTRIES
from payments.models import Merchant, Order
from payments.providers.interface import Limits
from payments.providers.registry import enabled_providers
from payments.services.base import clock
from payments.services.base.errors import Invalid
from payments.services.base.references import RESERVED_PREFIX

_CUSTOMER = ("name", "phone", "email")


def _locale() -> Locale:
    return Locale(get_language() or "en")


def _currencies() -> list[tuple[str, str]]:
    taken = {code for account in enabled_providers().values() for code in account.rules.payments}
    names = _locale().currencies
    offered = [(code, f"{code} · {names.get(code, code)}") for code in CURRENCIES if code in taken]
    return [("", "–"), *offered]


def _countries() -> list[tuple[str, str]]:
    names = _locale().territories
    named = [(code, names.get(code, code)) for code in COUNTRIES]
    # Decomposed, so that Égypte comes among the Es.
    return [("", "–"), *sorted(named, key=lambda pair: unicodedata.normalize("NFD", pair[1]))]


def _limit(shape: serializers.Serializer[Any], name: str) -> int:
    field: Any = shape.fields[name]
    return int(field.max_length)


class _PastedEmail(forms.EmailField):
    def to_python(self, value: Any) -> str | None:
        # Copying from WhatsApp brings invisible marks of direction.
        visible = "".join(c for c in value or "" if unicodedata.category(c) != "Cf")
        return super().to_python(visible)


class LinkForm(forms.Form):
    merchant = forms.ModelChoiceField(
        Merchant.objects.order_by("name"), label=_("Merchant"), empty_label="–"
    )
    amount = forms.CharField(
        label=_("Amount"), max_length=40, widget=forms.TextInput({"inputmode": "decimal"})
    )
    currency = forms.ChoiceField(label=_("Currency"), choices=_currencies)
    description = forms.CharField(
        label=_("Description"),
        help_text=_("The customer sees it on the payment page."),
        required=False,
        max_length=_limit(OrderInput(), "description"),
    )
    reference = forms.CharField(
        label=_("Reference (optional)"),
        help_text=_("Your own name for the order. If you leave it empty, PayOnce makes one."),
        required=False,
        max_length=_limit(OrderInput(), "reference"),
    )
    name = forms.CharField(
        label=_("Customer's name (optional)"),
        required=False,
        max_length=_limit(CustomerInput(), "name"),
    )
    phone = forms.CharField(
        label=_("Customer's phone (optional)"),
        required=False,
        max_length=_limit(CustomerInput(), "phone"),
        widget=forms.TextInput({"type": "tel"}),
    )
    email = _PastedEmail(
        label=_("Customer's email (optional)"),
        required=False,
        max_length=_limit(CustomerInput(), "email"),
    )
    country = forms.ChoiceField(
        label=_("Customer's country (optional)"),
        help_text=_("The payment page offers the ways to pay that work there."),
        required=False,
        choices=_countries,
    )
    expires_at = forms.DateTimeField(
        label=_("Expires (optional)"),
        required=False,
        input_formats=["%d/%m/%Y %H:%M"],
        widget=forms.DateTimeInput({"type": "datetime-local"}),
    )

    # The arguments of `create_order`, once the form is valid.
    terms: dict[str, Any]

    def __init__(self, data: Any, spare_reference: str) -> None:
        super().__init__(data, initial=_usual(), label_suffix="")
        self.spare_reference = spare_reference
        self.fields["expires_at"].help_text = gettext(
            "Time zone: %(zone)s. Without a date, the link works until it is paid or cancelled."
        ) % {"zone": timezone.get_current_timezone_name()}

    def clean_expires_at(self) -> datetime | None:
        moment: datetime | None = self.cleaned_data["expires_at"]
        if moment and moment <= clock.now():
            raise forms.ValidationError(gettext("This time has already passed."))
        return moment

    def clean(self) -> None:
        values = self.cleaned_data
        if "amount" in values and "currency" in values:
            try:
                values["amount"] = AmountField(values["currency"]).clean(values["amount"])
            except forms.ValidationError as error:
                self.add_error("amount", error)
        if self.errors:
            return
        body = {name: values[name] for name in ("amount", "currency", "description", "country")}
        body["reference"] = values["reference"] or self.spare_reference
        body["customer"] = {name: values[name] for name in _CUSTOMER}
        body["expires_at"] = values["expires_at"] and values["expires_at"].isoformat()
        try:
            self.terms = OrderInput().run_validation(body)
        except serializers.ValidationError as error:
            faults: Any = error.detail
            for name, causes in {**faults.pop("customer", {}), **faults}.items():
                self.add_error(name, _in_words(name, causes[0]))


def _usual() -> dict[str, object]:
    """The merchant if there is just one, and the currency of the latest order."""
    merchants = list(Merchant.objects.all()[:2])
    currency = Order.objects.order_by("-created_at").values_list("currency", flat=True).first()
    return {"merchant": merchants[0] if len(merchants) == 1 else None, "currency": currency}


def _in_words(field: str, cause: str) -> str:
    if field == "reference":
        words = gettext("A reference cannot hold an invisible character, or start with %(prefix)s")
        return words % {"prefix": RESERVED_PREFIX}
    return explain(Invalid(field, str(cause)))


def why_unpayable(order: Order) -> tuple[str, str]:
    """The field at fault and the cause, for an order that no account can take."""
    rules = [account.rules for account in enabled_providers().values()]
    ranges = {r.title: r.payments[order.currency] for r in rules if order.currency in r.payments}
    names = {
        "amount": money(order.amount, order.currency),
        "country": _locale().territories.get(order.country, order.country),
    }
    if not any(limits.minimum <= order.amount <= limits.maximum for limits in ranges.values()):
        each = (_broken_limit(title, limits, order) for title, limits in ranges.items())
        return "amount", " ".join([gettext("No provider can take %(amount)s.") % names, *each])
    if order.country:
        words = gettext("No provider can take %(amount)s from this country (%(country)s).")
        return "country", words % names
    return "currency", gettext("No provider can take %(amount)s.") % names


def _broken_limit(provider: str, limits: Limits, order: Order) -> str:
    if order.amount < limits.minimum:
        words, limit = gettext("%(provider)s takes no less than %(limit)s."), limits.minimum
    else:
        words, limit = gettext("%(provider)s takes no more than %(limit)s."), limits.maximum
    return words % {"provider": provider, "limit": money(limit, order.currency)}
