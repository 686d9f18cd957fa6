"""The order page: the verdict, above one timeline that draws on every app."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django.db.models import Prefetch, Q
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from backoffice.access.rights import has_right
from backoffice.base.display import address_of, provider_title, tone_of
from backoffice.base.paging import sorted_apart
from backoffice.base.records import PAGE_SIZE
from backoffice.base.secrecy import safe_text
from backoffice.base.tables import Button
from backoffice.base.terms import Terms
from backoffice.base.timeline import MOST_LINES, TimelineItem, history_items
from backoffice.base.wording import words
from backoffice.pages import orders, payment_links, request_keys
from backoffice.pages.ledger import posting_amount, posting_title
from backoffice.pages.verdict import verdict_on
from idempotency.models import RequestKey, State
from payments.models import Order, Payment, Posting
from webhooks import failures
from webhooks.models import InboundDelivery, OutboundDelivery


class OrderPage(orders.OrderAdmin):
    def orders_named_by(self, terms: Terms) -> list[str]:
        named = RequestKey.objects.filter(key__in=terms.spellings).values_list("subject", flat=True)
        return [*super().orders_named_by(terms), *named[:PAGE_SIZE]]

    def list_buttons(self, request: HttpRequest) -> list[Button]:
        may_create = has_right(request, payment_links.RIGHT)
        new_link = [Button(payment_links.TITLE, reverse("new_link"))] if may_create else []
        return [*new_link, *super().list_buttons(request)]

    def record_context(self, request: HttpRequest, row: Order) -> dict[str, Any]:
        key_admin, payment_admin = self.admin_of(RequestKey), self.admin_of(Payment)
        requests = key_admin.get_queryset(request).filter(request_keys.about(row.id))
        unfinished = list(sorted_apart(requests.filter(state=State.PENDING), "created_at"))
        webhooks = _webhooks_of(row)
        # Read last, or a request or a webhook that finished meanwhile would leave no trace.
        verdict = verdict_on(
            row.id,
            unfinished_requests=bool(unfinished),
            unprocessed_webhooks=any(
                w.status != InboundDelivery.Status.PROCESSED for w in webhooks
            ),
        )
        payments = list(payment_admin.get_queryset(request).filter(order=row))
        timeline = [
            TimelineItem(row.created_at, _("Status"), _("Order created")),
            *map(_request, sorted_apart(requests, "-created_at")[:MOST_LINES]),
            *history_items(row.history.all()),
            *map(_webhook, webhooks[-MOST_LINES:]),
            *self._postings(request, row),
            *_events(row),
        ]
        return {
            "verdict": verdict,
            "sharing": payment_links.sharing_of(request, row),
            "buttons": [
                *self.buttons(request, row),
                # With two payments, a lone "Refund" would be taken for the surplus's.
                *(payment_admin.buttons(request, payments[0]) if len(payments) == 1 else []),
            ],
            "tables": [
                key_admin.table(request, unfinished, _("Unfinished requests"), without=["about"]),
                *self.related(request, row),
            ],
            "timeline": sorted(timeline, key=lambda entry: entry.at),
        }

    def _postings(self, request: HttpRequest, order: Order) -> list[TimelineItem]:
        if not self.admin_of(Posting).has_view_permission(request):
            return []
        return [
            TimelineItem(
                posting.booked_at,
                _("Ledger"),
                posting_title(posting),
                posting_amount(posting),
                address=address_of(posting),
            )
            for posting in order.postings.prefetch_related("lines")
        ]


def _webhooks_of(order: Order) -> list[InboundDelivery]:
    """Only a worker ties a webhook to its order, so those still waiting are matched here."""
    attempts = list(order.attempts.values_list("marker", "provider_id"))
    names = Q(cue__marker__in=[str(marker) for marker, _link in attempts]) | Q(
        cue__link_id__in=[link for _marker, link in attempts if link]
    )
    webhooks = InboundDelivery.objects.defer("body", "cue")
    waiting = list(webhooks.filter(names, status=InboundDelivery.Status.DUE, order=None))
    return sorted({*waiting, *webhooks.filter(order=order)}, key=lambda webhook: webhook.pk)


def _events(order: Order) -> Iterator[TimelineItem]:
    """A line for each delivery, or for the event alone if it has none."""
    deliveries = OutboundDelivery.objects.select_related("endpoint")
    for event in order.events.defer("data").prefetch_related(Prefetch("deliveries", deliveries)):
        line = partial(TimelineItem, event.created_at, _("Event"), event.type)
        for delivery in event.deliveries.all():
            if delivery.status == OutboundDelivery.Status.DELIVERED:
                yield line(_fate(delivery), address=address_of(event))
            else:
                tone = "waiting" if delivery.due_at and not delivery.last_error else "bad"
                yield line(_fate(delivery), address=address_of(delivery), tone=tone)
        if not event.deliveries.all():
            unsent = "" if event.announced else _("Not sent to the shop yet.")
            yield line(unsent, address=address_of(event))


def _fate(delivery: OutboundDelivery) -> str:
    match delivery.status:
        case OutboundDelivery.Status.DELIVERED:
            words = _("Delivered to %(endpoint)s.")
        case OutboundDelivery.Status.PENDING:
            words = _("Has not arrived at %(endpoint)s yet. PayOnce keeps trying.")
        case OutboundDelivery.Status.FAILED:
            words = _("Never arrived at %(endpoint)s. PayOnce has stopped trying.")
        case _:
            words = _("Never arrived at %(endpoint)s, which was disabled.")
    fate = words % {"endpoint": delivery.endpoint.host}
    if delivery.was_resent:
        # An earlier copy may have arrived, so only the resend is spoken of.
        fate = _("The resend: %(fate)s") % {"fate": fate}
    return f"{fate} {safe_text(failures.translated(delivery.last_error))}"


def _request(key: RequestKey) -> TimelineItem:
    standing = request_keys.standing_of(key)
    return TimelineItem(
        key.created_at,
        _("Request"),
        request_keys.endpoint_of(key),
        f"{request_keys.STANDINGS[standing]} {key.status or ''}",
        safe_text(key.key),
        address_of(key),
        "plain" if key.state == State.DONE else tone_of(standing),
    )


def _webhook(webhook: InboundDelivery) -> TimelineItem:
    copies = f" (×{webhook.copies})" if webhook.copies > 1 else ""
    return TimelineItem(
        webhook.created_at,
        _("Webhook"),
        safe_text(webhook.event_type) + copies,
        f"{webhook.get_status_display()} {words(webhook.last_error)}",
        provider_title(webhook.provider),
        address_of(webhook),
        "plain" if webhook.status == InboundDelivery.Status.PROCESSED else tone_of(webhook.status),
    )
