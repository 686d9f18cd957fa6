"""Money that no provider sees, and that the shop books on its own word."""

from collections.abc import Callable
from typing import Any

from payments.models import Order, Seller
from payments.services.actions import adjustments, external
from tests.simulation.audit.evidence import OUTSIDE, Booking, Movement, State
from tests.simulation.service import records
from tests.simulation.stage import Stage


def pay_in_cash(stage: Stage, order: str, collected_by: str = "") -> bool:
    """If the service refuses it, the shop gives the cash back."""
    if not (order_id := stage.shop.order_id(order)):
        return False
    meant, collector = stage.evidence.orders[order_id], stage.shop.sellers.get(collected_by, "")
    terms = {"reference": _new_reference(stage), "method": "cash", "collected_by": collector}

    def request() -> Any:
        row = Order.objects.filter(id=order_id).first()
        return row and external.record_payment(row, source="api", **terms)

    sentence = f"The customer pays {order} in cash, to {collector or 'the shop'}"
    booking = Booking(stage.clock.tick(), collector, -meant.amount)
    if not (payment := _book(stage, sentence, request, booking)):
        return False
    meant.collected_by = collector
    states = [State(booking.at, "succeeded", meant.amount)]
    charge = Movement(payment, OUTSIDE, "charge", states, order=order_id, names=(payment,))
    stage.evidence.movements[payment] = charge
    stage.chronicle.names[payment] = f"the cash for {order}"
    return True


def adjust(stage: Stage, seller: str, amount: int) -> bool:
    if (row := Seller.objects.filter(reference=seller).first()) is None:
        return False
    terms = {"reference": _new_reference(stage), "amount": amount, "currency": "XOF"}

    def request() -> Any:
        return adjustments.adjust_balance(row, reason="Agreed.", source="api", **terms)

    booking = Booking(stage.clock.tick(), row.id, amount)
    return bool(_book(stage, f"The shop adjusts {seller}'s balance by {amount}", request, booking))


def pay_by_hand(stage: Stage, seller: str, amount: int | None = None) -> bool:
    """Without an amount, the whole balance. The shop hands over only what it could book."""
    row = Seller.objects.filter(reference=seller).first()
    if row is None or (amount := amount or records.balance(row.id)) <= 0:
        return False
    terms = {"reference": _new_reference(stage), "amount": amount, "currency": "XOF"}

    def request() -> Any:
        return external.record_payout(row, source="api", **terms)

    booking = Booking(stage.clock.tick(), row.id, -amount)
    return bool(_book(stage, f"The shop pays {seller} {amount} by hand", request, booking))


def _book(stage: Stage, sentence: str, request: Callable[[], Any], booking: Booking) -> str:
    """The id of what was booked, if it was."""
    if not (made := stage.ask(sentence, request).value):
        return ""

    def again() -> None:
        if stage.ask(f"Again: {sentence}", request).value:
            booking.repeated_at = stage.clock.tick()
            stage.evidence.restore.repeated.append(made[0].id)

    if booking.seller:
        stage.evidence.bookings.append(booking)
    stage.remember(made[0].id, again)
    return made[0].id


def _new_reference(stage: Stage) -> str:
    return f"booking {len(stage.shop.journal)}"


STEPS = (pay_in_cash, adjust, pay_by_hand)
