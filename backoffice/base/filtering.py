"""A list's filters. Each is offered where the list's model has what it needs."""

from typing import TYPE_CHECKING, Any

from django import forms
from django.db.models import Model, Q
from django.http import HttpRequest
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from backoffice.base.display import provider_title
from backoffice.base.fields import DayField, check_period
from backoffice.base.matching import ids_named
from backoffice.base.secrecy import safe_text
from backoffice.base.terms import Terms
from payments import filters
from payments.filters import has_field, path_to
from payments.models import EXTERNAL, Merchant, Order, Seller
from payments.providers.registry import account_names

if TYPE_CHECKING:
    from backoffice.base.records import RecordAdmin

# Each value of the status filter, with its label and its rows.
Statuses = dict[str, tuple[object, Q]]


def statuses_of(model: type[Model], name: str = "status") -> Statuses:
    choices = next((field.choices for field in model._meta.fields if field.name == name), None)
    if not choices and has_field(model, "closed_at"):
        is_open = Q(closed_at=None)
        return {"open": (_("Open"), is_open), "closed": (_("Closed"), ~is_open)}
    return {value: (label, Q(**{name: value})) for value, label in choices or ()}


class FilterForm(forms.Form):
    def __init__(self, pages: "RecordAdmin", request: HttpRequest) -> None:
        # The page repeats what was typed, and a secret may have been pasted by mistake.
        typed = {name: safe_text(request.GET.get(name, "").strip()) for name in request.GET}
        super().__init__(typed, label_suffix="")
        self.model, self.date_column = pages.model, pages.date_column
        self.statuses = pages.statuses()

        def may_view(model: type[Model]) -> bool:
            return bool(pages.admin_of(model).has_view_permission(request))

        if has_field(self.model, self.date_column):
            self.fields["created_from"] = DayField(label=_("First day"), required=False)
            self.fields["created_to"] = DayField(label=_("Last day, included"), required=False)
        self._offer("status", _("Status"), {v: label for v, (label, _q) in self.statuses.items()})
        if self.model is Order or has_field(self.model, "provider"):
            names = [*account_names(), EXTERNAL]
            self._offer("provider", _("Provider"), {n: provider_title(n) for n in names})
        if path_to(self.model, "merchant") and may_view(Merchant):
            merchants = Merchant.objects.order_by("name").values_list("pk", "name")
            self._offer("merchant", capfirst(_("merchant")), dict(merchants))
        is_of_orders = self.model is Order or path_to(self.model, "order")
        is_shared = is_of_orders and has_field(self.model, "currency")
        if (is_shared or has_field(self.model, "seller")) and may_view(Seller):
            widget = forms.TextInput({"placeholder": _("Name or reference"), "autocomplete": "off"})
            self.fields["seller"] = forms.CharField(
                label=_("Seller"), required=False, max_length=255, widget=widget
            )

    def _offer(self, name: str, label: object, choices: dict[Any, Any]) -> None:
        if choices:
            self.fields[name] = forms.ChoiceField(
                label=str(label), choices={"": _("All"), **choices}, required=False
            )

    def clean_seller(self) -> list[str]:
        terms = Terms(self.cleaned_data["seller"])
        if not terms.text:
            return []
        ids = ids_named(Seller, terms, terms.by_name)
        if not ids:
            raise forms.ValidationError(_("No seller has this name or reference."))
        # Two merchants may give one seller the same reference, and then both are meant.
        if len(ids) > 1 and not Seller.objects.filter(terms.by_name).exists():
            raise forms.ValidationError(_("Several sellers match. Type the whole reference."))
        return ids

    def clean(self) -> None:
        check_period(self, "created_from", "created_to")

    @property
    def chosen(self) -> dict[str, str]:
        """The filters in use, as they were typed."""
        return {name: self.data[name] for name in self.fields if self.data.get(name)}

    @property
    def period(self) -> Q:
        first, last = self.cleaned_data.get("created_from"), self.cleaned_data.get("created_to")
        return filters.in_period(first, last, self.date_column)

    @property
    def others(self) -> Q:
        """Every filter but the period."""
        where = Q()
        if status := self.cleaned_data.get("status"):
            where &= self.statuses[status][1]
        if account := self.cleaned_data.get("provider"):
            where &= filters.at_provider(self.model, account)
        if merchant := self.cleaned_data.get("merchant"):
            where &= Q(**{path_to(self.model, "merchant"): merchant})
        if sellers := self.cleaned_data.get("seller"):
            where &= filters.of_sellers(self.model, sellers)
        return where
