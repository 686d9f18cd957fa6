"""Checkout: giving the customer one way to pay, however often they ask.

This writes the intent, in the request's transaction. `finish_checkout.py` then calls the provider.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from payments.models import Order
from payments.models.rows import is_true
from payments.phones import contact_phone
from payments.sentences import Sentence, account
from payments.services.actions import links
from payments.services.actions.orders import require_payable
from payments.services.apply import NO_PAYMENT_AWAITS_ITS_ORDER, claim_found_payments
from payments.services.base.errors import Invalid, Refusal, payment_in_progress
from payments.services.intents import attempts, limits
from payments.states import OrderStatus

SOURCE = "checkout"
_ERASED = Sentence("order.erased", "The order's customer has been erased. Create a new order.")

# True of nearly every first checkout, which then needs none of the searches for these rows.
_IS_UNTOUCHED = f"""
    NOT EXISTS (SELECT FROM payments_attempt WHERE order_id = %s)
    AND NOT EXISTS (SELECT FROM payments_payment WHERE order_id = %s)
    AND {NO_PAYMENT_AWAITS_ITS_ORDER}
"""

_OTHER_AMOUNT = Sentence("checkout.other_amount", "The order is for %(ours)s, not %(theirs)s.")
_NEEDS_EMAIL = Sentence(
    "checkout.needs_email",
    "%(provider)s needs the customer's email address, and one that it has not refused.",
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
    starts: str = ""  # the operation that it wrote to ask for a link, if it wrote one

    @property
    def way(self) -> links.Way:
        return links.Way(self.provider, self.flow, self.method)


def begin_checkout(
    order: Order,
    provider: str,
    flow: str = "hosted",
    amount: int | None = None,
    customer: Mapping[str, str] | None = None,
    method: str = "",
) -> Checkout:
    """The caller holds the order's lock."""
    if is_true(_IS_UNTOUCHED, order.id, order.id):
        order.loaded_attempts, order.may_have_payments = [], False
    # First, because an order that has expired since may have been paid in time.
    elif claim_found_payments(order, SOURCE) and order.status != OrderStatus.OPEN:
        # The finisher refuses it. A refusal here would undo the claim.
        return Checkout(order.id, provider, flow, first=links.next_turn(links.in_turn(order)))
    order.load_attempts()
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
    live = attempts.live_attempt(order)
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
        attempt = attempts.start_attempt(order, provider, flow, method, checkout.first)
        return replace(checkout, starts=str(attempt.marker))
    return replace(checkout, replaces=live.place) if live else checkout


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
