"""The ledger equals the providers' books and its own records, and nothing broke on the way."""

from collections import Counter
from collections.abc import Iterator

from tests.simulation.audit.evidence import OUTSIDE, Evidence, Movement, Violation


def check_ledger(evidence: Evidence) -> Iterator[Violation]:
    theirs: Counter[str] = Counter()
    for movement in evidence.movements.values():
        if movement.provider == OUTSIDE:
            continue
        state = movement.last
        # Paystack takes disputed money only once the dispute is lost.
        is_withheld = state.status == "open" and movement.provider != "paystack"
        if is_withheld or state.status in ("succeeded", "lost"):
            sign = 1 if movement.kind == "charge" else -1
            theirs[movement.provider] += sign * state.amount - state.fee
            if _gave_fee_back(movement, evidence):
                theirs[movement.provider] += evidence.movements[movement.charge].last.fee
    for provider in sorted(theirs.keys() | evidence.ledger.keys()):
        if (ours := evidence.ledger.get(provider, 0)) != theirs[provider]:
            detail = f"The ledger has {ours} at {provider}, whose books have {theirs[provider]}."
            yield Violation("ledger_differs", detail)
    for difference in evidence.book_differences:
        yield Violation("books_unsound", difference)


def _gave_fee_back(movement: Movement, evidence: Evidence) -> bool:
    """Wave's refund does. Only a comparison of balances shows that, and a world may have none."""
    is_wave_refund = (movement.provider, movement.kind) == ("wave", "refund")
    by_payout = bool(movement.destination)
    return is_wave_refund and not by_payout and movement.charge in evidence.fees_seen_back


def check_errors(evidence: Evidence) -> Iterator[Violation]:
    for at, error in evidence.errors:
        yield Violation("unexpected_error", error, at)
