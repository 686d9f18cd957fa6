"""A payout leaves only while the seller is owed it."""

from collections.abc import Iterator
from dataclasses import replace

from tests.simulation.audit import shares
from tests.simulation.audit.evidence import (
    KEEPS_A_BALANCE,
    LEAST_PAYOUT,
    Evidence,
    Movement,
    Order,
    Send,
    Transfer,
    Violation,
)
from tests.simulation.audit.knowledge import GIVEN_UP, Look, is_first, knew
from tests.simulation.audit.reasons import OUR_CODES

# A payment that was read this recently need not be read again for an automatic payout.
FRESH_SECONDS = 10


def check_sends(evidence: Evidence) -> Iterator[Violation]:
    for send in evidence.sends:
        payout = evidence.transfers[send.transfer]
        if payout.kind != "payout":
            continue
        paid = _already_paid(evidence, send, payout)
        wrong = _repeats_a_debt(evidence, payout, paid) or _overdraws(evidence, send, payout, paid)
        if not wrong and payout.origin == "automatic" and is_first(evidence, send):
            wrong = _not_due_by_itself(evidence, send, payout, paid)
        if not wrong and payout.amount < LEAST_PAYOUT:
            wrong = "payout_below_minimum", "it is below the provider's minimum"
        if wrong:
            rule, reason = wrong
            yield Violation(
                rule, f"{payout.id} of {payout.amount} was sent, but {reason}.", send.at
            )


def _already_paid(evidence: Evidence, send: Send, payout: Transfer) -> list[Movement]:
    look, must_look = Look.before(evidence, send), is_first(evidence, send)
    return [
        m
        for m in evidence.movements_to(payout.seller)
        if m.transfer != payout.id
        and (
            knew(evidence, m, send.decided_at)
            or (
                must_look
                and evidence.failure_told(m.transfer, look.start) in GIVEN_UP
                and look.lists(m)
            )
        )
    ]


def _repeats_a_debt(
    evidence: Evidence, payout: Transfer, paid: list[Movement]
) -> tuple[str, str] | None:
    for movement in paid:
        if movement.transfer in evidence.other_tries(payout.id):
            return "payout_made_twice", f"{movement.transfer} had paid the same debt"
        if (
            payout.run
            and movement.transfer
            and evidence.transfers[movement.transfer].run == payout.run
        ):
            return "run_paid_twice", f"its run had paid {payout.seller} by {movement.transfer}"
    return None


def _overdraws(
    evidence: Evidence, send: Send, payout: Transfer, paid: list[Movement]
) -> tuple[str, str] | None:
    orders = shares.orders_earned(evidence, payout.seller, send.decided_at)
    owed = sum(_share(evidence, send, payout, order) for order in orders)
    owed += sum(each.amount for each in evidence.bookings_of(payout.seller, send.decided_at))
    owed -= sum(m.last.amount for m in paid)
    if payout.amount > owed:
        return "seller_overpaid", f"{payout.seller} was owed no more than {owed}"
    return None


def _not_due_by_itself(
    evidence: Evidence, send: Send, payout: Transfer, paid: list[Movement]
) -> tuple[str, str] | None:
    seller, now = payout.seller, send.decided_at
    if payout.destination != evidence.setting(seller, "destination", now):
        return "old_destination", f"{seller} had changed their destination"

    orders = shares.orders_earned(evidence, seller, now)
    others = {p.id: p for p in evidence.payouts_to(seller)}
    automatic = {name for name, p in others.items() if p.origin == "automatic"}
    gone = [others[m.transfer] for m in paid if m.transfer in automatic]
    due = sum(
        p.amount for p in others.values() if p.id not in automatic and _failed(evidence, p, now)
    )
    due += sum(
        max(booking.amount, 0)
        for booking in evidence.bookings_of(seller, now)
        if evidence.setting(seller, "payouts", booking.at) not in KEEPS_A_BALANCE
    )
    held_back = 0
    if any(shares.has_repayments(evidence, order) for order in orders):
        # What is taken back after its payout may come out of any of the seller's money.
        for order in orders:
            sent = sum(p.amount for p in gone if p.order == order.id)
            due += max(_automatic_share(evidence, send, payout, order) - sent, 0)
    else:
        due += sum(_automatic_share(evidence, send, payout, order) for order in orders)
        due -= sum(p.amount for p in gone)
        held_back = sum(others[n].amount for n in automatic if _awaits_retry(evidence, n, now))
    if payout.amount > due:
        return "paid_unasked", f"no more than {due} was due to {seller} without a request"
    if payout.amount > due - held_back:
        return "refused_payout_repeated", "nobody had retried the refused payout of that money"
    return None


def _automatic_share(evidence: Evidence, send: Send, payout: Transfer, order: Order) -> int:
    """The most of this share that can have come to the seller while they kept no balance."""
    if order.collected_by == payout.seller:
        return 0
    since = shares.earned_at(evidence, order, payout.seller)
    modes = evidence.settings_during(payout.seller, "payouts", since, send.decided_at)
    if KEEPS_A_BALANCE.isdisjoint(modes):
        return _share(evidence, send, payout, order)
    stays = modes[0] in KEEPS_A_BALANCE and not shares.has_repayments(evidence, order)
    return 0 if stays else shares.net(order, payout.seller)


def _share(evidence: Evidence, send: Send, payout: Transfer, order: Order) -> int:
    """What was left of the seller's share, by what was recorded and what had to be read again."""
    look = Look.before(evidence, send)
    look = replace(look, start=look.start - FRESH_SECONDS)
    charge = evidence.kept_charge(order.id)
    must_look = (
        (payout.origin, payout.order) == ("automatic", order.id)
        and is_first(evidence, send)
        and charge.provider != "wave"
        and not look.met_trouble(charge.provider)
    )
    just_read = any(
        charge.id in call.shown and look.start <= call.at <= look.end and call.run != send.run
        for call in evidence.calls
    )

    def counts(movement: Movement) -> bool:
        readable = look.lists(movement) and (look.marks(movement) or not just_read)
        return knew(evidence, movement, send.decided_at) or (must_look and readable)

    return shares.share_at_most(evidence, order, payout.seller, send.decided_at, counts)


def _failed(evidence: Evidence, payout: Transfer, moment: float) -> bool:
    return any(e.subject == payout.id and e.failure_code and e.at < moment for e in evidence.events)


def _awaits_retry(evidence: Evidence, payout: str, moment: float) -> bool:
    """Whether the provider refused it, and nobody has asked for it again."""
    states = [state for m in evidence.made_by(payout) for state in m.states]
    return (
        evidence.failure_told(payout, moment) not in ("", *OUR_CODES)
        and not any(state.status == "succeeded" for state in states)
        and not any(r.retry_of == payout and r.at < moment for r in evidence.requests.values())
    )
