"""Checkout: giving the customer one way to pay, however often they ask.

`begin_checkout` writes the intent in the request's transaction. `finish_checkout` calls the
provider afterwards, and is safe to repeat and to overlap.
"""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from django.db import transaction

from payments.models import Attempt, Order
from payments.phones import contact_phone
from payments.providers.interface import Unavailable
from payments.providers.outcomes import EMAIL_REFUSED
from payments.providers.transport import waiting_at_most
from payments.sentences import Sentence, account, label
from payments.services.actions import links
from payments.services.actions.close_attempt import close_attempt
from payments.services.actions.orders import require_payable
from payments.services.apply import claim_found_payments
from payments.services.base import clock
from payments.services.base.errors import (
    Invalid,
    Refusal,
    payment_in_progress,
    provider_unavailable,
)
from payments.services.base.locks import lock_order
from payments.services.dispatch import send_operation, wait_for_reply
from payments.services.intents import attempts, limits
from payments.services.sync import fetch_attempt
from payments.states import LIVE, AttemptStatus, OperationStatus, OrderStatus

_SOURCE = "checkout"
_ERASED = Sentence("order.erased", "The order's customer has been erased. Create a new order.")
# One request goes on trying for this long, and this often, before it answers "retry".
_PATIENCE_SECONDS = 3
_SENDS = 3
# How long a provider gets to tell of an old link, when we would go on without its answer.
_LAST_CHANCE_SECONDS = 5

_OTHER_AMOUNT = Sentence("checkout.other_amount", "The order is for %(ours)s, not %(theirs)s.")
_NEEDS_EMAIL = Sentence(
    "checkout.needs_email",
    "%(provider)s needs the customer's email address, and one that it has not refused.",
)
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


@dataclass(frozen=True)
class Checkout:
    """A request's intent. It is stored with the request key, so its names are stored data."""

    order: str
    provider: str
    flow: str
    first: int  # attempts from this place on, at its provider, are its own
    replaces: int = 0  # the place of the one other attempt that it may close
    method: str = ""
    reopens: int = 0  # the number of an earlier attempt whose link it gives again, if it can

    @property
    def way(self) -> links.Way:
        return links.Way(self.provider, self.flow, self.method)


@transaction.atomic(savepoint=False)
def begin_checkout(
    order_id: str,
    provider: str,
    flow: str = "hosted",
    amount: int | None = None,
    customer: Mapping[str, str] | None = None,
    method: str = "",
) -> Checkout:
    order = lock_order(order_id)
    # First, because an order that has expired since may have been paid in time.
    if claim_found_payments(order, _SOURCE) and order.status != OrderStatus.OPEN:
        # The finisher refuses it. A refusal here would undo the claim.
        return Checkout(order.id, provider, flow, first=links.next_turn(links.in_turn(order)))
    require_payable(order)
    if amount is not None and amount != order.amount:
        raise Refusal("amount_mismatch", _OTHER_AMOUNT(ours=order.amount, theirs=amount))
    limits.check_payment(provider, order, flow, method)
    is_erased = bool(customer) and hasattr(order, "erased")
    _fill_in(order, {} if is_erased else customer or {})
    if limits.lacks_email(provider, order):
        if hasattr(order, "erased"):
            raise Refusal("order_not_payable", _ERASED())
        raise Invalid("customer.email", _NEEDS_EMAIL(provider=account(provider)))

    history = links.in_turn(order)
    checkout = Checkout(order.id, provider, flow, first=links.next_turn(history), method=method)
    if history and attempts.clears_on_a_left_link(order):
        raise payment_in_progress()
    live = next((attempt for attempt in history if attempt.status in LIVE), None)
    reused = links.to_reuse(history, checkout.way)
    if reused and reused.is_offered:
        links.keep_watching(reused)
        return replace(checkout, first=reused.place)
    if live and attempts.holds_order(live):
        raise payment_in_progress()
    if reused:
        checkout = replace(checkout, reopens=reused.number)
    else:
        links.require_room(history, provider)
    if not (live or reused):
        attempts.start_attempt(order, provider, flow, method, checkout.first)
    return replace(checkout, replaces=live.place) if live else checkout


