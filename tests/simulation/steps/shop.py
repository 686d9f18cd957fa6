"""The shop's sellers and orders."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from payments.services.actions import cancellations, captures, orders, sellers
from tests.simulation.audit.evidence import Move, Order
from tests.simulation.stage import Stage


def add_seller(stage: Stage, seller: str, provider: str, payouts: str) -> bool:
    terms = {"provider": provider, "destination": _new_destination(stage, provider)}
    answer = stage.ask(
        f"{seller} is paid at {provider} ({payouts})",
        lambda: sellers.create_seller(
            stage.merchant, reference=seller, name=seller, payouts=payouts, **terms
        ),
    )
    seller_id = stage.shop.sellers[seller] = answer.value[0].id
    stage.chronicle.names[seller_id] = seller
    stage.evidence.moves.append(Move(stage.clock.now(), seller_id, "given", terms["destination"]))
    for name, value in {**terms, "payouts": payouts}.items():
        stage.chronicle.setting(seller_id, name, value)
    return True


def set_payouts(stage: Stage, seller: str, payouts: str) -> bool:
    return _update(stage, seller, f"{seller}'s payouts become {payouts}", payouts=payouts)


def change_destination(stage: Stage, seller: str, provider: str, by: str = "api") -> bool:
    terms = {"provider": provider, "destination": _new_destination(stage, provider)}
    return _update(stage, seller, f"{seller} moves to a new account at {provider}", by, **terms)


def move_back(stage: Stage, seller: str) -> bool:
    """To the account that the seller had before its present one, even if that was refused."""
    evidence, seller_id = stage.evidence, stage.shop.sellers.get(seller, "")
    present = evidence.setting(seller_id, "destination")
    for each in reversed(evidence.settings):
        if (each.subject, each.name) == (seller_id, "destination") and each.value != present:
            provider = evidence.setting(seller_id, "provider", each.at)
            sentence = f"{seller} goes back to their account at {provider}"
            return _update(stage, seller, sentence, provider=provider, destination=each.value)
    return False


def place_order(
    stage: Stage,
    order: str,
    amount: int,
    shares: dict[str, int],
    life: int = 0,
    commission: int | None = None,
    **terms: Any,
) -> bool:
    """`commission` is the first split's own."""
    ids = stage.shop.sellers
    parts = {ids[name]: share for name, share in shares.items() if name in ids}
    commissions = {} if commission is None else dict.fromkeys(list(parts)[:1], commission)
    splits = [{"seller": seller, "amount": share} for seller, share in parts.items()]
    if commissions:
        splits[0]["commission"] = commission
    expiry = datetime.fromtimestamp(stage.clock.now() + life, UTC) if life else None
    notes = [f"{share} for {seller}" for seller, share in parts.items()]
    notes += [f"{name}={value}" for name, value in {**terms, "life": life}.items() if value]
    notes += [f"a commission of {own} from {seller}" for seller, own in commissions.items()]
    sentence = ", ".join([f"The shop places {order} of {amount}", *notes])
    request = partial(
        orders.create_order,
        stage.merchant,
        reference=order,
        amount=amount,
        currency="XOF",
        expires_at=expiry,
        splits=splits,
        **terms,
    )
    order_id = stage.shop.orders[order] = stage.ask(sentence, request).value[0].id

    def again() -> None:
        if not stage.ask(sentence, request).refusal:
            stage.shop.forgotten.discard(order_id)
            stage.evidence.restore.repeated.append(order_id)

    stage.remember(order_id, again)
    stage.chronicle.names[order_id] = order
    stage.evidence.orders[order_id] = Order(
        order_id,
        amount,
        parts,
        terms.get("commission_bps", 0),
        released_at=None if terms.get("hold") else 0,
        captured_later=terms.get("capture") == "manual",
        placed_at=stage.clock.now(),
        commissions=commissions,
    )
    return True


def capture(stage: Stage, order: str) -> bool:
    return _act(stage, order, "captures", captures.capture_order)


def cancel(stage: Stage, order: str) -> bool:
    def request(order_id: str) -> object:
        return cancellations.cancel_order(order_id, "api", insist=True)

    return _act(stage, order, "cancels", request, calls_out=True)


def release(stage: Stage, order: str) -> bool:
    if not _act(stage, order, "releases", lambda order_id: orders.release_order(order_id, "api")):
        return False
    meant = stage.evidence.orders[stage.shop.orders[order]]
    stage.remember(meant.id, partial(release, stage, order))
    if meant.released_at is None:
        meant.released_at = stage.clock.tick()
    return True


def _act(stage: Stage, order: str, verb: str, action: Callable[[str], Any], **how: bool) -> bool:
    order_id = stage.shop.order_id(order)
    sentence = f"The shop {verb} {order}"
    return bool(order_id) and not stage.ask(sentence, lambda: action(order_id), **how).refusal


def _update(stage: Stage, seller: str, sentence: str, by: str = "api", **changes: Any) -> bool:
    if not (seller_id := stage.shop.sellers.get(seller)):
        return False
    if destination := changes.get("destination"):
        stage.evidence.moves.append(Move(stage.clock.tick(), seller_id, "changed", destination, by))
    stage.ask(sentence, lambda: sellers.update_seller(seller_id, by, **changes))
    stage.remember(seller_id, partial(_update, stage, seller, sentence, by, **changes))
    for name, value in changes.items():
        stage.chronicle.setting(seller_id, name, value)
    return True


def _new_destination(stage: Stage, provider: str) -> dict[str, str]:
    number = f"{len(stage.evidence.settings):04}"
    return {
        "stripe": {"account": f"acct_{number}"},
        "paystack": {"type": "nuban", "bank_code": "058", "account_number": f"100000{number}"},
        "flutterwave": {"bank_code": "044", "account_number": f"069000{number}"},
        "wave": {"mobile": f"+22177000{number}"},
    }[provider]


STEPS = (
    *(add_seller, set_payouts, change_destination, move_back),
    *(place_order, capture, cancel, release),
)
