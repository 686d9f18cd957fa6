"""An order is paid once, and only by money that the merchant has."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import LEASE, Evidence, Movement, Order, Violation
from tests.simulation.audit.knowledge import Look, handled_replies


def check_paid(evidence: Evidence) -> Iterator[Violation]:
    for order in evidence.orders.values():
        paid = [e.at for e in evidence.events if (e.type, e.subject) == ("order.paid", order.id)]
        if not paid:
            continue
        charge = evidence.kept_charge(order.id)
        if len(paid) > 1:
            yield Violation("order_paid_twice", f"{order.id} was announced twice.", paid[1])
        if charge is None or charge.made_at > paid[0] or charge.last.amount != order.amount:
            detail = f"{order.id} was announced as paid, but its price had not been received."
            yield Violation("paid_without_money", detail, paid[0])
        elif _had_gone_back(evidence, order, charge, paid[0]):
            detail = f"{order.id} was paid by a payment that had already been wholly refunded."
            yield Violation("paid_by_refunded_money", detail, paid[0])


def check_reversed_links(evidence: Evidence) -> Iterator[Violation]:
    for link, order in evidence.reversed_links.items():
        is_unpaid = link not in evidence.movements
        is_seen = handled_replies(evidence, link, float("inf"))
        if is_unpaid and is_seen and not any(case.order == order for case in evidence.cases):
            detail = f"An unpaid link of {order} shows as reversed, and no case was opened."
            yield Violation("staff_not_told", detail)


def _had_gone_back(evidence: Evidence, order: Order, charge: Movement, paid_at: float) -> bool:
    runs = (evidence.runs[call.run] for call in evidence.calls if charge.id in call.shown)
    first_read = next((run.began_at for run in runs), paid_at)
    look = Look(evidence, first_read, paid_at)
    refunds = [m for m in evidence.repayments(charge.id) if m.kind == "refund" and look.covers(m)]
    if charge.provider in ("flutterwave", "wave"):
        # Their payments bear no mark, and asking after each fresh one would cost too much.
        # Both give a payment's time in whole seconds.
        is_old = first_read - charge.made_at > LEASE + 1
        # A list that is down holds up no payment that shows no sign of a refund.
        could_ask = is_old and not look.met_trouble(charge.provider)
        refunds = [m for m in refunds if could_ask and look.lists(m)]
    # An authorisation has been read before anyone can refund it.
    return not order.captured_later and sum(m.last.amount for m in refunds) >= order.amount
