"""The life of a delivery: written from an event, claimed, tried, and perhaps resent."""

import json
import logging
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import F, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from payments.logs import logging_ids
from payments.models import Event
from payments.representations import EventSerializer, show
from payments.services.base import clock
from payments.services.base.errors import Invalid
from payments.services.base.history import note
from payments.services.base.queue import enqueue
from webhooks.models import TRIED_IN_VAIN, Endpoint, OutboundDelivery
from webhooks.outbox.endpoints import cancel_deliveries, lock_enabled, signing_secrets
from webhooks.outbox.posting import Message

logger = logging.getLogger(__name__)

Status = OutboundDelivery.Status

PATIENCE = timedelta(days=3)
FAILING_AFTER_LEASES = 5


@dataclass(frozen=True)
class DeliveryTurn:
    delivery: OutboundDelivery
    message: Message


def announce(batch_size: int = 200) -> None:
    """Write the deliveries of every new event. Any number of workers may do so at once."""
    while _announce_batch(batch_size) == batch_size:
        pass


@transaction.atomic
def _announce_batch(size: int) -> int:
    new = Event.objects.filter(announced=False).defer("data").order_by("written")
    events = list(new.select_for_update(skip_locked=True, no_key=True)[:size])
    merchant_ids = {event.merchant_id for event in events}
    endpoints = Endpoint.objects.filter(merchant_id__in=merchant_ids, disabled_at=None)
    deliveries = [
        OutboundDelivery(event=event, endpoint=endpoint, armed_at=Now(), due_at=Now())
        for endpoint in endpoints
        for event in events
        if _may_see(endpoint, event) and endpoint.created_at <= event.created_at
    ]
    OutboundDelivery.objects.bulk_create(deliveries, batch_size=1000, ignore_conflicts=True)
    Event.objects.filter(pk__in=[event.pk for event in events]).update(announced=True)
    for endpoint_id in {delivery.endpoint_id for delivery in deliveries}:
        _enqueue_delivery(endpoint_id)
    return len(events)


def _may_see(endpoint: Endpoint, event: Event) -> bool:
    return endpoint.merchant_id == event.merchant_id and event.scope in endpoint.scopes


def _enqueue_delivery(endpoint_id: str) -> None:
    enqueue("webhooks.deliver", endpoint_id, queue="deliveries")


def sweep() -> None:
    enqueue("webhooks.announce", queue="deliveries")
    # One probe of the index for each endpoint, however long a dead one's backlog is.
    for endpoint_id in Endpoint.objects.values_list("id", flat=True):
        if _due(endpoint_id).values_list("due_at").first():
            _enqueue_delivery(endpoint_id)


def _due(endpoint_id: str) -> QuerySet[OutboundDelivery]:
    due = OutboundDelivery.objects.filter(endpoint_id=endpoint_id, due_at__lte=Now())
    return due.order_by("due_at")


@transaction.atomic
def claim_next(endpoint_id: str) -> DeliveryTurn | None:
    due = _due(endpoint_id).select_related("event", "endpoint")
    delivery = due.select_for_update(skip_locked=True, of=["self"]).first()
    if delivery is None:
        return None
    if delivery.endpoint.disabled_at:
        # It was written while its endpoint was being disabled.
        cancel_deliveries(delivery.endpoint)
        return None
    delivery.turn += 1
    delivery.tries += 1
    OutboundDelivery.objects.filter(id=delivery.pk).update(
        turn=delivery.turn, tries=delivery.tries, due_at=Now() + clock.leases(1), sending=True
    )
    event = show(EventSerializer, delivery.event)
    message = Message(
        url=delivery.endpoint.url,
        event_id=delivery.event.id,
        body=json.dumps(event, separators=(",", ":"), ensure_ascii=False),
        secrets=signing_secrets(delivery.endpoint),
    )
    return DeliveryTurn(delivery, message)


def record(turn: DeliveryTurn, error: str) -> None:
    delivery = turn.delivery
    ours = OutboundDelivery.objects.filter(id=delivery.pk, turn=delivery.turn)
    if not error:
        ours.update(
            status=Status.DELIVERED, due_at=None, finished_at=Now(), last_error="", sending=False
        )
        return
    with logging_ids(order=delivery.event.order_id):
        logger.warning("Could not deliver %s to %s: %s", delivery.event, delivery.endpoint, error)
    pending = ours.filter(status=Status.PENDING)
    outcome = {"last_error": error, "sending": False}
    if clock.now() - delivery.armed_at >= PATIENCE:
        pending.update(status=Status.FAILED, due_at=None, finished_at=Now(), **outcome)
    else:
        pending.update(due_at=Now() + clock.back_off(delivery.tries - 1), **outcome)


@transaction.atomic
def resend(event: Event, endpoint: Endpoint, *, source: str, reason: str = "") -> OutboundDelivery:
    """Send it now, under the same id, with three new days of retries."""
    if not _may_see(endpoint, event):
        raise Invalid("event", "There is no such event among those that this endpoint may see.")
    lock_enabled(endpoint)
    new = OutboundDelivery(event=event, endpoint=endpoint, armed_at=Now(), due_at=Now())
    OutboundDelivery.objects.bulk_create([new], ignore_conflicts=True)
    delivery = OutboundDelivery.objects.filter(event=event, endpoint=endpoint)
    _start_afresh(delivery)
    # No sentence of ours, which could not be shown in French.
    detail = f"{reason} → {endpoint.host}".strip()
    note("event.resent", subject_id=event.id, order_id=event.order_id, source=source, detail=detail)
    _enqueue_delivery(endpoint.id)
    return delivery.get()


def failures_of(endpoint: Endpoint | OuterRef) -> QuerySet[OutboundDelivery]:
    """What an endpoint has not taken. One that is being tried right now may be about to arrive."""
    in_flight = Q(sending=True, due_at__gt=Now())
    return OutboundDelivery.objects.filter(TRIED_IN_VAIN, endpoint=endpoint).exclude(in_flight)


@transaction.atomic
def resend_failures(endpoint: Endpoint) -> int:
    """Make them all due now, in one statement. Returns how many there were."""
    count = _start_afresh(failures_of(lock_enabled(endpoint)))
    _enqueue_delivery(endpoint.id)
    return count


def _start_afresh(deliveries: QuerySet[OutboundDelivery]) -> int:
    """The last error stays, and keeps a delivery among the failing ones until it has arrived."""
    return deliveries.update(
        status=Status.PENDING,
        armed_at=Now(),
        due_at=Now(),
        finished_at=None,
        turn=F("turn") + 1,
        tries=0,
        sending=False,
    )


def failing_deliveries() -> QuerySet[OutboundDelivery]:
    """Those that have failed or are long overdue, oldest first. Disabling an endpoint ends it."""
    is_late = Q(armed_at__lte=Now() - clock.leases(FAILING_AFTER_LEASES))
    was_resent = Q(turn__gt=F("tries"))
    overdue = OutboundDelivery.objects.filter(
        is_late | (was_resent & ~Q(last_error="")), status__in=[Status.PENDING, Status.FAILED]
    )
    # Not a join: with so small a table unanalysed, PostgreSQL would sort the whole backlog.
    disabled = list(Endpoint.objects.exclude(disabled_at=None).values_list("id", flat=True))
    return overdue.exclude(endpoint__in=disabled).order_by("armed_at")