def finish_checkout(checkout: Checkout, age_seconds: float) -> Attempt:
    """The live attempt, with its link. Raises a `Refusal`, which may be a passing one."""
    until = time.monotonic() + _PATIENCE_SECONDS
    # A dead provider may hold the customer up for one lease, and no longer.
    seconds_left = max(clock.leases(1).total_seconds() - age_seconds, 0)
    sends, is_fresh = 0, False
    if checkout.reopens:
        with waiting_at_most(_LAST_CHANCE_SECONDS):
            links.read_before_reopening(checkout.order, checkout.reopens, _SOURCE)
    while True:
        attempt = _current_attempt(checkout)
        if attempt.place == checkout.replaces:
            with waiting_at_most(seconds_left + _LAST_CHANCE_SECONDS):
                close_attempt(attempt, _SOURCE, insist=not seconds_left)
        elif attempt.status == AttemptStatus.STARTING:
            if sends == _SENDS or (sends and time.monotonic() > until):
                raise _not_yet(checkout, age_seconds)
            _start(checkout, attempt, age_seconds)
            sends, is_fresh = sends + 1, True
        elif is_fresh:
            return attempt
        else:
            # A link that we already had may have been paid, or have expired, unannounced.
            with suppress(Unavailable), waiting_at_most(_LAST_CHANCE_SECONDS):
                fetch_attempt(attempt, _SOURCE)
            is_fresh = True


@transaction.atomic
def _current_attempt(checkout: Checkout) -> Attempt:
    """The live attempt, if it is this checkout's to show or to replace; else the next one."""
    order = lock_order(checkout.order)
    require_payable(order)
    everything = links.in_turn(order)
    live = next((attempt for attempt in everything if attempt.status in LIVE), None)
    earlier = links.to_reopen(everything, checkout.reopens)
    if live and live.place == checkout.replaces:
        if not earlier:
            links.require_room(everything, checkout.provider)
        return live
    since = [attempt for attempt in everything if attempt.place >= checkout.first]
    own = [attempt for attempt in since if checkout.way.is_served_by(attempt)]
    if live and live in own and not live.ending:
        return live
    # A late finisher must not take the order from a choice that the customer made since.
    if live or any(attempt.ending == Attempt.Ending.REPLACED for attempt in since):
        raise Refusal("checkout_superseded", _SUPERSEDED())
    if own and _is_refused_for_good(own[-1], order):
        provider, cause = account(checkout.provider), label("failure", own[-1].failure_code)
        raise Refusal("provider_refused", _REFUSED(provider=provider, cause=cause))
    if any(attempt.clearing and attempts.holds_order(attempt) for attempt in everything):
        raise payment_in_progress()
    turn = links.next_turn(everything)
    if earlier:
        return links.reopen(earlier, turn, _SOURCE)
    links.require_room(everything, checkout.provider)
    return attempts.start_attempt(order, checkout.provider, checkout.flow, checkout.method, turn)


def _is_refused_for_good(attempt: Attempt, order: Order) -> bool:
    """A provider that refused an email address which it can do without is asked again."""
    if attempt.failure_code == EMAIL_REFUSED:
        return limits.lacks_email(attempt.provider, order)
    return attempt.ending == Attempt.Ending.REFUSED


def _start(checkout: Checkout, attempt: Attempt, age_seconds: float) -> None:
    send_operation(attempt.marker, eager=True)
    operation = wait_for_reply(attempt.marker, time.monotonic() + _PATIENCE_SECONDS)
    if operation.status == OperationStatus.QUEUED:
        throttled = (operation.throttled_until or operation.created_at) - clock.now()
        raise _not_yet(checkout, age_seconds, throttled.total_seconds())


def _not_yet(checkout: Checkout, age_seconds: float, at_least: float = 0) -> Refusal:
    retry_after = max(1, min(age_seconds / 4, 30), at_least)
    return provider_unavailable(checkout.provider, math.ceil(retry_after))


def _fill_in(order: Order, customer: Mapping[str, str]) -> None:
    """Add what the order lacks. An email address that a provider refused is as good as none."""
    if customer.get("email") and limits.refusers_of(order.customer_email, order):
        order.customer_email = ""
    if phone := customer.get("phone"):
        customer = {**customer, "phone": contact_phone(phone, order.country, order.currency)}
    missing = {
        f"customer_{name}": value
        for name, value in customer.items()
        if value and not getattr(order, f"customer_{name}")
    }
    for field, value in missing.items():
        setattr(order, field, value)
    order.save(update_fields=missing)
