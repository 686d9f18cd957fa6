"""Opening and leaving an order's attempts. Whatever changes one runs under the order's lock."""

from bisect import insort
from datetime import datetime, timedelta
from operator import attrgetter
from uuid import UUID

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now

from payments.models import Attempt, Operation, Order
from payments.phones import dialable
from payments.providers.registry import rules_of
from payments.providers.requests import CloseLink, StartPayment
from payments.services.base import clock
from payments.services.base.history import move
from payments.services.intents import limits, operations
from payments.states import LIVE, AttemptStatus, OperationStatus

# Long enough to find the phone and type a PIN; a prompt left unanswered must not hold for ever.
HOLD_LEASES = 5
# A link, or a payment in progress on it, is watched for this long. A bank debit takes weeks.
WATCHED_FOR = timedelta(days=3)
CLEARING_WATCHED_FOR = timedelta(days=31)


def marker_for(order: Order, number: int) -> UUID:
    return order.merchant.derive("payment", order.reference, number)


def live_attempt(order: Order) -> Attempt | None:
    return next((attempt for attempt in order.all_attempts() if attempt.status in LIVE), None)


def next_number(order: Order) -> int:
    return max((attempt.number for attempt in order.all_attempts()), default=0) + 1


def add_attempt(order: Order, number: int, provider: str, flow: str, **fields: object) -> Attempt:
    attempt = Attempt.objects.create(
        order=order,
        # Not the marker itself: whoever knows a Paystack reference can open its payment page.
        id=f"att_{order.merchant.derive('attempt', order.reference, number).hex}",
        number=number,
        marker=marker_for(order, number),
        provider=provider,
        flow=flow,
        **fields,
    )
    if hasattr(order, "loaded_attempts"):
        insort(order.loaded_attempts, attempt, key=attrgetter("number"))
    return attempt


def start_attempt(order: Order, provider: str, flow: str, method: str, turn: int) -> Attempt:
    attempt = add_attempt(order, next_number(order), provider, flow, method=method, turn=turn)
    request = StartPayment(
        key=str(attempt.marker),
        amount=order.amount,
        currency=order.currency,
        flow=flow,
        manual_capture=order.capture == "manual",
        description=order.description or order.reference,
        return_url=f"{order.pay_url}/return",
        email=limits.email_for(provider, order),
        phone=dialable(order.customer_phone),
        name=order.customer_name,
        order=order.id,
        preselect=limits.code_of(method, provider, order),
    )
    operations.queue(request, attempt, head_start=clock.leases(1))
    return attempt


def holds_order(attempt: Attempt) -> bool:
    """Whether a payment in progress keeps the order from another checkout, or a cancellation.

    One that is clearing does until its verdict. A prompt does for a few minutes, since the
    customer may have walked away from it.
    """
    if attempt.processing_since is None or not awaits_verdict(attempt):
        return False
    return attempt.clearing or clock.now() < attempt.processing_since + clock.leases(HOLD_LEASES)


def awaits_verdict(attempt: Attempt) -> bool:
    """Whether a payment was in progress when we last looked, even on a link that we left."""
    left = attempt.status == AttemptStatus.CLOSED and attempt.due_at is not None
    return (
        (left or attempt.status == AttemptStatus.PROCESSING)
        and attempt.processing_since is not None
        and clock.now() < watched_until(attempt)
    )


def watched_until(attempt: Attempt) -> datetime:
    since = max(filter(None, [attempt.created_at, attempt.reused_at, attempt.processing_since]))
    return since + (CLEARING_WATCHED_FOR if attempt.clearing else WATCHED_FOR)


def clears_on_a_left_link(order: Order) -> bool:
    """We may leave a link while its provider is down, and only then learn of a debit on it."""
    left = order.attempts.filter(status=AttemptStatus.CLOSED, clearing=True)
    return any(map(awaits_verdict, left))


def possibly_paid(order: Order) -> list[Attempt]:
    """Those whose link someone may hold, unless it is closed and has been read since."""
    closing = Operation.objects.filter(kind=CloseLink.kind, status=OperationStatus.ACCEPTED)
    closed = Q(ending=Attempt.Ending.EXPIRED) | Exists(closing.filter(attempt=OuterRef("id")))
    links = order.attempts.exclude(url="", client_secret="").exclude(closed & Q(due_at=None))
    return list(links.exclude(status=AttemptStatus.SUCCEEDED))


def leave(attempt: Attempt, ending: Attempt.Ending, source: str) -> None:
    """Stop counting an attempt as live. It is closed where possible, and watched in any case."""
    attempt.ending = attempt.ending or ending
    unsent = attempt.operations.filter(kind=StartPayment.kind, status=OperationStatus.QUEUED)
    operations.end(unsent, OperationStatus.DROPPED)
    if attempt.due_at is None and ending == Attempt.Ending.LOST:
        attempt.due_at = Now() + clock.back_off(0)
    move(attempt, AttemptStatus.CLOSED, source, attempt.ending)
    ask_to_close(attempt)


def ask_to_close(attempt: Attempt, head_start: timedelta = timedelta(0)) -> Operation | None:
    """The attempt's one closing operation, or None if there is no link that can be closed."""
    if not (rules_of(attempt.provider).closes_links and (attempt.provider_id or attempt.url)):
        return None
    key = attempt.order.merchant.derive("close", attempt.order.reference, attempt.number)
    request = CloseLink(key=str(key), link_id=attempt.provider_id, url=attempt.url)
    existing = Operation.objects.filter(id=key).first()
    return existing or operations.queue(request, attempt, head_start=head_start)
