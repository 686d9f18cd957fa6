"""The open cases are exactly those for which docs/drill.md and the faults give a reason."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from sandbox.drill.checks.rules import Violation
from sandbox.drill.checks.settlement import may_revive, waits_for_a_revival
from sandbox.drill.evidence import Evidence
from sandbox.drill.history import Row

NEVER_RESENT = {("paystack", "refund"), ("flutterwave", "refund"), ("flutterwave", "payout")}
NO_VERDICT = ("error", "unavailable", "drop", "garbage")
NIGHTLY_RECONCILIATION_HOUR = 2

# (kind, subject), where a surplus goes by its order: the API does not show payments.
Matter = tuple[str, str]


def check(evidence: Evidence, cases: list[Row]) -> Iterator[Violation]:
    transfers = {row["id"]: row for row in (*evidence.refunds, *evidence.payouts)}
    due = Counter(matter for row in transfers.values() for matter in _matters(evidence, row))
    for case in cases:
        kind = case["kind"]
        matter = (kind, case["order"] if kind == "surplus" else case["subject"])
        due[matter] -= 1
        has_reason = due[matter] >= 0 or _is_a_list_that_failed_at_night(case)
        if kind == "attention" and case["subject"] in transfers:
            has_reason = waits_for_a_revival(evidence, transfers[case["subject"]])
        if has_reason and kind == "unknown_outcome":
            has_reason = _cannot_be_known(evidence, transfers[case["subject"]], case)
        if not has_reason:
            detail = f"Nothing calls for the {kind} case on {case['subject']}: {case['detail']}"
            yield Violation(
                "needless_case", detail, evidence.story_of(case["subject"], case["order"])
            )
    for kind, subject in +due:
        if kind == "failed_payout" and _may_have_been_paid_since(evidence, transfers[subject]):
            continue
        detail = f"{subject} needs a person, and has no {kind} case."
        yield Violation("unsettled", detail, evidence.story_of(subject))


def _matters(evidence: Evidence, transfer: Row) -> Iterator[Matter]:
    status, is_refund = transfer["status"], "surplus" in transfer
    if may_revive(evidence, transfer):
        yield "late_failure", transfer["id"]
    elif status == "pending" and not waits_for_a_revival(evidence, transfer):
        yield "unknown_outcome", transfer["id"]
    if transfer.get("surplus") and status != "succeeded":
        yield "surplus", transfer["order"]
    if status == "failed" and not is_refund and not _is_retried(evidence, transfer):
        yield "failed_payout", transfer["id"]


def _is_retried(evidence: Evidence, payout: Row) -> bool:
    return any(other.get("retry_of") == payout["id"] for other in evidence.payouts)


def _may_have_been_paid_since(evidence: Evidence, payout: Row) -> bool:
    """A later payout of the seller's whole balance ends the case of a failed one."""
    return any(
        (other["seller"], other["origin"]) == (payout["seller"], "requested")
        and other["created_at"] > payout["created_at"]
        for other in evidence.payouts
    )


def _cannot_be_known(evidence: Evidence, transfer: Row, case: Row) -> bool:
    """Whether a send may have been lost where no resend is safe."""
    calls = evidence.calls_of(transfer)
    if transfer["provider"] == "stripe":
        stored_500 = any((call["fault"], call["status"]) == ("error", 500) for call in calls)
        return stored_500 or transfer["id"] in evidence.aged
    kind = "refund" if "surplus" in transfer else "payout"
    if (transfer["provider"], kind) == ("wave", "payout"):
        return _refusal_is_no_answer(evidence, transfer)
    if (transfer["provider"], kind) not in NEVER_RESENT:
        return False
    if any(call["fault"] in NO_VERDICT for call in calls):
        return True
    # On an overloaded machine, even a refusal or a 429 can come after the call's deadline.
    if calls and "No whole reply" in case["detail"]:
        return True
    struck = _sender_was_struck(evidence, transfer, until=_moment(case).timestamp())
    return struck and "never reported back" in case["detail"]


def _refusal_is_no_answer(evidence: Evidence, payout: Row) -> bool:
    """Wave does not mark a replay, so its refusal cannot answer for a send that went unheard."""
    calls = evidence.calls_of(payout)
    refused = next((index for index, call in enumerate(calls) if call["fault"] == "refuse"), None)
    if refused is None or not any(call["status"] == 400 for call in calls[refused + 1 :]):
        return False
    unheard = any(call["fault"] in (*NO_VERDICT, "hang") for call in calls[:refused])
    return unheard or _sender_was_struck(evidence, payout, until=calls[refused + 1]["at"])


def _sender_was_struck(evidence: Evidence, transfer: Row, until: float) -> bool:
    """It may then have been stopped between claiming a send and writing down what happened."""
    asked = _moment(transfer).timestamp()
    return any(
        outage.part.startswith(("worker", "database"))
        and asked <= outage.ended
        and outage.began <= until
        for outage in evidence.outages
    )


def _is_a_list_that_failed_at_night(case: Row) -> bool:
    """The nightly reconciliation can fall within a run, and then meets its faults."""
    at_night = _moment(case).hour == NIGHTLY_RECONCILIATION_HOUR
    return at_night and case["kind"] == "difference" and "were not checked" in case["detail"]


def _moment(row: Row) -> datetime:
    return datetime.fromisoformat(row["created_at"]).astimezone(UTC)
