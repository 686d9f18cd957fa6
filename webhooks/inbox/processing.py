"""Following stored webhooks until each is processed, or parked for a person."""

import logging
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from idempotency.problems import DATABASE_DOWN
from payments.logs import logging_ids
from payments.models.rows import change
from payments.providers.facts import Notification
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.registry import account_names
from payments.sentences import Sentence
from payments.services.base import clock
from payments.services.base.errors import why_unavailable
from payments.services.base.history import note
from payments.services.base.queue import enqueue
from payments.services.sync import follow_notification, order_id_for
from webhooks.models import InboundDelivery

logger = logging.getLogger(__name__)

Status = InboundDelivery.Status

# About half an hour of back-off, by default.
MAX_STRIKES = 12
# A weekend's outage heals by itself; a key that nobody mends ends in front of a person.
LONGEST_OUTAGE = timedelta(days=3)
STUCK_AFTER_LEASES = 5
# Per provider, so that one provider's backlog hides no other's work.
_BATCH = 500

# The strike is counted beforehand, or an event that kills its worker would never be parked.
_CLAIM = """
    UPDATE webhooks_inbounddelivery
    SET turn = turn + 1, tries = tries + 1, strikes = strikes + 1,
        due_at = statement_timestamp() + %s
    WHERE id = %s AND due_at <= statement_timestamp() AND strikes < %s
    RETURNING id, provider, event_type, cue, order_id, armed_at, turn, tries, strikes
"""
_FINISH = """
    UPDATE webhooks_inbounddelivery
    SET status = 'processed', due_at = NULL, finished_at = statement_timestamp(), last_error = '',
        order_id = %s
    WHERE id = %s AND turn = %s
"""

_CUT_SHORT = Sentence(
    "webhook.cut_short", "Its last try was cut short: the worker stopped or froze."
)
_DATABASE = Sentence("webhook.database", "The database was busy or out of reach (%(error)s)")
_OUR_FAULT = Sentence("webhook.our_fault", "Processing failed (%(error)s). See the worker's log.")
_NOT_SHOWN = Sentence("webhook.not_shown", "The provider does not show what the webhook announced.")


@dataclass(frozen=True)
class _Setback:
    reason: str
    is_outage: bool = False
    wait_seconds: float = 0


def sweep() -> None:
    """Wake a worker for every due webhook. It changes no row, so two sweeps do no harm."""
    for provider in account_names():
        due = InboundDelivery.objects.filter(provider=provider, due_at__lte=Now())
        for delivery_id in due.order_by("due_at").values_list("id", flat=True)[:_BATCH]:
            enqueue("webhooks.process", delivery_id, queue=provider)


def process(delivery_id: int) -> None:
    values = [clock.leases(1), delivery_id, MAX_STRIKES]
    delivery = next(iter(InboundDelivery.objects.raw(_CLAIM, values)), None)
    if delivery is None:
        _park_if_struck_out(delivery_id)
        return
    if setback := _follow(delivery):
        _try_later(delivery, setback)
    else:
        change(_FINISH, delivery.order_id, delivery_id, delivery.turn)


def _park_if_struck_out(delivery_id: int) -> None:
    due = InboundDelivery.objects.filter(id=delivery_id, due_at__lte=Now())
    struck_out = due.filter(strikes__gte=MAX_STRIKES)
    if delivery := struck_out.defer("body").first():
        _park(struck_out, delivery, _CUT_SHORT())


def _follow(delivery: InboundDelivery) -> _Setback | None:
    try:
        notification = Notification(**delivery.cue)
        delivery.order_id = delivery.order_id or order_id_for(delivery.provider, notification)
        with logging_ids(order=delivery.order_id):
            is_shown = follow_notification(delivery.provider, notification)
        # The look-up may have been the first that we heard of this payment.
        delivery.order_id = delivery.order_id or order_id_for(delivery.provider, notification)
    except LookUpNotAllowed as error:
        return _Setback(why_unavailable(error))
    except Unavailable as error:
        return _Setback(
            why_unavailable(error), is_outage=True, wait_seconds=error.retry_after_seconds
        )
    except DATABASE_DOWN as error:
        reason = _DATABASE(error=type(error).__name__)
        return _Setback(reason, is_outage=True)
    except Exception as error:
        logger.exception("Could not process the webhook %s", delivery)
        # The error's name alone: its text can quote a row, secrets included.
        return _Setback(_OUR_FAULT(error=type(error).__name__))
    return None if is_shown else _Setback(_NOT_SHOWN())


def _try_later(delivery: InboundDelivery, setback: _Setback) -> None:
    ours = InboundDelivery.objects.filter(id=delivery.pk, turn=delivery.turn)
    strikes = delivery.strikes - (1 if setback.is_outage else 0)
    if strikes >= MAX_STRIKES or clock.now() - delivery.armed_at > LONGEST_OUTAGE:
        _park(ours, delivery, setback.reason)
        return
    wait = max(clock.back_off(delivery.tries - 1), timedelta(seconds=setback.wait_seconds))
    ours.update(
        due_at=Now() + wait, strikes=strikes, last_error=setback.reason, order_id=delivery.order_id
    )


def _park(ours: QuerySet[InboundDelivery], delivery: InboundDelivery, reason: str) -> None:
    if ours.update(
        status=Status.PARKED,
        turn=F("turn") + 1,
        due_at=None,
        finished_at=Now(),
        last_error=reason,
        order_id=delivery.order_id,
    ):
        with logging_ids(order=delivery.order_id):
            logger.error("Parked the webhook %s: %s", delivery, reason)


@transaction.atomic
def reprocess(delivery: InboundDelivery, *, source: str, reason: str = "") -> None:
    """Have a worker look again, with a clean slate. That is safe in any status."""
    note(
        "staff.reprocess_webhook",
        subject_id=f"webhook:{delivery.pk}",
        order_id=delivery.order_id,
        source=source,
        detail=reason,
    )
    InboundDelivery.objects.filter(id=delivery.pk).update(
        status=Status.DUE,
        armed_at=Now(),
        due_at=Now(),
        finished_at=None,
        turn=F("turn") + 1,
        tries=0,
        strikes=0,
    )
    enqueue("webhooks.process", delivery.pk, queue=delivery.provider)


def waiting_webhooks() -> QuerySet[InboundDelivery]:
    """Oldest first, so the first one's `armed_at` gives the inbox's lag."""
    return InboundDelivery.objects.filter(status=Status.DUE).order_by("armed_at")


def stuck_webhooks() -> QuerySet[InboundDelivery]:
    """Still being tried, but for longer than a healthy system needs."""
    return waiting_webhooks().filter(armed_at__lte=Now() - clock.leases(STUCK_AFTER_LEASES))


def parked_webhooks() -> QuerySet[InboundDelivery]:
    return InboundDelivery.objects.filter(status=Status.PARKED).order_by("armed_at")
