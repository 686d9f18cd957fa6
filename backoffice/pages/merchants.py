"""Merchants and their API keys."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.display import address_of, list_address
from backoffice.base.records import RecordAdmin
from backoffice.base.tables import Table
from backoffice.base.terms import Terms
from payments.models import ApiKey, Merchant
from payments.services.actions.api_keys import (
    DEFAULT_SCOPES,
    create_api_key,
    history_subject,
    revoke_api_key,
)
from payments.services.base.history import note

SCOPES = {
    "payments": _("payments"),
    "refunds": _("refunds"),
    "payouts": _("payouts"),
    "read": pgettext_lazy("scope", "read"),
    "books": pgettext_lazy("scope", "books"),
}


def scopes_text(scopes: list[str]) -> str:
    return ", ".join(str(SCOPES[scope]) for scope in scopes)


def _new_name(name: str) -> None:
    if not name.isprintable():
        raise forms.ValidationError(gettext("The name has a character that cannot be printed."))
    if Merchant.objects.filter(name__iexact=name).exists():
        raise forms.ValidationError(gettext("A merchant already has this name."))


class CreateMerchant(Action[None]):
    name = "create_merchant"
    title = _("Add a merchant")
    right = Right.ADMINISTER
    noted_as = "staff.create_merchant"

    @property
    def way_back(self) -> str:
        return list_address(Merchant)

    def state(self) -> object:
        return Merchant.objects.count()

    def consequences(self) -> list[str]:
        return [gettext("A merchant is one storefront, with its own API keys and orders.")]

    def fields(self) -> dict[str, forms.Field]:
        return {"name": forms.CharField(label=_("Name"), max_length=100, validators=[_new_name])}

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        subject_id = self.admin.subject_id(Merchant.objects.create(name=values["name"]))
        note(self.noted_as, subject_id=subject_id, order_id=None, source=self.by, detail=reason)
        return gettext("The merchant is added. Give it an API key next.")


class CreateApiKey(Action[Merchant]):
    name = "create_api_key"
    title = _("Create an API key")
    right = Right.ADMINISTER
    noted_as = "staff.create_api_key"

    def consequences(self) -> list[str]:
        return [
            gettext(
                "The key is shown once, on the next page. Whoever holds it can do all that its "
                "scopes allow: with payouts, that includes choosing where sellers' money goes."
            ),
            gettext(
                "With read, a key sees everything but tokens and secrets, and changes nothing. "
                "With books, it records money that moved outside the providers, which changes "
                "what sellers are owed."
            ),
        ]

    def fields(self) -> dict[str, forms.Field]:
        scopes = forms.MultipleChoiceField(
            label=_("Scopes"),
            choices=SCOPES.items(),
            initial=list(DEFAULT_SCOPES),
            widget=forms.CheckboxSelectMultiple,
        )
        return {"scopes": scopes}

    def perform(self, reason: str, values: dict[str, Any]) -> HttpResponse:
        # No redirect: the key would have to wait in a cookie or in the session.
        _key, secret = create_api_key(self.row, values["scopes"], by=self.by, reason=reason)
        return self.admin.render(
            self.request,
            "backoffice/new_key.html",
            title=_("New API key"),
            secret=secret,
            way_back=address_of(self.row),
        )


class RevokeApiKey(Action[ApiKey]):
    name = "revoke_api_key"
    title = _("Revoke the key")
    right = Right.ADMINISTER
    is_grave = True
    noted_as = "staff.revoke_api_key"

    def is_offered(self) -> bool:
        return self.row.revoked_at is None

    def consequences(self) -> list[str]:
        return [gettext("Every request with this key is refused from now on, for good.")]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        revoke_api_key(self.row, by=self.by, reason=reason)
        return gettext("The key is revoked.")


class MerchantAdmin(RecordAdmin):
    plural = _("merchants")
    list_display = ("name", "created_at")
    order_by = "name"
    offers = (CreateApiKey,)
    list_offers = (CreateMerchant,)

    def subject_id(self, row: Merchant | None) -> str:
        return history_subject(row) if row else "merchant:new"

    def matches(self, terms: Terms) -> Q:
        return Q(name__in=terms.spellings)

    def related(self, request: HttpRequest, row: Merchant) -> list[Table]:
        return [self.admin_of(ApiKey).latest(request, Q(merchant=row), without=["merchant"])]


class ApiKeyAdmin(RecordAdmin):
    plural = _("API keys")
    list_display = ("ending", "merchant", "allows", "created_at", "revoked_at")
    list_select_related = ("merchant",)
    order_by = "-id"
    offers = (RevokeApiKey,)

    @admin.display(description=_("key"))
    def ending(self, key: ApiKey) -> str:
        return str(key)

    @admin.display(description=_("scopes"))
    def allows(self, key: ApiKey) -> str:
        return scopes_text(key.scopes)

    def subject_id(self, row: ApiKey) -> str:
        return history_subject(row)
