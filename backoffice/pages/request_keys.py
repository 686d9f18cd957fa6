"""Request keys: the stuck ones, and retrying them."""

import re
from typing import Any

from django.contrib import admin
from django.db.models import Exists, OuterRef, Q, Subquery
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base import display
from backoffice.base.actions import Action
from backoffice.base.paging import Rows
from backoffice.base.records import PAGE_SIZE, RecordAdmin
from backoffice.base.secrecy import safe_text
from backoffice.base.terms import Terms
from idempotency.models import RequestKey, Source, State
from idempotency.upkeep import retry_key, stuck_keys
from payments.models import Merchant, Order
from payments.services.base.errors import Refusal

STANDINGS = {
    "stuck": _("Stuck"),
    "pending": _("In progress"),
    "done": _("Answered"),
    "invalidated": _("Answered, since overtaken"),
}
_SOURCES: dict[str, object] = {
    Source.HTTP: _("API"),
    Source.QUEUE: _("queued job"),
    Source.CRON: _("scheduled job"),
    Source.WEBHOOK: _("webhook"),
}


def standing_of(key: Any) -> str:
    return "stuck" if key.is_stuck else str(key.state)


def endpoint_of(key: RequestKey) -> str:
    return re.sub(r"\b[a-z]{2,3}_[0-9a-f]{32}\b", "…", safe_text(key.endpoint))


class RetryKey(Action[RequestKey]):
    name = "retry_key"
    title = _("Retry the key")
    right = Right.OPERATE
    calls_provider = True

    def is_offered(self) -> bool:
        return self.row.state == State.PENDING

    def consequences(self) -> list[str]:
        return [
            gettext(
                "PayOnce finishes the request that it had already accepted, as a retry by the "
                "shop would. Nobody is charged twice."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        key = retry_key(self.row.id)
        if key.state == State.PENDING:
            raise Refusal("still_pending", "The request cannot be finished yet.")
        if key.status and key.status >= 400:
            return gettext("The request is finished: it was refused. Its page shows why.")
        return gettext("The request is finished.")


class RequestKeyAdmin(RecordAdmin):
    plural = _("request keys")
    list_display = ("key", "standing", "endpoint", "about", "created_at")
    details = ("source_name", "caller", "runs", "due_at", "expires_at", "status", "answer")
    titles = {
        "key": _("key"),
        "endpoint": _("request"),
        "created_at": _("created"),
        "caller": _("caller"),
        "runs": _("tries"),
        "due_at": _("next try"),
        "expires_at": _("expires"),
        "status": _("HTTP status"),
    }
    filters = {"stuck": (_("Stuck keys"), lambda keys: keys & stuck_keys())}
    offers = (RetryKey,)

    @property
    def singular(self) -> str:
        return gettext("request key")

    def get_queryset(self, request: HttpRequest) -> Rows:
        return RequestKey.objects.defer("body", "headers").annotate(
            is_stuck=Exists(stuck_keys().filter(pk=OuterRef("pk"))),
            reference=Subquery(Order.objects.filter(id=OuterRef("subject")).values("reference")),
        )

    @admin.display(description=_("status"))
    def standing(self, key: RequestKey) -> str:
        return display.badge(standing_of(key), STANDINGS[standing_of(key)])

    @admin.display(description=_("order"))
    def about(self, key: Any) -> str:
        if key.reference is None:
            return ""
        address = reverse("admin:payments_order_change", args=[key.subject])
        return format_html('<a href="{}">{}</a>', address, key.reference)

    def endpoint(self, key: RequestKey) -> str:
        return endpoint_of(key)

    def caller(self, key: RequestKey) -> str:
        # For calls about webhook endpoints, the API key's scopes follow the merchant's number.
        kind, number, *_scopes = *key.caller.split(":"), ""
        if kind == "merchant" and (merchant := Merchant.objects.filter(pk=number).first()):
            return display.link(merchant)
        return gettext("The order's customer") if kind == "order" else safe_text(key.caller)

    @admin.display(description=_("source"))
    def source_name(self, key: RequestKey) -> str:
        return str(_SOURCES[key.source])

    @admin.display(description=_("answer"))
    def answer(self, key: RequestKey) -> str:
        return display.document(key.body) if key.body else ""

    def order_id(self, row: Any) -> str | None:
        return None if row.reference is None else str(row.subject)

    def found_through(self) -> dict[Any, Any]:
        return {Order: lambda ids: about(*ids)}

    def statuses(self) -> dict[str, Any]:
        stuck = Q(state=State.PENDING, is_stuck=True)
        rows = {"stuck": stuck, "pending": Q(state=State.PENDING, is_stuck=False)}
        return {name: (label, rows.get(name, Q(state=name))) for name, label in STANDINGS.items()}

    def matches(self, terms: Terms) -> Q:
        orders = Order.objects.filter(terms.by_name).values_list("id", flat=True)[:PAGE_SIZE]
        return Q(key__in=terms.spellings) | Q(id__in=terms.uuids) | about(*orders, *terms.ids)


def about(*subjects: str) -> Q:
    # The second half is the partial index's own condition.
    return Q(subject__in=subjects, subject__gt="")
