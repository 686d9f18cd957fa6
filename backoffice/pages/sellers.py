"""Sellers, their balances, and how they are paid."""

from functools import partial
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.db.models import F, Q, Sum
from django.http import HttpRequest, HttpResponseBase
from django.template.defaultfilters import floatformat
from django.urls import URLPattern
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe

from backoffice.access.rights import Right, has_right
from backoffice.base.actions import Action, stale
from backoffice.base.destinations import destination_fields, labelled_destination
from backoffice.base.display import address_of, list_address, money, provider_title
from backoffice.base.filtering import Statuses, statuses_of
from backoffice.base.paging import Rows
from backoffice.base.records import RecordAdmin
from backoffice.base.spreadsheet import Columns
from backoffice.base.tables import Button, Table
from backoffice.base.terms import Terms
from backoffice.base.totals import Totals, by_currency
from backoffice.pages import seller_import, statements
from backoffice.pages.external import AdjustBalance, RecordPayout
from backoffice.pages.holds import holds
from backoffice.pages.paying import PaySeller
from backoffice.pages.transfers import destination_text
from payments.models import Adjustment, Balance, DestinationChange, Payout, Seller
from payments.providers.destinations import BadDestination
from payments.providers.registry import enabled_providers
from payments.sentences import bilingual, joined
from payments.services.actions.sellers import update_seller
from payments.services.base.errors import Invalid
from payments.services.base.locks import lock_seller


class SellerChange(Action[Seller]):
    own_page_only = True

    def state(self) -> object:
        return _terms(self.row)

    def change(self, **changes: Any) -> str:
        if _terms(lock_seller(self.row.id)) != self.state():
            raise stale()
        update_seller(self.row.id, self.by, **changes)
        return gettext("The seller is changed.")


def _terms(seller: Seller) -> list[str]:
    return [seller.payouts, destination_text(seller)]


class SetPayouts(SellerChange):
    name = "set_payouts"
    title = _("Change how the seller is paid")
    right = Right.MOVE_MONEY

    def consequences(self) -> list[str]:
        lines = [
            gettext(
                "While a seller is paused, no payout is sent to them. Those that were waiting "
                "leave as soon as the pause ends. The shop is told of the change."
            )
        ]
        due = {
            each.currency: min(each.automatic, each.available) for each in self.row.balances.all()
        }
        amounts = " · ".join(money(due[code], code) for code in sorted(due) if due[code] > 0)
        if amounts and self.row.payouts == Seller.Payouts.PAUSED:
            line = gettext(
                "If you make this seller automatic, what they earned during the pause is paid out "
                "without a request. So far, that is %(amounts)s."
            )
            lines.append(line % {"amounts": amounts})
        return [*lines, *holds()]

    def fields(self) -> dict[str, forms.Field]:
        choice = forms.ChoiceField(
            label=_("Payouts"),
            choices=Seller.Payouts.choices,
            initial=self.row.payouts,
            widget=forms.RadioSelect,
        )
        return {"payouts": choice}

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        return self.change(payouts=values["payouts"])


class SetDestination(SellerChange):
    name = "set_destination"
    title = _("Change the destination")
    right = Right.ADMINISTER
    is_grave = True

    @property
    def provider(self) -> str:
        """Each provider has its own fields, so the page's address chooses one."""
        chosen = self.request.GET.get("provider", "")
        return chosen if chosen in enabled_providers() else self.row.provider

    def consequences(self) -> list[str]:
        line = gettext(
            "Later payouts go to the new destination at %(provider)s, as do automatic ones that "
            "are unsent. Requested ones keep the old destination. The shop and all staff are told "
            "of the change."
        )
        lines = [line % {"provider": provider_title(self.provider)}]
        if hours := settings.PAYONCE_DESTINATION_WAIT_HOURS:
            line = gettext(
                "Payouts to a new destination wait %(hours)s h, unless another person approves it."
            )
            lines.append(line % {"hours": floatformat(hours, "-2")})
        if others := [name for name in enabled_providers() if name != self.provider]:
            line = gettext("To pay this seller at another provider, choose it:")
            here = f"{self.request.path}?seen={self.request.GET['seen']}"
            pages = ((here, name, provider_title(name)) for name in others)
            links = format_html_join(" · ", '<a href="{}&amp;provider={}">{}</a>', pages)
            lines.append(format_html("{} {}", line, links))
        return lines

    def fields(self) -> dict[str, forms.Field]:
        stays = self.provider == self.row.provider
        return destination_fields(self.provider, self.row.destination if stays else {})

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        typed = {name: value for name, value in values.items() if value}
        try:
            news = self.change(provider=self.provider, destination=typed)
        except Invalid as error:
            if isinstance(bad := error.__cause__, BadDestination):
                raise Invalid(bad.field, joined([bilingual(bad.text.en, bad.text.fr)])) from error
            raise
        if self.row.destination_changes.filter(DestinationChange.waiting()).exists():
            return gettext("The seller is changed. Payouts to the new destination wait: see below.")
        return news


