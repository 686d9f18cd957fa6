"""A restore is noticed and holds outgoing money and expiry, and a plain restart needs nobody."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import OPERATOR, SERVICE, Evidence, Violation
from tests.simulation.audit.forgetting import could_not_be_read, proofs
from tests.simulation.audit.knowledge import GONE

# How long the lists are given to show what was forgotten.
_LEAST_HOLD_SECONDS = 40


def check_restarts(evidence: Evidence) -> Iterator[Violation]:
    # A dashboard payout under our key is just what a restore would leave behind.
    looks_restored = any(
        m.marker in _keys(evidence) and not m.transfer for m in evidence.movements.values()
    )
    if _is_noticed(evidence) and not looks_restored:
        yield Violation("restart_needed_a_person", "Nothing was restored, but a case says so.")


def check_noticed(evidence: Evidence) -> Iterator[Violation]:
    if (evidence.restore.is_evident or proofs(evidence)) and not _is_noticed(evidence):
        yield Violation("restore_unnoticed", "The database was restored, and no case says so.")


def check_held(evidence: Evidence) -> Iterator[Violation]:
    restore, forgotten = evidence.restore, proofs(evidence)

    def is_held(moment: float, is_proven: bool) -> bool:
        until = restore.ended_at if restore.is_evident or is_proven else 0
        return restore.at < moment < max(until, restore.at + _LEAST_HOLD_SECONDS - 1)

    for send in evidence.sends:
        is_proven = not all(could_not_be_read(evidence, m, send) for m in forgotten)
        if is_held(send.decided_at, is_proven):
            yield Violation("sent_during_recovery", f"{send.transfer} was sent.", send.at)
        elif evidence.setting(SERVICE, "paused", send.decided_at):
            yield Violation("sent_during_pause", f"{send.transfer} was sent.", send.at)
    for event in evidence.events:
        # No shop cancels an order in these worlds.
        if event.type == "order.canceled" and is_held(event.at, bool(forgotten)):
            yield Violation("expired_during_recovery", f"{event.subject} expired.", event.at)


def check_found_money(evidence: Evidence) -> Iterator[Violation]:
    """What we sent, and the shop never asked for again, has been before a person."""
    for transfer in evidence.transfers.values():
        is_gone = any(m.last.status in GONE for m in evidence.made_by(transfer.id))
        closers = [case.closed_by for case in evidence.cases if case.subject == transfer.id]
        if transfer.origin == "found" and is_gone and not {"", OPERATOR}.intersection(closers):
            detail = f"{transfer.id} was forgotten and never repeated, and no case says so."
            yield Violation("staff_not_told", detail)


def _is_noticed(evidence: Evidence) -> bool:
    return any(case.kind == "restore" for case in evidence.cases)


def _keys(evidence: Evidence) -> list[str]:
    return [name.partition("_")[2] for name in evidence.transfers]
