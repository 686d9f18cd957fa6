"""Finding due rows, and polling open things. This is what makes a lost message harmless."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import OperationalError
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from payments.logs import logging_ids
from payments.models import (
    Attempt,
    Case,
    CatchUp,
    Dispute,
    Merchant,
    Operation,
    Order,
    Payment,
    Payout,
    PayoutRun,
    PayoutSchedule,
    Refund,
)
from payments.providers.interface import Unavailable
from payments.providers.registry import account_names
from payments.providers.requests import CloseLink
from payments.sentences import Sentence, account, label
from payments.services.apply import due_balances
from payments.services.base import clock
from payments.services.base.cases import open_case
from payments.services.base.events import number_events
from payments.services.base.history import order_id_of
from payments.services.base.installation import holds_expiry
from payments.services.base.queue import enqueue
from payments.services.intents import attempts, lanes
from payments.services.intents.funds import due_funds
from payments.services.sync import fetch
from payments.services.sync.recovery import watch_for_restore
from payments.states import LIVE, AttemptStatus, OperationStatus, OrderStatus, PaymentStatus

logger = logging.getLogger(__name__)

Polled = Attempt | Payment | Refund | Payout | Dispute

# Each kind is polled for this long, after which reconciliation covers it.
_POLLED: dict[str, tuple[type[Polled], timedelta]] = {
    "attempt": (Attempt, attempts.WATCHED_FOR),
    "payment": (Payment, timedelta(days=31)),
    "refund": (Refund, timedelta(days=45)),
    "payout": (Payout, timedelta(days=31)),
    "dispute": (Dispute, timedelta(days=120)),
}
# Per provider and kind, so that one provider's backlog hides no other's work.
_BATCH = 500
# Not every provider shows that a link is closed, and a try made just before may show late. So a
# link that we closed is read this many leases afterwards, and then left to reconciliation.
_READS_AFTER_CLOSING = (1, 10)

_STILL_PENDING = Sentence(
    "transfer.still_pending", "The %(kind)s is still pending at %(provider)s after %(days)s days."
)
_STILL_CLEARING = Sentence(
    "payment.still_clearing",
    "The payment is still in progress at %(provider)s after %(days)s days.",
)


def enqueue_due_work() -> None:
    """Wake a worker for everything that is due. Each task claims its row, so repeats do no harm."""
    # A sweep that froze may hold its lock. Each decision reads the signs itself, so work can go on.
    with suppress(OperationalError):
        watch_for_restore()
    for task, arguments, queue in due_work():
        enqueue(task, *arguments, queue=queue)
    for merchant in Merchant.objects.all():
        number_events(merchant)


def due_work() -> Iterator[tuple[str, list[str], str]]:
    """The task, arguments and queue for each due row."""
    for operation_id, provider in _due(Operation):
        yield "payments.send", [operation_id], provider
    for kind, (model, _) in _POLLED.items():
        for row_id, provider in _due(model):
            yield "payments.poll", [kind, row_id], provider
    is_due = Q(due_at__lte=Now())
    for catch_up_id, provider in CatchUp.objects.filter(is_due).values_list("id", "provider"):
        yield "payments.catch_up", [str(catch_up_id)], provider
    for seller_id, currency in due_balances().values_list("seller_id", "currency")[:_BATCH]:
        yield "payments.pay_balance", [seller_id, currency], "celery"
    for schedule_id in PayoutSchedule.objects.filter(is_due).values_list("id", flat=True):
        yield "payments.start_scheduled_run", [str(schedule_id)], "celery"
    for run_id in PayoutRun.objects.filter(is_due).values_list("id", flat=True)[:_BATCH]:
        yield "payments.advance_run", [run_id], "celery"
    for name, lane in lanes.due_lanes():
        yield lanes.TASK, [name, str(lane)], name
    for funds_id, provider in due_funds().order_by("id").values_list("id", "provider"):
        yield "payments.check_funds", [str(funds_id)], provider
    if holds_expiry():
        return
    for order_id in expired_orders().order_by("expires_at").values_list("id", flat=True)[:_BATCH]:
        yield "payments.expire", [order_id], "celery"


def expired_orders() -> QuerySet[Order]:
    """The open orders that are past their time, and due for a try at cancelling them."""
    expired = Order.objects.filter(status=OrderStatus.OPEN, expires_at__lte=Now())
    return expired.exclude(expiry_due_at__gt=Now())


def poll_soon(order: Order) -> None:
    """The customer says that they are done, so the back-off of their link starts again."""
    soon = Now() + clock.back_off(0)
    order.attempts.filter(status__in=LIVE, due_at__gt=soon).update(due_at=soon, polls=0)


def _due(model: type[Operation | Polled]) -> Iterator[tuple[str, str]]:
    """Ids and providers. Only in a backlog does each provider need a query of its own."""
    due = model.objects.filter(due_at__lte=Now()).order_by("due_at").values_list("id", "provider")
    due = due.filter(lanes.OUTSIDE_RUNS.get(model, Q()))
    rows = list(due.filter(provider__in=account_names())[:_BATCH])
    if len(rows) == _BATCH:
        rows = [row for name in account_names() for row in due.filter(provider=name)[:_BATCH]]
    return ((str(row_id), provider) for row_id, provider in rows)


def poll_row(kind: str, row_id: str) -> None:
    model, life = _POLLED[kind]
    row = model.objects.filter(id=row_id, due_at__lte=Now()).first()
    if row is None:
        return
    until = attempts.watched_until(row) if isinstance(row, Attempt) else row.created_at + life
    now, wait = clock.now(), clock.back_off(row.polls + 1)
    if isinstance(row, Attempt) and row.status not in LIVE and not row.processing_since:
        wait = _wait_for_left_link(row, now, wait)
    is_last = now > until
    next_time = None if is_last else Now() + wait
    same_turn = model.objects.filter(id=row_id, due_at=row.due_at)
    if not same_turn.update(due_at=next_time, polls=row.polls + 1):
        return
    with logging_ids(order=order_id_of(row)):
        try:
            _check(row)
        except Unavailable as error:
            logger.warning("Could not poll %s: %s", row_id, error)
            if error.retry_after_seconds:
                later = Now() + timedelta(seconds=error.retry_after_seconds)
                model.objects.filter(id=row_id, due_at__lt=later).update(due_at=later)
    if is_last and model.objects.filter(id=row_id, status="pending").exists():
        detail = _STILL_PENDING(
            kind=label("kind", kind), provider=account(row.provider), days=life.days
        )
        open_case(Case.Kind.ATTENTION, row_id, detail, order_id=order_id_of(row), occasion="slow")
    if is_last and isinstance(row, Attempt):
        _report_if_still_clearing(row)


def _wait_for_left_link(attempt: Attempt, now: datetime, usual: timedelta) -> timedelta:
    """Only a link that can still pay its order is worth asking after every hour."""
    reads = _reads_after_closing(attempt)
    if to_come := [moment for moment in reads if moment > now]:
        return to_come[0] - now
    if not reads and attempt.has_link and attempt.order.status == OrderStatus.OPEN:
        return usual
    age = now - (attempt.reused_at or attempt.created_at)
    return max(usual, min(age, attempts.watched_until(attempt) - now))


def _reads_after_closing(attempt: Attempt) -> list[datetime]:
    """Empty unless the provider has confirmed that it closed the link."""
    closings = attempt.operations.filter(kind=CloseLink.kind, status=OperationStatus.ACCEPTED)
    if attempt.status in LIVE or (closing := closings.first()) is None:
        return []
    closed_at = closing.last_sent_at or closing.created_at
    return [closed_at + clock.leases(count) for count in _READS_AFTER_CLOSING]


def _report_if_still_clearing(attempt: Attempt) -> None:
    attempt.refresh_from_db()
    if attempt.clearing and attempt.status != AttemptStatus.SUCCEEDED and not attempt.due_at:
        days = attempts.CLEARING_WATCHED_FOR.days
        detail = _STILL_CLEARING(provider=account(attempt.provider), days=days)
        open_case(
            Case.Kind.ATTENTION, attempt.id, detail, order_id=attempt.order_id, occasion="slow"
        )


def _check(row: Polled) -> None:
    if isinstance(row, Attempt):
        _check_link(row)
    elif isinstance(row, Payment) and row.status == PaymentStatus.SUCCEEDED:
        if row.unexplained:
            fetch.fetch_repayments(row, "poll")
        else:
            fetch.fetch_refunds(row, "poll")
        Payment.objects.filter(id=row.id, unexplained=False).update(due_at=None)
    elif isinstance(row, Payment):
        fetch.fetch_payment(row, "poll")
    elif isinstance(row, Dispute):
        fetch.fetch_dispute(row.payment, row.provider_id, row.amount, "poll")
    else:
        fetch.fetch_transfer(row, "poll")


def _check_link(attempt: Attempt) -> None:
    """Read it, and stop polling it if it can take no more money."""
    reads = _reads_after_closing(attempt)
    is_long_closed = bool(reads) and reads[-1] <= clock.now()
    link = fetch.fetch_attempt(attempt, "poll")
    if link is None or any(paid.touched for paid in link.payments):
        return
    if link.status == "closed":
        Attempt.objects.filter(id=attempt.id).update(due_at=None)
    elif is_long_closed:
        Attempt.objects.filter(id=attempt.id, processing_since=None).update(due_at=None)
