"""What happens at a provider without the service's asking."""

from functools import partial
from uuid import UUID

from payments.models import Payout
from tests.simulation.audit.evidence import OUTSIDE, Movement
from tests.simulation.stage import Stage

_DISPUTES = {"inquiry": "gets an inquiry", "open": "is disputed"}


def refund_in_dashboard(
    stage: Stage, order: str, amount: int | None = None, payment: int = 0, unannounced: bool = False
) -> bool:
    if not (charges := _charges(stage, order)):
        return False
    charge = charges[payment]
    amount = None if charge.provider == "wave" else amount
    sentence = f"Someone refunds {amount or 'all'} of {order} in {charge.provider}'s dashboard"
    change = partial(stage.providers.controls.dashboard_refund, charge.id, amount)
    return bool(stage.at_provider(sentence, change, unannounced))


def dispute(
    stage: Stage,
    order: str,
    status: str = "open",
    amount: int | None = None,
    payment: int = 0,
    unannounced: bool = False,
) -> bool:
    if not (charges := _charges(stage, order)):
        return False
    charge = charges[payment]
    disputes = [m for m in stage.evidence.repayments(charge.id) if m.kind == "dispute"]
    is_running = any(m.last.status in _DISPUTES for m in disputes)
    if not is_running and (disputes or status not in _DISPUTES):
        return False
    news = _DISPUTES.get(status, f"has its dispute {status}")
    sentence = f"{order} {news} at {charge.provider}{f', for {amount}' if amount else ''}"
    amount = amount and min(amount, charge.last.amount)
    change = partial(stage.providers.controls.dispute, charge.id, status, amount)
    return bool(stage.at_provider(sentence, change, unannounced))


def fail_late(stage: Stage, about: str, unannounced: bool = False) -> bool:
    """The latest refund of an order fails, or the latest payout to a seller comes back."""
    live = [m for m in _transfers(stage, about) if m.last.status != "failed"]
    return bool(live) and _settle(stage, live[-1], "failed", "fails", unannounced)


def revive(stage: Stage, about: str, status: str = "succeeded", unannounced: bool = False) -> bool:
    for movement in _transfers(stage, about):
        terms = (movement.provider, movement.kind, movement.last.status)
        if terms == ("flutterwave", "refund", "failed"):
            return _settle(stage, movement, status, f"is tried again ({status})", unannounced)
    return False


def pay_in_dashboard(stage: Stage, seller: str, amount: int, under_our_key: bool = False) -> bool:
    """Under our key, it stands for a payout that an earlier life of the database sent."""
    if not (seller_id := stage.shop.sellers.get(seller)):
        return False
    provider = stage.evidence.setting(seller_id, "provider")
    destination = stage.evidence.setting(seller_id, "destination")
    fields = {"reference": f"dashboard-{len(stage.evidence.movements)}"}
    if under_our_key:
        payout = Payout.objects.filter(seller=seller_id).order_by("created_at").last()
        if not payout or payout.provider != provider or payout.amount == amount:
            return False
        if payout.status != "pending" or any(payout.id in r.transfers for r in stage.evidence.runs):
            return False
        fields = dict.fromkeys(("reference", "marker"), str(UUID(payout.id.removeprefix("out_"))))
    fake, key = stage.providers[provider], " under our key" if under_our_key else ""
    if provider == "paystack":
        fields["parent"] = fake.recipient_for(seller, "XOF", destination).id
    if provider == "wave":
        fields["data"] = {"echo": {"client_reference": fields["reference"]}}
    sentence = f"Someone pays {seller} {amount} in {provider}'s dashboard{key}"
    change = partial(fake.payout, None, amount, "XOF", destination, **fields)
    return bool(stage.at_provider(sentence, change))


def stray_payment(stage: Stage, provider: str, amount: int) -> bool:
    change = partial(stage.providers.controls.stray_payment, provider, amount, "XOF")
    return bool(stage.at_provider(f"Someone pays {amount} at {provider}, for no order", change))


def reverse_unpaid(stage: Stage, order: str) -> bool:
    for token in stage.shop.links.get(order, ()):
        change = partial(stage.providers.controls.reverse_unpaid, token)
        if link := stage.at_provider(f"Paystack shows {order}'s unpaid link as reversed", change):
            stage.evidence.reversed_links[link["id"]] = stage.shop.orders[order]
            return True
    return False


def _charges(stage: Stage, order: str) -> list[Movement]:
    order_id = stage.shop.orders.get(order)
    movements = stage.evidence.movements.values()
    return [m for m in movements if m.order == order_id and m.provider != OUTSIDE]


def _transfers(stage: Stage, about: str) -> list[Movement]:
    """The provider's side of an order's refunds, or of the payouts that we sent a seller."""
    evidence = stage.evidence
    if about in stage.shop.sellers:
        ours = set(Payout.objects.filter(seller__reference=about).values_list("id", flat=True))
        return [m for m in evidence.movements.values() if m.transfer in ours]
    charges = [charge.id for charge in _charges(stage, about)]
    return [m for m in evidence.movements.values() if m.kind == "refund" and m.charge in charges]


def _settle(stage: Stage, movement: Movement, status: str, news: str, unannounced: bool) -> bool:
    name = movement.transfer or "The dashboard's refund"
    if movement.destination and movement.last.status == "succeeded":
        status, news = "reversed", "comes back"
    change = partial(stage.providers.controls.settle, movement.id, status)
    return bool(stage.at_provider(f"At {movement.provider}, {name} {news}", change, unannounced))


STEPS = (
    *(refund_in_dashboard, dispute, fail_late, revive),
    *(pay_in_dashboard, stray_payment, reverse_unpaid),
)
