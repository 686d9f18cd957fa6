"""The shop's refunds and payouts. It learns outcomes from the API, and obeys its failure codes."""

from typing import Any

from payments import models
from payments.services.actions import payouts, refunds
from tests.simulation.audit.evidence import Booking, Request
from tests.simulation.audit.knowledge import GIVEN_UP
from tests.simulation.service import records
from tests.simulation.stage import Stage
from tests.simulation.world.shop import Debt

_NEVER_ASK_AGAIN = ("paid_meanwhile", "merged", "reference_already_used")


def refund(
    stage: Stage, order: str, amount: int, own_part: bool = False, otherwise: str = "external"
) -> bool:
    """A new return. A part comes from the first seller's share, or from the merchant's own."""
    if not (meant := stage.evidence.orders.get(stage.shop.order_id(order))):
        return False
    if amount == meant.amount:
        parts = meant.shares
    else:
        first = list(meant.shares.items())[: 0 if own_part else 1]
        parts = {seller: min(amount, share) for seller, share in first}
    debt = stage.shop.owe(order, amount, parts=parts, otherwise=otherwise)
    return _ask_for(stage, debt, f"The shop refunds {amount} of {order}")


def pay_out(stage: Stage, seller: str, amount: int | None = None) -> bool:
    """A new debt; without an amount, the whole balance."""
    if seller not in stage.shop.sellers:
        return False
    what = "" if amount else "their balance of "
    amount = amount or records.balance(stage.shop.sellers[seller])
    sentence = f"The shop pays {seller} {what}{amount}"
    return amount > 0 and _ask_for(stage, stage.shop.owe(seller, amount), sentence)


def replace_failed(stage: Stage, about: str, less: int = 0) -> bool:
    """Ask again under a new reference, if every try has failed with a code that allows that."""
    for debt in stage.shop.debts_about(about):
        if stage.shop.forgotten.intersection(debt.tries):
            continue
        codes = [records.transfer(name)["failure_code"] for name in debt.tries]
        if not (debt.by_shop and all(codes)) or codes[-1] in _NEVER_ASK_AGAIN:
            continue
        if codes[-1] != "amount_exceeds_refundable":
            if less and debt.parts is not None:
                debt.amount -= less
                debt.parts = {name: min(part, debt.amount) for name, part in debt.parts.items()}
            return _ask_for(stage, debt, f"The shop replaces {debt.tries[-1]}")
        debt.by_shop = False
        return _ask_for(stage, stage.shop.owe(about, None), f"The shop refunds the rest of {about}")
    return False


def replace_stuck(stage: Stage, about: str) -> bool:
    """The customer has got nothing from Flutterwave, and the shop will not wait for finance."""
    evidence = stage.evidence
    for debt in stage.shop.debts_about(about):
        (first, *others), made = debt.tries, evidence.made_by(debt.tries[0])
        if others or not debt.by_shop or not made or made[0].provider != "flutterwave":
            continue
        # Otherwise the case may be about something else, and the service unaware of the failure.
        is_plain = evidence.sends_of(first)[-1].answer == "accepted" and not any(
            e.subject == first and e.failure_code in GIVEN_UP for e in evidence.events
        )
        is_plain &= not any(first in run.transfers and run.interrupted for run in evidence.runs)
        shown = records.transfer(first)
        is_stuck = shown["status"] == "pending" and shown["needs_review"]
        if is_plain and is_stuck and made[0].last.status == "failed":
            return _ask_for(stage, debt, f"The shop tires of waiting for {first}, and replaces it")
    return False


def repeat_request(stage: Stage) -> bool:
    request = stage.shop.last_request
    answer = request and stage.ask("The shop repeats its last refund or payout", request)
    if answer and not answer.refusal and answer.value[1]:
        stage.evidence.errors.append((stage.clock.tick(), "A repeated request made a new row."))
    return bool(answer)


def add_try(stage: Stage, debt: Debt, transfer: str, **how: Any) -> None:
    if transfer not in debt.tries:
        debt.tries.append(transfer)
        request = Request(transfer, stage.clock.tick(), debt.name, debt.parts, **how)
        stage.evidence.requests[transfer] = request
        stage.tell(f"  That is {transfer}.")


def _ask_for(stage: Stage, debt: Debt, sentence: str, **way: Any) -> bool:
    shop = stage.shop
    terms = {"reference": f"{debt.name}.{len(debt.tries)}", "amount": debt.amount, "source": "api"}
    named = [{"seller": seller, "amount": n} for seller, n in (debt.parts or {}).items()]
    splits = None if debt.parts is None else named

    def request() -> tuple[Any, bool]:
        if debt.about in shop.sellers:
            seller = models.Seller.objects.get(id=shop.sellers[debt.about])
            return payouts.pay_seller(seller, currency="XOF", **terms)
        order = models.Order.objects.get(id=shop.orders[debt.about])
        return refunds.refund_order(order, splits=splits, **way, **terms)

    def again() -> None:
        transfer = answer.value[0].id
        is_known = debt.about in shop.sellers or shop.order_id(debt.about)
        if is_known and not stage.ask(f"The shop repeats {transfer}", request).refusal:
            shop.forgotten.discard(transfer)

    asked_at, answer = stage.clock.now(), stage.ask(sentence, request)
    if not answer.refusal:
        shop.last_request = request
        stage.remember(answer.value[0].id, again)
        add_try(stage, debt, answer.value[0].id)
        if collector := way.get("repaid_by"):
            stage.evidence.bookings.append(Booking(asked_at, collector, answer.value[0].amount))
    elif answer.refusal == "not_supported_by_provider" and debt.about in shop.orders:
        return _repay_otherwise(stage, debt, may_pay_out=not way)
    elif answer.refusal == "amount_exceeds_refundable" and debt.amount:
        meant = stage.evidence.orders[shop.orders[debt.about]]
        # More than the merchant's own part is refused whatever the payment covers.
        if debt.amount - sum(debt.parts.values()) <= meant.amount - sum(meant.shares.values()):
            meant.refused_refunds.append((stage.clock.tick(), debt.amount))
    return not answer.refusal


def _repay_otherwise(stage: Stage, debt: Debt, *, may_pay_out: bool) -> bool:
    order = stage.evidence.orders[stage.shop.orders[debt.about]]
    if debt.otherwise == "payout" and may_pay_out:
        mobile = f"+22177100{list(stage.shop.orders).index(debt.about):04}"
        return _ask_for(
            stage, debt, "The shop repays it by a payout", destination={"mobile": mobile}
        )
    if debt.otherwise == "collector" and order.collected_by:
        sentence = f"{order.collected_by} repays it"
        return _ask_for(stage, debt, sentence, external=True, repaid_by=order.collected_by)
    return _ask_for(stage, debt, "The shop repays it by other means", external=True)


STEPS = (refund, pay_out, replace_failed, replace_stuck, repeat_request)
