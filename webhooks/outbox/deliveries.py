"""The life of a delivery: written from an event, claimed, tried, and perhaps resent."""

import json
import logging
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import F, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from payments.logs import logging_ids
from payments.models import EVENT_SCOPES, Event
from payments.models.rows import change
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


# One delivery for each new event, and each endpoint that existed by then and may see it.
_ANNOUNCE = """
    WITH new AS (
        UPDATE payments_event SET announced = true
        WHERE written = ANY(ARRAY(
            SELECT written FROM payments_event WHERE NOT announced
            ORDER BY written LIMIT %(most)s FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING written, merchant_id, created_at,
            %(scopes)s::jsonb ->> split_part(type, '.', 1) AS scope
    ), delivery AS (
        INSERT INTO webhooks_outbounddelivery
            (event_id, endpoint_id, status, armed_at, due_at, turn, tries, last_error)
        SELECT written, endpoint.id, 'pending', statement_timestamp(), statement_timestamp(),
            0, 0, ''
        FROM new JOIN webhooks_endpoint endpoint USING (merchant_id)
        WHERE disabled_at IS NULL AND endpoint.created_at <= new.created_at AND scopes ? scope
        ORDER BY written
        ON CONFLICT DO NOTHING RETURNING endpoint_id
    )
    SELECT (SELECT count(*) FROM new), ARRAY(SELECT endpoint_id FROM delivery)
"""
_DUE = """
    SELECT id FROM webhooks_outbounddelivery
    WHERE endpoint_id = %(endpoint)s AND due_at <= statement_timestamp() ORDER BY due_at
"""
_CLAIM = f"""
    UPDATE webhooks_outbounddelivery delivery
    SET turn = turn + 1, tries = tries + 1, sending = true,
        due_at = statement_timestamp() + %(lease)s
    FROM payments_event event, webhooks_endpoint endpoint
    WHERE delivery.id = ({_DUE} LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)
        AND event.written = event_id AND endpoint.id = endpoint_id
    RETURNING delivery.id, turn, tries, armed_at,
        event.id, type, event.created_at, data, order_id,
        url, secret, retired_secrets, disabled_at,
        ({_DUE} OFFSET 1 LIMIT 1) IS NOT NULL
"""
_MARK_DELIVERED = """
    UPDATE webhooks_outbounddelivery
    SET status = 'delivered', due_at = NULL, finished_at = statement_timestamp(), last_error = '',
        sending = false
    WHERE id = %s AND turn = %s
"""


@dataclass(frozen=True)
class DeliveryTurn:
    delivery: OutboundDelivery
    message: Message
    order_id: str | None
    more_are_due: bool


def announce(batch_size: int = 200) -> set[str]:
    """Write the deliveries of every new event. Returns the ids of their endpoints.

    Any number of workers may do so at once.
    """
    endpoint_ids: set[str] = set()
    count = batch_size
    with connection.cursor() as cursor:
        while count == batch_size:
            cursor.execute(_ANNOUNCE, {"most": batch_size, "scopes": json.dumps(EVENT_SCOPES)})
            count, written_for = cursor.fetchone()
            endpoint_ids.update(written_for)
    return endpoint_ids


def _may_see(endpoint: Endpoint, event: Event) -> bool:
    return endpoint.merchant_id == event.merchant_id and event.scope in endpoint.scopes


def _enqueue_delivery(endpoint_id: str) -> None:
    enqueue("webhooks.deliver", endpoint_id, queue="deliveries")


def sweep() -> None:
    enqueue("webhooks.announce", queue="deliveries")
    # One probe of the index for each endpoint, however long a dead one's backlog is.
    for endpoint_id in Endpoint.objects.values_list("id", flat=True):
        due = OutboundDelivery.objects.filter(endpoint_id=endpoint_id, due_at__lte=Now())
        if due.order_by("due_at").values_list("due_at").first():
            _enqueue_delivery(endpoint_id)


def claim_next(endpoint_id: str) -> DeliveryTurn | None:
    values: dict[str, Any] = {"endpoint": endpoint_id, "lease": clock.leases(1)}
    with connection.cursor() as cursor:
        cursor.execute(_CLAIM, values)
        if (row := cursor.fetchone()) is None:
            return None
    delivery_id, turn, tries, armed_at, event_id, kind, created_at, data, order_id, *rest = row
    url, secret, retired, disabled_at, more_are_due = rest
    endpoint = Endpoint(id=endpoint_id, secret=secret, retired_secrets=json.loads(retired))
    if disabled_at:
        # It was written while its endpoint was being disabled.
        cancel_deliveries(endpoint)
        return None
    event = Event(id=event_id, type=kind, created_at=created_at, data=json.loads(data))
    message = Message(
        url=url,
        event_id=event_id,
        body=json.dumps(show(EventSerializer, event), separators=(",", ":"), ensure_ascii=False),
        secrets=signing_secrets(endpoint),
    )
    delivery = OutboundDelivery(
        id=delivery_id, endpoint=endpoint, turn=turn, tries=tries, armed_at=armed_at
    )
    return DeliveryTurn(delivery, message, order_id, more_are_due)


def record(turn: DeliveryTurn, error: str) -> None:
    delivery = turn.delivery
    if not error:
        change(_MARK_DELIVERED, delivery.pk, delivery.turn)
        return
    with logging_ids(order=turn.order_id):
        event_id = turn.message.event_id
        logger.warning("Could not deliver %s to %s: %s", event_id, delivery.endpoint_id, error)
    pending = OutboundDelivery.objects.filter(
        id=delivery.pk, turn=delivery.turn, status=Status.PENDING
    )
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