class SellerAdmin(RecordAdmin):
    plural = _("sellers")
    list_display = ("reference", "name", "available", "held", "payouts", "provider", "merchant")
    list_select_related = ("merchant",)
    order_by = "reference"
    details = ("destination", "created_at", "id")
    offers = (PaySeller, RecordPayout, AdjustBalance, SetPayouts, SetDestination)

    def get_queryset(self, request: HttpRequest) -> Rows:
        return super().get_queryset(request).prefetch_related("balances")

    @admin.display(description=_("available"))
    def available(self, seller: Seller) -> str:
        return " · ".join(money(b.available, b.currency) for b in seller.balances.all())

    @admin.display(description=_("held"))
    def held(self, seller: Seller) -> str:
        return " · ".join(money(b.held, b.currency) for b in seller.balances.all() if b.held)

    def destination(self, seller: Seller) -> str:
        return labelled_destination(seller.provider, seller.destination)

    def in_sheet(self, name: str) -> Columns:
        """A cell holds one number, so each currency has its own column."""
        if name not in ("available", "held"):
            return {}
        codes = Balance.objects.order_by("currency").values_list("currency", flat=True).distinct()
        return {f"{self.header(name)} ({code})": partial(self._part, name, code) for code in codes}

    def _part(self, name: str, currency: str, seller: Seller) -> str:
        balances = (each for each in seller.balances.all() if each.currency == currency)
        return money(sum(getattr(each, name) for each in balances), currency)

    def name_of(self, row: Seller) -> str:
        return f"{row.name} ({row.reference})"

    def matches(self, terms: Terms) -> Q:
        return terms.by_name

    def statuses(self) -> Statuses:
        return statuses_of(Seller, "payouts")

    def add_up(self, rows: Rows) -> Totals:
        # What one seller owes is not set against what is owed to the others.
        available, is_owed = F("earned") - F("paid_out"), Q(earned__gt=F("paid_out"))
        sums = {
            gettext("Available to sellers"): Sum(available, filter=is_owed),
            gettext("Held for sellers"): Sum("held"),
            gettext("Overdrawn"): Sum(-available, filter=~is_owed),
        }
        return by_currency(Balance.objects.filter(seller__in=rows), sums, rows.count())

    def related(self, request: HttpRequest, row: Seller) -> list[Table]:
        own, without = Q(seller=row), ["seller"]
        return [
            *statements.latest_lines(row),
            self.admin_of(DestinationChange).latest(request, own, without),
            self.admin_of(Payout).latest(request, own, without, found_by=row.id),
            self.admin_of(Adjustment).latest(request, own, without, found_by=row.id),
        ]

    def buttons(self, request: HttpRequest, row: Seller, *, in_table: bool = False) -> list[Button]:
        statement = Button(gettext("Statement"), address_of(row, "statement"))
        return [statement, *super().buttons(request, row, in_table=in_table)]

    def list_buttons(self, request: HttpRequest) -> list[Button]:
        button = Button(seller_import.TITLE, list_address(Seller, "import"))
        return [button] if has_right(request, seller_import.RIGHT) else []

    def get_urls(self) -> list[URLPattern]:
        uploading = require_http_methods(["GET", "HEAD", "POST"])
        return [
            self.route("import/", "import", uploading(partial(seller_import.import_page, self))),
            self.route("<str:pk>/statement/", "statement", require_safe(self._statement)),
            *super().get_urls(),
        ]

    def _statement(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        return statements.statement_page(self, request, self._get(request, pk))
