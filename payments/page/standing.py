"""Where an order stands for its customer. It comes from our records alone."""

from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Literal

from payments.models import Attempt, History, Order
from payments.page.offers import Offer, main_and_spare, offers_for
from payments.providers.registry import rules_of
from payments.services.actions import links
from payments.services.actions.cancellations import EXPIRY
from payments.services.actions.orders import holds_money
from payments.services.base import clock
from payments.services.intents import attempts
from payments.states import LIVE, AttemptStatus, OrderStatus

# Besides these, a state is any status of an order but "open".
State = Literal[
    "payable",
    "no_way",
    "too_many",  # it has no open link, and may not have a new one
    "started",  # a link is out
    "confirming",  # the customer has just come back from it
    "unconfirmed",  # they came back a while ago, and there is still no verdict
    "processing",
    "clearing",
    "review",
    "closing",  # its time is up, and we do not know yet whether it was paid in time
    "expired",
]


class Returned(Enum):
    """When this browser came back from the link that `awaited_attempt` gives."""

    NEVER = 0
    EARLIER = 1
    JUST_NOW = 2


@dataclass(frozen=True)
class Standing:
    state: State | OrderStatus
    # The title of the provider at which a link is out. Any other checkout has to hear from it.
    link_at: str = ""
    # Choosing this gives that link again, not a second one.
    started: Offer | None = None
    offers: list[Offer] = field(default_factory=list)
    declined: bool = False
    # Set if some ways to pay are left out, because the order has had too many attempts.
    limited: Literal["", "for_now", "for_good"] = ""

    @cached_property
    def main_and_spare(self) -> tuple[list[Offer], list[Offer]]:
        main, spare = main_and_spare([self.started, *self.offers] if self.started else self.offers)
        return [offer for offer in main if offer != self.started], spare

    @property
    def first_needing_email(self) -> Offer | None:
        main, spare = self.main_and_spare
        return next((offer for offer in main + spare if offer.needs_email), None)


def awaited_attempt(order: Order) -> Attempt | None:
    """The latest link that a returning customer may have paid, even if we have left it."""
    held = [a for a in attempts.possibly_paid(order) if a.ending != Attempt.Ending.EXPIRED]
    return max(held, key=lambda attempt: attempt.place, default=None)


def standing_of(order: Order, returned: Returned) -> Standing:
    if order.status == OrderStatus.CANCELED and _was_canceled_by_expiry(order):
        return Standing("expired")
    if order.status != OrderStatus.OPEN:
        return Standing(OrderStatus(order.status))
    history = links.in_turn(order)
    if holding := [attempt for attempt in history if attempts.holds_order(attempt)]:
        return Standing("clearing" if any(each.clearing for each in holding) else "processing")
    if holds_money(order):
        return Standing("review")
    if order.expires_at and order.expires_at <= clock.now():
        return Standing("closing" if attempts.possibly_paid(order) else "expired")
    # Providers lag: an unconfirmed try shows as the decline before it, or as nothing at all.
    if returned == Returned.JUST_NOW:
        return Standing("confirming")
    offers = offers_for(order)
    allowed = [offer for offer in offers if links.allows(history, offer.way)]
    standing = _with_offers(history[-1] if history else None, allowed, returned)
    if allowed == offers:
        return standing
    return replace(
        standing,
        state="too_many" if standing.state == "no_way" else standing.state,
        limited="for_good" if links.is_used_up(history) else "for_now",
    )


def _with_offers(last: Attempt | None, offers: list[Offer], returned: Returned) -> Standing:
    if last and last.status in LIVE and last.status != AttemptStatus.STARTING:
        return _with_a_link_out(last, offers, returned)
    if returned == Returned.EARLIER:
        return Standing("unconfirmed", offers=offers)
    # A payment that fails after days takes its link with it.
    declined = bool(last and last.failure_code and last.ending == Attempt.Ending.EXPIRED)
    return Standing("payable" if offers else "no_way", offers=offers, declined=declined)


def _was_canceled_by_expiry(order: Order) -> bool:
    return History.objects.filter(order=order, what="order.canceled", source=EXPIRY).exists()


def _with_a_link_out(attempt: Attempt, offers: list[Offer], returned: Returned) -> Standing:
    same = [o for o in offers if o.provider == attempt.provider and attempt.method in ("", o.kind)]
    return Standing(
        "unconfirmed" if returned == Returned.EARLIER else "started",
        link_at=rules_of(attempt.provider).title,
        started=same[0] if same else None,
        offers=[offer for offer in offers if offer not in same],
        declined=bool(attempt.failure_code),
    )
