"""The back-office's pages for webhooks, in both directions."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right, has_right
from backoffice.base import display
from backoffice.base.actions import Action, stale
from backoffice.base.paging import Rows
from backoffice.base.records import PAGE_SIZE, RecordAdmin
from backoffice.base.secrecy import safe_text
from backoffice.base.tables import Button, Table
from backoffice.base.terms import Terms
from backoffice.pages.merchants import scopes_text
from payments.models import Event
from webhooks import failures
from webhooks.inbox.processing import parked_webhooks, reprocess, stuck_webhooks
from webhooks.models import Endpoint, InboundDelivery, OutboundDelivery
from webhooks.outbox.deliveries import failing_deliveries, failures_of, resend, resend_failures
from webhooks.outbox.endpoints import disable_endpoint


class Reprocess(Action[InboundDelivery]):
    name = "reprocess"
    title = _("Reprocess the webhook")
    right = Right.OPERATE
    noted_as = "staff.reprocess_webhook"
    own_page_only = True

    def consequences(self) -> list[str]:
        return [
            gettext(
                "A worker asks the provider again about what this webhook announced. What is "
                "already booked is not booked twice."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        reprocess(self.row, source=self.by, reason=reason)
        return gettext("A worker will process the webhook again.")


class InboundDeliveryAdmin(RecordAdmin):
    plural = _("webhooks received")
    list_display = ("event_type", "status", "provider", "order", "last_error", "created_at")
    list_select_related = ("order",)
    order_by = "-id"
    details = ("event_id", "copies", "tries", "due_at", "finished_at", "content")
    filters = {
        "parked": (_("Parked webhooks"), lambda rows: rows & parked_webhooks()),
        "stuck": (_("Stuck webhooks"), lambda rows: rows & stuck_webhooks()),
    }
    offers = (Reprocess,)

    def get_queryset(self, request: HttpRequest) -> Rows:
        return super().get_queryset(request).defer("body")

    @admin.display(description=_("body"))
    def content(self, delivery: InboundDelivery) -> str:
        return display.document(delivery.body)

    def name_of(self, row: InboundDelivery) -> str:
        return row.event_type

    def subject_id(self, row: InboundDelivery) -> str:
        return f"webhook:{row.pk}"

    def matches(self, terms: Terms) -> Q:
        return Q(event_id__in=terms.spellings)


class Resending(Action[Any]):
    name = "resend"
    title = _("Resend the event")
    right = Right.OPERATE
    noted_as = "event.resent"
    own_page_only = True

    def consequences(self) -> list[str]:
        return [
            gettext(
                "The shop is sent this event again, under the same id, with three new days of "
                "retries. A shop that has handled that id should ignore it."
            )
        ]

    def send(self, event: Event, endpoint: Endpoint, reason: str) -> str:
        resend(event, endpoint, source=self.by, reason=reason)
        return gettext("The event will be sent again.")


class ResendDelivery(Resending):
    def is_offered(self) -> bool:
        return self.row.endpoint.disabled_at is None

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        return self.send(self.row.event, self.row.endpoint, reason)


class _EndpointChoice(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Any) -> str:
        return safe_text(obj.url)


class ResendEvent(Resending):
    def fields(self) -> dict[str, forms.Field]:
        endpoints = Endpoint.objects.filter(
            merchant_id=self.row.merchant_id, disabled_at=None, scopes__contains=[self.row.scope]
        )
        first = endpoints.first()
        choice = _EndpointChoice(
            endpoints,
            label=_("Endpoint"),
            initial=first,
            widget=forms.RadioSelect,
            help_text="" if first else _("The merchant has no endpoint that may see this event."),
        )
        return {"endpoint": choice}

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        return self.send(self.row, values["endpoint"], reason)


class ResendFailures(Action[Endpoint]):
    name = "resend_failures"
    title = _("Resend all failures")
    right = Right.OPERATE
    own_page_only = True

    def is_offered(self) -> bool:
        return self.row.disabled_at is None and failures_of(self.row).exists()

    def consequences(self) -> list[str]:
        count = gettext("Events that this endpoint has not taken: %(count)s.")
        return [
            count % {"count": failures_of(self.row).count()},
            gettext(
                "Each is sent again, under the same id, with three new days of retries. One that "
                "has arrived, or is being tried at this moment, is left alone."
            ),
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        if not (count := resend_failures(self.row)):
            raise stale()
        words = gettext(
            "Events that will be sent again: %(count)s. Each stays among the failing deliveries "
            "until it has arrived."
        )
        return words % {"count": count}


def _resend_buttons(request: HttpRequest, endpoints: Rows) -> list[Button]:
    """One for each of these endpoints that has failures."""
    if not has_right(request, ResendFailures.right):
        return []
    # Not EXISTS, which PostgreSQL may answer by reading a dead endpoint's whole backlog.
    failure = Subquery(failures_of(OuterRef("pk")).values("pk")[:1])
    failing = endpoints.alias(failure=failure).filter(disabled_at=None, failure__isnull=False)
    return [
        Button(
            gettext("Resend all failures to %(endpoint)s") % {"endpoint": endpoint.host},
            display.address_of(endpoint, ResendFailures.name),
        )
        for endpoint in failing.order_by("url")
    ]


class EventAdmin(RecordAdmin):
    plural = _("events")
    list_display = ("type", "order", "merchant", "created_at")
    list_select_related = ("order", "merchant")
    order_by = "-written"
    details = ("id", "data")
    titles = {"data": _("body")}
    offers = (ResendEvent,)

    def name_of(self, row: Event) -> str:
        return row.type

    def subject_id(self, row: Event) -> str:
        return row.id

    def matches(self, terms: Terms) -> Q:
        return Q(id__in=terms.ids)

    def related(self, request: HttpRequest, row: Event) -> list[Table]:
        return [self.admin_of(OutboundDelivery).latest(request, Q(event=row))]


class OutboundDeliveryAdmin(RecordAdmin):
    plural = _("deliveries to the shop")
    list_display = ("event_type", "about", "status", "address", "tries", "error", "created_at")
    list_select_related = ("event__order", "endpoint")
    order_by = "-id"
    details = ("event", "due_at", "finished_at")
    filters = {"failing": (_("Failing deliveries"), lambda rows: rows & failing_deliveries())}
    offers = (ResendDelivery,)

    @admin.display(description=_("event"))
    def event_type(self, delivery: OutboundDelivery) -> str:
        return delivery.event.type

    @admin.display(description=_("order"))
    def about(self, delivery: OutboundDelivery) -> str:
        return display.link(delivery.event.order) if delivery.event.order else ""

    @admin.display(description=_("last error"))
    def error(self, delivery: OutboundDelivery) -> str:
        return safe_text(failures.translated(delivery.last_error))

    @admin.display(description=_("endpoint"))
    def address(self, delivery: OutboundDelivery) -> str:
        return display.link(delivery.endpoint, safe_text(delivery.endpoint.url))

    def list_buttons(self, request: HttpRequest) -> list[Button]:
        return [*super().list_buttons(request), *_resend_buttons(request, Endpoint.objects.all())]

    def record_context(self, request: HttpRequest, row: OutboundDelivery) -> dict[str, Any]:
        context = super().record_context(request, row)
        context["buttons"] += _resend_buttons(request, Endpoint.objects.filter(id=row.endpoint_id))
        return context

    def name_of(self, row: OutboundDelivery) -> str:
        return row.event.type

    def subject_id(self, row: OutboundDelivery) -> str:
        return row.event.id

    def matches(self, terms: Terms) -> Q:
        return Q(event__id__in=terms.ids)


class DisableEndpoint(Action[Endpoint]):
    name = "disable"
    title = _("Disable the endpoint")
    right = Right.ADMINISTER
    is_grave = True
    noted_as = "endpoint.disabled"
    own_page_only = True

    def is_offered(self) -> bool:
        return self.row.disabled_at is None

    def consequences(self) -> list[str]:
        return [
            gettext(
                "The shop hears of no more events at this address, and those waiting are dropped. "
                "This is for good: the shop would have to register a new endpoint."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        disable_endpoint(self.row, source=self.by, reason=reason)
        return gettext("The endpoint is disabled.")


class EndpointAdmin(RecordAdmin):
    plural = _("endpoints")
    list_display = ("url", "merchant", "receives", "created_at", "disabled_at")
    list_select_related = ("merchant",)
    details = ("id",)
    offers = (ResendFailures, DisableEndpoint)

    @admin.display(description=_("scopes"))
    def receives(self, endpoint: Endpoint) -> str:
        return scopes_text(endpoint.scopes)

    def name_of(self, row: Endpoint) -> str:
        return row.host

    def matches(self, terms: Terms) -> Q:
        return Q(id__in=terms.ids)

    def related(self, request: HttpRequest, row: Endpoint) -> list[Table]:
        deliveries = self.admin_of(OutboundDelivery)
        latest = deliveries.get_queryset(request).filter(endpoint=row).order_by("-id")
        return [deliveries.table(request, latest[:PAGE_SIZE], without=["address"])]
