"""Money moves once across a restore, by the fakes' books and what the shop meant."""

from collections.abc import Iterator

from tests.simulation.audit import approvals, destinations, shares
from tests.simulation.audit.evidence import (
    DAY,
    LEAST_PAYOUT,
    Evidence,
    Movement,
    Order,
    Send,
    Violation,
)
from tests.simulation.audit.forgetting import (
    is_lost,
    is_on_record,
    is_unbooked,
    was_replaced_unseen,
)
from tests.simulation.audit.knowledge import GONE, is_first


def check_orders(evidence: Evidence) -> Iterator[Violation]:
    for charge in _gone(evidence, "charge"):
        # Wave keeps no marker, so a forgotten refund there looks like one from its portal.
        is_taken_back = any(
            not m.transfer or (m.provider == "wave" and not m.destination)
            for m in evidence.repayments(charge.id)
        )
        is_unknown = is_lost(evidence, charge.order) or is_unbooked(evidence, charge)
        if charge.made_at > evidence.restore.at or is_taken_back or is_unknown:
            continue
        canceled = (e for e in evidence.events if e.type == "order.canceled")
        was_too_late = any(
            e.subject == charge.order and e.at < evidence.restore.at for e in canceled
        )
        if evidence.kept_charge(charge.order) is None and not was_too_late:
            detail = f"{charge.order} was paid before the restore, and is not now."
            yield Violation("paid_order_unpaid", detail)


def check_repeats(evidence: Evidence) -> Iterator[Violation]:
    debts: dict[str, list[Movement]] = {}
    for movement in _gone(evidence, "refund", "payout"):
        request = evidence.requests.get(movement.transfer)
        if not movement.transfer:
            continue
        debt = request.debt if request else movement.transfer
        if run := _send_of(evidence, movement).payout_run:
            debt = f"{run} {_seller_of(evidence, movement)}"
        debts.setdefault(debt, []).append(movement)
    for first, *others in debts.values():
        for again in others:
            if not was_replaced_unseen(evidence, first, again):
                rule = "return_refunded_twice" if again.kind == "refund" else "payout_made_twice"
                rule = "run_paid_twice" if _send_of(evidence, again).payout_run else rule
                detail = f"{again.transfer} was carried out, though {first.transfer} had been."
                yield Violation(rule, detail, again.made_at)


def check_refunds(evidence: Evidence) -> Iterator[Violation]:
    for charge in _gone(evidence, "charge"):
        ours = [m for m in _gone(evidence, "refund") if m.charge == charge.id and m.transfer]
        if (total := sum(m.last.amount for m in ours)) > charge.last.amount:
            detail = f"{total} was refunded of {charge.order}."
            yield Violation("refund_not_covered", detail, ours[-1].made_at)


def check_payouts(evidence: Evidence) -> Iterator[Violation]:
    for payout in _gone(evidence, "payout"):
        seller, send = _seller_of(evidence, payout), _send_of(evidence, payout)
        earlier = [
            m for m in _gone(evidence, "charge", "refund", "payout") if m.made_at < send.decided_at
        ]
        orders = [order for order in evidence.orders.values() if seller in order.shares]
        owed = sum(_share_at_most(evidence, order, seller, earlier) for order in orders)
        owed += sum(
            booking.amount
            for booking in evidence.bookings_of(seller, send.decided_at)
            if booking.amount > 0 or is_on_record(evidence, booking, send.decided_at)
        )
        paid = [m for m in earlier if m.kind == "payout" and _seller_of(evidence, m) == seller]
        owed -= sum(m.last.amount for m in paid)
        sent = f"{payout.transfer} of {payout.last.amount} was sent"
        if payout.last.amount > owed:
            detail = f"{sent}, but {seller} was owed no more than {owed}."
            yield Violation("seller_overpaid", detail, send.at)
        is_automatic = payout.transfer not in evidence.requests and not send.payout_run
        follows = is_automatic and is_first(evidence, send)
        if follows and payout.destination != evidence.setting(
            seller, "destination", send.decided_at
        ):
            detail = f"{sent}, but {seller} had changed their destination."
            yield Violation("old_destination", detail, send.at)


def check_controls(evidence: Evidence) -> Iterator[Violation]:
    """An approval that a restore has wiped was given all the same."""
    approved = {approval.transfer: approval.at for approval in reversed(evidence.approvals)}
    payouts = [(m, _send_of(evidence, m)) for m in _gone(evidence, "payout")]
    for payout, send in payouts:
        seller = _seller_of(evidence, payout)
        yield from destinations.check_send(evidence, send, seller, payout.destination)
        unapproved = [
            other
            for other, its_send in payouts
            if _seller_of(evidence, other) == seller
            and approved.get(other.transfer, float("inf")) > send.decided_at
            and (other is payout or send.decided_at - DAY < its_send.at < send.decided_at)
        ]
        if payout in unapproved:
            counted = unapproved if is_first(evidence, send) else [payout]
            yield from approvals.check_total(evidence, send, sum(m.last.amount for m in counted))


def check_sellers(evidence: Evidence) -> Iterator[Violation]:
    for seller, balance in evidence.balances.items():
        failed = [p for p in evidence.payouts_to(seller) if p.status == "failed"]
        waiting = [p for p in failed if p.origin != "automatic" or evidence.has_open_case(p.id)]
        unpaid = balance - sum(payout.amount for payout in waiting)
        if evidence.setting(seller, "payouts") == "automatic" and unpaid >= LEAST_PAYOUT:
            detail = f"{seller} is paid automatically, but {unpaid} is unpaid and in no case."
            yield Violation("seller_not_paid", detail)


def _share_at_most(evidence: Evidence, order: Order, seller: str, earlier: list[Movement]) -> int:
    """A forgotten refund that is never repeated is shared in proportion, whatever it named."""
    charges = [m for m in earlier if m.order == order.id]
    if not charges or shares.released_at(order, seller) == float("inf"):
        return 0
    if len(charges) > 1:
        # The restored service may keep the other payment, which no refund has touched.
        return shares.net(order, seller)
    refunds = [
        (m, evidence.requests[m.transfer].parts)
        for m in earlier
        if m.transfer in evidence.requests and evidence.movements.get(m.charge) in charges
    ]
    named = guessed = 0
    for movement, parts in refunds:
        part = (parts or {}).get(seller, 0)
        if _request_was_forgotten(evidence, movement.transfer):
            guessed += part
        else:
            named += part
    gross = (order.shares[seller] - named) * (order.amount - guessed) // order.amount
    gross = min(gross, order.amount - sum(m.last.amount for m, _ in refunds))
    return shares.net(order, seller, max(gross, 0)) + shares.ROUNDING * len(refunds)


def _request_was_forgotten(evidence: Evidence, transfer: str) -> bool:
    return evidence.restore.backed_up_at < evidence.requests[transfer].at < evidence.restore.at


def _gone(evidence: Evidence, *kinds: str) -> list[Movement]:
    return [m for m in evidence.movements.values() if m.kind in kinds and m.last.status in GONE]


def _send_of(evidence: Evidence, movement: Movement) -> Send:
    return [send for send in evidence.sends_of(movement.transfer) if send.at < movement.made_at][-1]


def _seller_of(evidence: Evidence, payout: Movement) -> str:
    """No two sellers ever have the same destination."""
    return next(s.subject for s in evidence.settings if s.value == payout.destination)
