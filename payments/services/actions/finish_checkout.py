"""The part of a checkout that calls providers. It is safe to repeat and to overlap."""

import math
import time
from contextlib import suppress
from uuid import UUID

from django.db import transaction

from payments.models import Attempt, Order
from payments.providers.interface import Unavailable
from payments.providers.outcomes import EMAIL_REFUSED
from payments.providers.transport import waiting_at_most
from payments.sentences import Sentence, account, label
from payments.services.actions import links
from payments.services.actions.checkout import SOURCE, Checkout
from payments.services.actions.close_attempt import close_attempt
from payments.services.actions.orders import has_expired, require_payable
from payments.services.base import clock
from payments.services.base.errors import Refusal, payment_in_progress, provider_unavailable
from payments.services.base.locks import lock_order
from payments.services.dispatch import send_operation, wait_for_reply
from payments.services.intents import attempts, limits
from payments.services.sync import fetch_attempt
from payments.states import AttemptStatus, OperationStatus

# One request goes on trying for this long, and this often, before it answers "retry".
_PATIENCE_SECONDS = 3
_SENDS = 3
# How long a provider gets to tell of an old link, when we would go on without its answer.
_LAST_CHANCE_SECONDS = 5

_SUPERSEDED = Sentence(
    "checkout.superseded",
    "Another checkout of this order has taken over. "
    "To pay this way after all, check out again with a new Idempotency-Key.",
)
_REFUSED = Sentence(
    "checkout.refused",
    "%(provider)s refused to start the payment (%(cause)s). "
    "The order can still be paid: check out again with a new Idempotency-Key.",
)


def finish_checkout(checkout: Checkout, age_seconds: float) -> Attempt:
    """The live attempt, with its link and its order. Raises a `Refusal`, maybe a passing one."""
    until = time.monotonic() + _PATIENCE_SECONDS
    # A dead provider may hold the customer up for one lease, and no longer.
    seconds_left = max(clock.leases(1).total_seconds() - age_seconds, 0)
    sends, is_fresh = 0, False
    # On the request's first run, `begin_checkout` has only just checked everything.
    if checkout.starts and not age_seconds:
        started = _start(checkout, UUID(checkout.starts), age_seconds)
        if started and started.is_offered and not has_expired(started.order):
            return started
        sends, is_fresh = 1, True
    if checkout.reopens:
        with waiting_at_most(_LAST_CHANCE_SECONDS):
            links.read_before_reopening(checkout.order, checkout.reopens, SOURCE)
    while True:
        attempt = _current_attempt(checkout)
        if attempt.place == checkout.replaces:
            with waiting_at_most(seconds_left + _LAST_CHANCE_SECONDS):
                close_attempt(attempt, SOURCE, insist=not seconds_left)
        elif attempt.status == AttemptStatus.STARTING:
            if sends == _SENDS or (sends and time.monotonic() > until):
                raise _not_yet(checkout, age_seconds)
            _start(checkout, attempt.marker, age_seconds)
            sends, is_fresh = sends + 1, True
        elif is_fresh:
            return attempt
        else:
            # A link that we already had may have been paid, or have expired, unannounced.
            with suppress(Unavailable), waiting_at_most(_LAST_CHANCE_SECONDS):
                fetch_attempt(attempt, SOURCE)
            is_fresh = True


@transaction.atomic
def _current_attempt(checkout: Checkout) -> Attempt:
    """The live attempt, if it is this checkout's to show or to replace; else the next one."""
    order = lock_order(checkout.order)
    order.load_attempts()
    require_payable(order)
    history = links.in_turn(order)
    live = attempts.live_attempt(order)
    earlier = links.to_reopen(history, checkout.reopens)
    if live and live.place == checkout.replaces:
        if not earlier:
            links.require_room(history, checkout.provider)
        return live
    since = [attempt for attempt in history if attempt.place >= checkout.first]
    own = [attempt for attempt in since if checkout.way.is_served_by(attempt)]
    if live and live in own and not live.ending:
        return live
    # A late finisher must not take the order from a choice that the customer made since.
    if live or any(attempt.ending == Attempt.Ending.REPLACED for attempt in since):
        raise Refusal("checkout_superseded", _SUPERSEDED())
    if own and _is_refused_for_good(own[-1], order):
        provider, cause = account(checkout.provider), label("failure", own[-1].failure_code)
        raise Refusal("provider_refused", _REFUSED(provider=provider, cause=cause))
    if any(attempt.clearing and attempts.holds_order(attempt) for attempt in history):
        raise payment_in_progress()
    turn = links.next_turn(history)
    if earlier:
        return links.reopen(earlier, turn, SOURCE)
    links.require_room(history, checkout.provider)
    return attempts.start_attempt(order, checkout.provider, checkout.flow, checkout.method, turn)


def _is_refused_for_good(attempt: Attempt, order: Order) -> bool:
    """A provider that refused an email address which it can do without is asked again."""
    if attempt.failure_code == EMAIL_REFUSED:
        return limits.lacks_email(attempt.provider, order)
    return attempt.ending == Attempt.Ending.REFUSED


def _start(checkout: Checkout, operation_id: UUID, age_seconds: float) -> Attempt | None:
    """Returns the attempt if it was this very call that got its link."""
    if started := send_operation(operation_id, eager=True):
        return started
    operation = wait_for_reply(operation_id, time.monotonic() + _PATIENCE_SECONDS)
    if operation.status == OperationStatus.QUEUED:
        throttled = (operation.throttled_until or operation.created_at) - clock.now()
        raise _not_yet(checkout, age_seconds, throttled.total_seconds())
    return None


def _not_yet(checkout: Checkout, age_seconds: float, at_least: float = 0) -> Refusal:
    retry_after = max(1, min(age_seconds / 4, 30), at_least)
    return provider_unavailable(checkout.provider, math.ceil(retry_after))
