"""Where an order stands for its customer. It comes from our records alone."""

from dataclasses import dataclass, field
from typing import Literal

from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from payments.models import Attempt, Order, Payment
from payments.providers.registry import enabled_providers
from payments.services.base import clock
from payments.services.base.errors import Refusal
from payments.services.intents import attempts, limits
from payments.services.splits import refundable
from payments.states import AttemptStatus, OrderStatus, PaymentStatus

# Besides these, a state is any status of an order but "open".
State = Literal["payable", "started", "processing", "confirming", "review", "expired", "no_way"]

# Customers know what they pay with better than they know the providers' names.
_MEANS = {
    "stripe": _("Bank card"),
    "paystack": _("Mobile money or card"),
    "flutterwave": _("Mobile money or card"),
    "wave": _("The Wave app"),
}


@dataclass(frozen=True)
class Offer:
    name: str
    title: str
    needs_email: bool

    @property
    def means(self) -> str:
        return str(_MEANS.get(self.name, ""))


@dataclass(frozen=True)
class Standing:
    state: State | OrderStatus
    # The provider at which a link is out: choosing it again gives that link, not a second one.
    started: Offer | None = None
    offers: list[Offer] = field(default_factory=list)
    declined: bool = False

    @property
    def offers_needing_email(self) -> list[Offer]:
        return [offer for offer in self.offers if offer.needs_email]

    @property
    def version(self) -> str:
        """The page is redrawn only when this changes, or a poll would interrupt typing."""
        started = self.started.name if self.started else ""
        return f"{self.state} {started} {self.declined} {len(self.offers_needing_email)}"


def standing_of(order: Order, *, just_returned: bool) -> Standing:
    expired = order.expires_at is not None and order.expires_at <= clock.now()
    if expired and order.status == OrderStatus.CANCELED:
        return Standing("expired")
    if order.status != OrderStatus.OPEN:
        return Standing(OrderStatus(order.status))
    live = attempts.live_attempt(order)
    if (live and attempts.holds_order(live)) or _paying_a_link_that_we_left(order):
        return Standing("processing")
    # The order is unpaid, but the customer's money has left.
    wrong = order.payments.filter(role=Payment.Role.MISMATCH, status=PaymentStatus.SUCCEEDED)
    if any(refundable(payment) > 0 for payment in wrong):
        return Standing("review")
    if expired:
        return Standing("expired")
    offers = _offers(order)
    if live and live.status != AttemptStatus.STARTING:
        return _with_a_link_out(live, offers, just_returned)
    return Standing("payable" if offers else "no_way", offers=offers)


def _paying_a_link_that_we_left(order: Order) -> bool:
    """Some links cannot be closed, and another tab may still show one."""
    since = Now() - clock.leases(attempts.HOLD_LEASES)
    watched = order.attempts.filter(status=AttemptStatus.CLOSED, due_at__isnull=False)
    return watched.filter(ending=Attempt.Ending.REPLACED, processing_since__gt=since).exists()


def _with_a_link_out(attempt: Attempt, offers: list[Offer], just_returned: bool) -> Standing:
    declined = bool(attempt.failure_code)
    # Providers lag, and some show nothing at all while the customer approves on their phone.
    if just_returned and not declined:
        return Standing("confirming")
    same = next((offer for offer in offers if offer.name == attempt.provider), None)
    return Standing("started", same, [offer for offer in offers if offer != same], declined)


def _offers(order: Order) -> list[Offer]:
    offers = []
    for name, provider in enabled_providers().items():
        try:
            limits.check_payment(name, order, "hosted")
        except Refusal:
            continue
        offers.append(Offer(name, provider.rules.title, limits.lacks_email(name, order)))
    return offers
