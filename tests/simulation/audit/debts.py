"""Once faults have stopped, every debt is paid or stands in an open case, and so does any loss."""

from collections.abc import Iterator

from tests.simulation.audit import shares
from tests.simulation.audit.evidence import (
    KEEPS_A_BALANCE,
    LEAST_PAYOUT,
    OPERATOR,
    Case,
    Evidence,
    Movement,
    Violation,
)
from tests.simulation.audit.forgetting import is_lost, is_unbooked
from tests.simulation.audit.knowledge import GIVEN_UP, GONE, gone_since

_END = float("inf")


def check_unfinished(evidence: Evidence) -> Iterator[Violation]:
    for transfer in evidence.transfers.values():
        # A refund may be waiting for an equal one, which then has the case.
        terms = (transfer.payment or transfer.id, transfer.amount)
        equals = [t.id for t in evidence.transfers.values() if (t.payment, t.amount) == terms]
        if transfer.status == "pending" and not evidence.has_open_case(transfer.id, *equals):
            yield Violation("left_pending", f"{transfer.id} is still pending, in no open case.")


def check_customers(evidence: Evidence) -> Iterator[Violation]:
    """Money that paid for nothing has gone back, or a person has it before them."""
    for charge in evidence.movements.values():
        if charge.kind != "charge" or is_unbooked(evidence, charge):
            continue
        payment = next((p for p in evidence.payments.values() if p.charge == charge.id), None)
        if payment is None:
            yield Violation("payment_lost", f"The service has no record of {charge.id}.")
            continue
        left = charge.last.amount - _gone_back(evidence, charge, payment.id)
        cases = [case for case in evidence.cases if case.payment == payment.id]
        has_paid = payment.kept and evidence.paid_at(payment.order) < _END
        # A payment that is no order's can be refunded only at the provider, so its case may close.
        is_stray = not charge.order or is_lost(evidence, charge.order)
        is_attended = any(not case.closed_by or is_stray for case in cases)
        if left > _in_dispute(evidence, charge) and not (has_paid or is_attended):
            detail = f"{left} paid for nothing ({charge.id}), and stands in no open case."
            yield Violation("customer_not_repaid", detail)
        if left < 0 and not any(map(_reached_staff, cases)):
            detail = f"{-left} more than was paid ({charge.id}) went back, and no case says so."
            yield Violation("loss_unreported", detail)


def check_repeats(evidence: Evidence) -> Iterator[Violation]:
    """A debt that was paid twice, however blamelessly, is a loss that someone must recover."""
    debts: dict[str, list[str]] = {}
    for request in evidence.requests.values():
        is_external = evidence.transfers[request.transfer].origin == "external"
        if is_external or any(m.last.status in GONE for m in evidence.made_by(request.transfer)):
            debts.setdefault(request.debt, []).append(request.transfer)
    for payout in evidence.transfers.values():
        if payout.run and any(m.last.status in GONE for m in evidence.made_by(payout.id)):
            debts.setdefault(f"{payout.run} {payout.seller}", []).append(payout.id)
    for moved in debts.values():
        if len(moved) > 1 and not _any_reached_staff(evidence, moved):
            detail = f"{' and '.join(moved)} paid the same debt, and no case says so."
            yield Violation("loss_unreported", detail)


def check_sellers(evidence: Evidence) -> Iterator[Violation]:
    def is_gone(movement: Movement) -> bool:
        return gone_since(evidence, movement, _END) is not None

    for seller, balance in evidence.balances.items():
        orders = shares.orders_earned(evidence, seller, _END)
        paid = [m for m in evidence.movements_to(seller) if is_gone(m)]
        out = sum(m.last.amount for m in paid) + sum(
            p.amount
            for p in evidence.payouts_to(seller)
            if p.status == "pending" and not evidence.made_by(p.id) and p.origin != "found"
        )
        out -= sum(booking.amount for booking in evidence.bookings_of(seller))
        low = sum(shares.final_share_at_least(evidence, order, seller) for order in orders) - out
        high = sum(shares.share_at_most(evidence, o, seller, _END, is_gone) for o in orders) - out
        if not low <= balance <= high:
            detail = f"The balance of {seller} is {balance}, and should be from {low} to {high}."
            yield Violation("wrong_balance", detail)
        elif evidence.setting(seller, "payouts") == "automatic":
            unpaid = balance - _may_stay(evidence, seller)
            if unpaid >= LEAST_PAYOUT:
                detail = f"{seller} is paid automatically, but {unpaid} is unpaid and in no case."
                yield Violation("seller_not_paid", detail)
        given_up = {e.subject for e in evidence.events if e.failure_code in GIVEN_UP}
        turned_up = [m.transfer for m in paid if m.transfer in given_up]
        if turned_up and balance < 0 and not _any_reached_staff(evidence, turned_up):
            detail = f"{turned_up[0]} turned up and {seller} is overdrawn, but no case says so."
            yield Violation("loss_unreported", detail)


def _may_stay(evidence: Evidence, seller: str) -> int:
    """What came to the balance while the seller kept one, or waits for someone's retry."""

    def modes_since(moment: float) -> list[object]:
        return evidence.settings_during(seller, "payouts", moment, _END)

    total = 0
    for booking in evidence.bookings_of(seller):
        modes = modes_since(booking.at)
        if booking.amount > 0 and modes[0] != "automatic" and KEEPS_A_BALANCE.intersection(modes):
            total += booking.amount
    for order in shares.orders_earned(evidence, seller, _END):
        modes = modes_since(shares.earned_at(evidence, order, seller))
        # A share that was earned during a pause is not paid if the seller is `manual` before that.
        if KEEPS_A_BALANCE.intersection(modes) and (
            modes[0] != "automatic" or shares.has_repayments(evidence, order)
        ):
            total += shares.net(order, seller)
    for payout in evidence.payouts_to(seller):
        if payout.status == "failed" and (
            payout.origin != "automatic"
            or evidence.has_open_case(payout.id)
            or KEEPS_A_BALANCE.intersection(modes_since(payout.created_at))
        ):
            total += payout.amount
    return total


def _gone_back(evidence: Evidence, charge: Movement, payment: str) -> int:
    repaid = [m for m in evidence.repayments(charge.id) if m.last.status in ("succeeded", "lost")]
    external = [
        t for t in evidence.transfers.values() if (t.payment, t.origin) == (payment, "external")
    ]
    return sum(m.last.amount for m in repaid) + sum(t.amount for t in external)


def _in_dispute(evidence: Evidence, charge: Movement) -> int:
    return sum(m.last.amount for m in evidence.repayments(charge.id) if m.last.status == "open")


def _reached_staff(case: Case) -> bool:
    """A case that closed itself may never have been seen."""
    return case.closed_by in ("", OPERATOR)


def _any_reached_staff(evidence: Evidence, subjects: list[str]) -> bool:
    return any(_reached_staff(case) for case in evidence.cases if case.subject in subjects)
