"""Opening and leaving an order's attempts. Every function here runs under the order's lock."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models.functions import Now

from payments.models import Attempt, Operation, Order
from payments.providers.registry import ADAPTERS
from payments.providers.requests import CloseLink, StartPayment
from payments.services.base import clock
from payments.services.base.history import move
from payments.services.intents import operations
from payments.states import LIVE, AttemptStatus, OperationStatus

# Long enough to find the phone and type a PIN; a prompt left unanswered must not hold for ever.
HOLD_LEASES = 5


def marker_for(order: Order, number: int) -> UUID:
    return order.merchant.derive("payment", order.reference, number)


def live_attempt(order: Order) -> Attempt | None:
    return order.attempts.filter(status__in=LIVE).first()


def next_number(order: Order) -> int:
    last = order.attempts.last()
    return last.number + 1 if last else 1


def add_attempt(order: Order, number: int, provider: str, flow: str, **fields: object) -> Attempt:
    return order.attempts.create(
        # Not the marker itself: whoever knows a Paystack reference can open its payment page.
        id=f"att_{order.merchant.derive('attempt', order.reference, number).hex}",
        number=number,
        marker=marker_for(order, number),
        provider=provider,
        flow=flow,
        **fields,
    )


def start_attempt(order: Order, provider: str, flow: str) -> Attempt:
    attempt = add_attempt(order, next_number(order), provider, flow)
    stand_in = settings.PAYONCE_FALLBACK_EMAIL if ADAPTERS[provider].rules.needs_email else ""
    request = StartPayment(
        key=str(attempt.marker),
        amount=order.amount,
        currency=order.currency,
        flow=flow,
        manual_capture=order.capture == "manual",
        description=order.description or order.reference,
        return_url=f"{order.pay_url}/return",
        email=order.customer_email or stand_in,
        phone=order.customer_phone,
        name=order.customer_name,
        order=order.id,
    )
    operations.queue(request, attempt, head_start=clock.leases(1))
    return attempt


def holds_order(attempt: Attempt) -> bool:
    """Whether the customer is in mid-payment, and has not been for too long."""
    return (
        attempt.status == AttemptStatus.PROCESSING
        and attempt.processing_since is not None
        and clock.now() < attempt.processing_since + clock.leases(HOLD_LEASES)
    )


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
    if not (ADAPTERS[attempt.provider].rules.closes_links and (attempt.provider_id or attempt.url)):
        return None
    key = attempt.order.merchant.derive("close", attempt.order.reference, attempt.number)
    request = CloseLink(key=str(key), link_id=attempt.provider_id, url=attempt.url)
    existing = Operation.objects.filter(id=key).first()
    return existing or operations.queue(request, attempt, head_start=head_start)
