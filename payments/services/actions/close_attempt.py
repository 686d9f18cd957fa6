"""Getting an order's live attempt out of the way: for another one, or for a cancellation."""

import time

from django.db import transaction

from payments.models import Attempt
from payments.providers.interface import Unavailable
from payments.services.base import clock
from payments.services.base.errors import payment_in_progress, provider_unavailable
from payments.services.base.locks import lock_order
from payments.services.dispatch import send_operation, wait_for_reply
from payments.services.intents import attempts
from payments.services.sync import fetch_attempt
from payments.states import LIVE, UNRESOLVED, AttemptStatus

_WAIT_SECONDS = 3


def close_attempt(attempt: Attempt, source: str, *, insist: bool) -> None:
    """Check the link, close it where possible, and check again. It may turn out to be paid.

    Raises a passing `Refusal` while the customer is in mid-payment or, unless we `insist`, while
    the provider cannot say whether they have paid.
    """
    if attempt.status != AttemptStatus.STARTING:
        _check(attempt, source, insist)
        with transaction.atomic():
            if (current := _lock_if_free(attempt)) is None:
                return
            current.ending = Attempt.Ending.REPLACED
            current.save(update_fields=["ending"])
            closing = attempts.ask_to_close(current, head_start=clock.back_off(0))
        if closing:
            send_operation(closing.id, eager=True)
            closing = wait_for_reply(closing.id, time.monotonic() + _WAIT_SECONDS)
            if closing.status in UNRESOLVED and not insist:
                raise provider_unavailable(attempt.provider)
            # The customer may have paid between the first check and the closing.
            _check(attempt, source, insist)
    with transaction.atomic():
        current = _lock_if_free(attempt)
        # One that started meanwhile has a link that someone may hold: the caller goes round again.
        if current and (current.ending or current.status == AttemptStatus.STARTING):
            attempts.leave(current, Attempt.Ending.REPLACED, source)


def _check(attempt: Attempt, source: str, insist: bool) -> None:
    try:
        fetch_attempt(attempt, source)
    except Unavailable as error:
        if not insist:
            raise provider_unavailable(attempt.provider) from error


def _lock_if_free(attempt: Attempt) -> Attempt | None:
    # With another turn, it was left and reopened meanwhile, and is now a later choice.
    same = lock_order(attempt.order_id).attempts.filter(id=attempt.id, turn=attempt.turn)
    current = same.filter(status__in=LIVE).first()
    if current and attempts.holds_order(current):
        raise payment_in_progress()
    return current
