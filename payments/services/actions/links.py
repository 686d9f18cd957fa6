"""Which of an order's links a checkout gives again, and when the order may have a new one.

Anyone who has the `pay_url` can check out, so new links are limited, and the last ones are spaced
out: neither a stranger nor a failing provider can use them all up in a few minutes.

`history` is always the result of `in_turn`. Whatever changes an attempt needs its order's lock.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction

from payments.models import Attempt, Order
from payments.providers.interface import Unavailable
from payments.providers.registry import rules_of
from payments.sentences import Sentence, account
from payments.services.base import clock
from payments.services.base.errors import Refusal
from payments.services.base.history import move
from payments.services.base.locks import lock_order
from payments.services.sync import fetch_attempt
from payments.states import AttemptStatus

# An attempt that never got a link counts too: it is in every answer, and may have made one.
MOST_ATTEMPTS = 25
# After these, an account waits one lease between two attempts, and twice as long for each one more.
ATTEMPTS_WITHOUT_WAIT = 15
# Not every provider says when its links lapse, so an old one is replaced if that is allowed.
_LINK_LIFE = timedelta(hours=24)

_NO_MORE = Sentence(
    "checkout.no_more_attempts",
    "The order has had %(most)s attempts, and gets no new link. Its `pay_url` offers any link that "
    "is still open. If none will do, cancel the order and create a new one.",
)
_NOT_YET = Sentence(
    "checkout.too_many_attempts",
    "The order has had too many attempts, and gets no new link at %(provider)s for %(seconds)s s. "
    "Its `pay_url` offers what can be used now. Or wait, and check out with a new Idempotency-Key.",
)
_REOPENED = Sentence("checkout.reopened", "The customer came back to this link.")


class Way(NamedTuple):
    """How a customer asks to pay."""

    provider: str
    flow: str
    method: str

    def is_served_by(self, attempt: Attempt) -> bool:
        any_method = not (self.method and attempt.method)
        same_way = (attempt.provider, attempt.flow) == (self.provider, self.flow)
        return same_way and (any_method or attempt.method == self.method)


def in_turn(order: Order) -> list[Attempt]:
    """Its attempts, with the one that the customer chose last at the end."""
    return sorted(order.all_attempts(), key=lambda attempt: attempt.place)


def next_turn(history: Sequence[Attempt]) -> int:
    return history[-1].place + 1 if history else 1


# The limit


def is_used_up(history: Sequence[Attempt]) -> bool:
    return _counted(history) >= MOST_ATTEMPTS


def require_room(history: Sequence[Attempt], provider: str) -> None:
    """Call this before the live link is closed, so that a refusal leaves that one payable."""
    if refusal := _refusal_of_new_link(history, provider):
        raise refusal


def allows(history: Sequence[Attempt], way: Way) -> bool:
    """Whether a checkout would get a link, old or new."""
    return not _refusal_of_new_link(history, way.provider) or bool(_reusable(history, way))


def _refusal_of_new_link(history: Sequence[Attempt], provider: str) -> Refusal | None:
    if is_used_up(history):
        return Refusal("too_many_attempts", _NO_MORE(most=MOST_ATTEMPTS))
    beyond = _counted(history) - ATTEMPTS_WITHOUT_WAIT
    made_there = [attempt.created_at for attempt in history if attempt.provider == provider]
    if beyond < 0 or not made_there:
        return None
    seconds = math.ceil((max(made_there) + clock.leases(2**beyond) - clock.now()).total_seconds())
    if seconds <= 0:
        return None
    return Refusal("too_many_attempts", _NOT_YET(provider=account(provider), seconds=seconds))


def _counted(history: Sequence[Attempt]) -> int:
    """Not those from before there was a limit, or an upgrade would leave orders unpayable."""
    return sum(attempt.turn is not None for attempt in history)


# Giving a link again


def to_reuse(history: Sequence[Attempt], way: Way) -> Attempt | None:
    """The attempt, live or left, that serves in place of a new one."""
    for attempt in _reusable(history, way):
        if not _is_old(attempt) or _refusal_of_new_link(history, way.provider):
            return attempt
    return None


def to_reopen(history: Sequence[Attempt], number: int) -> Attempt | None:
    """The attempt with this number, if we left it and its link can still be given again."""
    return next((a for a in history if a.number == number and _was_left_open(a)), None)


def read_before_reopening(order_id: str, number: int, source: str) -> None:
    """It may have been paid, or have lapsed, and then the live link must not be closed for it."""
    attempt = Attempt.objects.get(order_id=order_id, number=number)
    with suppress(Unavailable):
        link = fetch_attempt(attempt, source)
        if link and link.status == "closed" and not link.payments:
            with transaction.atomic():
                left = lock_order(order_id).attempts.filter(status=AttemptStatus.CLOSED)
                left.filter(number=number).update(ending=Attempt.Ending.EXPIRED)


def reopen(attempt: Attempt, turn: int, source: str) -> Attempt:
    """Make a link that we left the live one. Its new turn shuts out checkouts begun earlier."""
    attempt.turn, attempt.ending = turn, ""
    _watch_anew(attempt)
    status = AttemptStatus.PROCESSING if attempt.processing_since else AttemptStatus.OPEN
    move(attempt, status, source, _REOPENED())
    return attempt


def keep_watching(live: Attempt) -> None:
    """An old link that is given again would otherwise go unpolled while the customer pays it."""
    if _is_old(live):
        _watch_anew(live)
        live.save(update_fields=["reused_at", "due_at", "polls"])


def _reusable(history: Sequence[Attempt], way: Way) -> list[Attempt]:
    """The latest choice first."""
    served = filter(way.is_served_by, reversed(history))
    return [attempt for attempt in served if attempt.is_offered or _was_left_open(attempt)]


def _was_left_open(attempt: Attempt) -> bool:
    """Never one that we asked to close: even if that call failed, it may yet take effect."""
    return (
        attempt.ending in (Attempt.Ending.REPLACED, Attempt.Ending.LOST)
        and attempt.status != AttemptStatus.SUCCEEDED
        and attempt.has_link
        and not rules_of(attempt.provider).closes_links
    )


def _is_old(attempt: Attempt) -> bool:
    return clock.now() - attempt.created_at >= _LINK_LIFE


def _watch_anew(attempt: Attempt) -> None:
    attempt.reused_at = clock.now()
    attempt.due_at, attempt.polls = attempt.reused_at + clock.back_off(0), 0
