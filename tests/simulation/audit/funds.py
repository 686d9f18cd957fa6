"""A payout that the account cannot cover waits, fails for nobody, and leaves after a top-up."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import LEASE, Evidence, Send, Transfer, Violation
from tests.simulation.audit.knowledge import is_first
from tests.simulation.audit.reasons import OUR_CODES

# A reading of the balance serves for a sweep, and one that failed is not repeated for a lease.
_READING_LASTS = 10 + 1
_FAILURE_LASTS = LEASE + _READING_LASTS


def check_sends(evidence: Evidence) -> Iterator[Violation]:
    for send in evidence.sends:
        transfer, began_at = evidence.transfers[send.transfer], evidence.runs[send.run].began_at
        span = began_at - _READING_LASTS, send.decided_at
        balances = evidence.settings_during(send.provider, "balance", *span)
        if None in balances or max(balances) >= transfer.amount:
            continue
        is_hidden = any(evidence.settings_during(send.provider, "balance_unauthorized", 0, span[1]))
        is_hidden |= _is_troubled(evidence, began_at - _FAILURE_LASTS, span[1], send.provider)
        if not is_hidden and is_first(evidence, send) and _needs_funds(evidence, send, transfer):
            detail = f"{transfer.id} of {transfer.amount} was sent on a balance of {max(balances)}."
            yield Violation("sent_without_funds", detail, send.at)


def check_failures(evidence: Evidence) -> Iterator[Violation]:
    for transfer in evidence.transfers.values():
        answers = [send.answer for send in evidence.sends_of(transfer.id)]
        if set(answers) == {"no_funds"} and transfer.failure_code not in ("", *OUR_CODES):
            detail = f"{transfer.id} lacked only funds, and failed as {transfer.failure_code}."
            yield Violation("failed_for_lack_of_funds", detail)


def check_top_ups(evidence: Evidence) -> Iterator[Violation]:
    for top_up in evidence.top_ups:
        if top_up.still_waiting and not _is_troubled(evidence, top_up.at, top_up.looked_at):
            detail = f"{top_up.still_waiting[0]} still waits for funds, long after a top-up."
            yield Violation("waits_after_top_up", detail, top_up.looked_at)


def check_ending(evidence: Evidence) -> Iterator[Violation]:
    """Every account of a healed world has enough."""
    waiting = [t.id for t in evidence.transfers.values() if t.waiting_for == "funds"]
    cases = [case for case in evidence.cases if case.kind == "funds" and not case.closed_by]
    for subject in waiting + [f"The case of {case.subject}" for case in cases]:
        yield Violation("waits_after_top_up", f"{subject} still waits for funds.")


def _needs_funds(evidence: Evidence, send: Send, transfer: Transfer) -> bool:
    """Stripe may pay an automatic payout out of its order's charge, until it has refused to."""
    charge = evidence.kept_charge(transfer.order) if transfer.origin == "automatic" else None
    has_a_source = charge and charge.provider == send.provider == "stripe" and not send.key_number
    return transfer.is_a_payout and not has_a_source


def _is_troubled(evidence: Evidence, start: float, end: float, provider: str = "") -> bool:
    failed = (c for c in evidence.calls if c.failed and provider in ("", c.provider))
    interrupted = (run for run in evidence.runs if run.interrupted)
    return any(start <= call.at <= end for call in failed) or any(
        start <= run.ended_at and run.began_at <= end for run in interrupted
    )
