"""Nothing takes a payee's day above the approval limit without a second person."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import (
    DAY,
    FINANCE,
    SERVICE,
    Evidence,
    Send,
    Transfer,
    Violation,
)
from tests.simulation.audit.knowledge import is_first


def check_sends(evidence: Evidence) -> Iterator[Violation]:
    for send in evidence.sends:
        transfer = evidence.transfers[send.transfer]
        if transfer.is_a_payout and not _is_approved(evidence, transfer, send.decided_at):
            others = [t for t in evidence.transfers.values() if _counts(evidence, send, t)]
            yield from check_total(evidence, send, sum(t.amount for t in [transfer, *others]))


def check_total(evidence: Evidence, send: Send, total: int) -> Iterator[Violation]:
    """A resend is the same money, so any limit since it was first taken up may have let it go."""
    since = send.decided_at
    if not is_first(evidence, send):
        since = next(run.began_at for run in evidence.runs if send.transfer in run.transfers)
    limits = evidence.settings_during(SERVICE, "limit", since, send.decided_at)
    if None not in limits and total > max(limits):
        detail = (
            f"{send.transfer} took its payee's day to {total}, above the limit of {max(limits)}, "
            "and no second person had approved it."
        )
        yield Violation("sent_unapproved", detail, send.at)


def _counts(evidence: Evidence, send: Send, other: Transfer) -> bool:
    """Whether it is another of the same payee's, in the day of the one that is sent."""
    transfer, now = evidence.transfers[send.transfer], send.decided_at
    if other is transfer or _payee(other) != _payee(transfer):
        return False
    # No event tells when these ended.
    ended_silently = other.failure_code == "superseded" or other.origin == "found"
    failures = (e for e in evidence.events if e.subject == other.id and e.failure_code)
    if (ended_silently and other.failure_code) or any(event.at < now for event in failures):
        return False
    since = transfer.created_at - DAY
    if since < other.created_at < transfer.created_at:
        return True
    sends = (s for s in evidence.sends_of(other.id) if s.answer == "accepted")
    has_left = any(since < s.decided_at and s.at < now for s in sends)
    has_left |= other.origin in ("found", "external") and since < other.created_at < now
    return has_left and is_first(evidence, send) and not _is_approved(evidence, other, now)


def _payee(transfer: Transfer) -> object:
    return transfer.seller or transfer.destination


def _is_approved(evidence: Evidence, transfer: Transfer, moment: float) -> bool:
    asker = _asker(evidence, transfer)
    return any(
        each.transfer == transfer.id and each.at < moment and each.by != asker
        for each in evidence.approvals
    )


def _asker(evidence: Evidence, transfer: Transfer) -> object:
    """The last person who asked for it, or for a try before it."""
    person = evidence.setting(transfer.id, "asked_by")
    before, run = evidence.transfers.get(transfer.retry_of), evidence.payout_runs.get(transfer.run)
    if run and not person:
        if before and before.run == run.id:
            person = evidence.setting(run.id, "retried_by", transfer.created_at)
        elif run.is_scheduled:
            person = evidence.setting(SERVICE, "scheduled_by", run.created_at)
        else:
            person = evidence.setting(run.id, "asked_by")
    return person if person in FINANCE or not before else _asker(evidence, before)
