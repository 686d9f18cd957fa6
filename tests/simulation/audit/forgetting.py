"""What a restore made the service forget, and what docs/restore.md says cannot be made good."""

from tests.simulation.audit.evidence import OUTSIDE, Booking, Evidence, Movement, Send
from tests.simulation.audit.knowledge import GONE


def is_lost(evidence: Evidence, order: str) -> bool:
    """The backup lacks this order, and the shop has not placed it again."""
    restore = evidence.restore
    if restore is None or evidence.orders[order].placed_at > restore.at:
        return False
    return order not in (*restore.remembered, *restore.repeated)


def is_forgotten(evidence: Evidence, movement: Movement) -> bool:
    return evidence.restore.backed_up_at < movement.made_at < evidence.restore.at


def is_unbooked(evidence: Evidence, charge: Movement) -> bool:
    """Cash that the backup lacks, and that the shop has not booked again."""
    restore = evidence.restore
    if restore is None or charge.provider != OUTSIDE:
        return False
    return is_forgotten(evidence, charge) and charge.id not in restore.repeated


def is_on_record(evidence: Evidence, booking: Booking, moment: float) -> bool:
    restore = evidence.restore
    is_wiped = restore.backed_up_at < booking.at < restore.at < moment
    return not is_wiped or booking.repeated_at < moment


def proofs(evidence: Evidence) -> list[Movement]:
    """Forgotten money that bears our marker, for a call of which the backup shows no sign."""
    restore = evidence.restore

    def is_proof(movement: Movement) -> bool:
        if movement.provider == OUTSIDE:
            return False
        if movement.kind == "charge":
            # A new link may have the marker of the forgotten one.
            is_linked_again = evidence.orders[movement.order].last_checkout_at > restore.at
            return movement.order not in restore.checked_out and not is_linked_again
        sends = evidence.sends_of(movement.transfer)
        return (
            bool(sends)
            and evidence.runs[sends[0].run].began_at > restore.backed_up_at
            and not any(
                movement.transfer in run.transfers and run.began_at < restore.backed_up_at
                for run in evidence.runs
            )
            # Only Wave's payouts bear a marker.
            and (movement.provider != "wave" or bool(movement.destination))
            and movement.last.status in GONE
        )

    return [m for m in evidence.movements.values() if is_forgotten(evidence, m) and is_proof(m)]


def could_not_be_read(evidence: Evidence, movement: Movement, send: Send) -> bool:
    """After a seeming restart, a provider that cannot be read does not hold others' refunds."""
    restore = evidence.restore
    is_payout = any(
        m.kind == "payout" for m in evidence.movements.values() if m.transfer == send.transfer
    )
    if restore.is_evident or is_payout or movement.provider == send.provider:
        return False
    span = restore.at, min(send.decided_at, restore.ended_at)
    failed = [c.at for c in evidence.calls if c.failed and c.provider == movement.provider]
    cut = [r.began_at for r in evidence.runs if r.interrupted and r.name == "payments.catch_up"]
    is_troubled = any(span[0] < at < span[1] for at in failed + cut)
    return is_troubled and is_forgotten(evidence, movement) and send.decided_at < restore.ended_at


def was_replaced_unseen(evidence: Evidence, *tries: Movement) -> bool:
    """It waited in the backup and was then refused, and its replacement had not left yet.

    Only an equal amount links the two, and only in a restore that can be told from a restart.
    """
    restore = evidence.restore
    is_equal = len({movement.last.amount for movement in tries}) == 1
    return (
        not (is_equal and (restore.is_evident or proofs(evidence)))
        and all(movement.made_at > restore.at for movement in tries)
        and any(
            m.transfer in restore.remembered
            and evidence.failure_told(m.transfer, restore.at)
            and not evidence.failure_told(m.transfer, restore.backed_up_at)
            for m in tries
        )
    )
