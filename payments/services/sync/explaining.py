"""Whether money on the move accounts for the gap between a provider's balance and the ledger.

The two cannot be read at one instant, and no provider says which unfinished transfers its balance
has already lost. So each such movement may or may not be in it. This module is arithmetic alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

# Past this many movements, their combinations are too many to try.
_MOST_COMBINED = 8


@dataclass(frozen=True)
class Outflow:
    """Money that may have left the balance, and that the ledger has not booked."""

    least: int
    most: int  # more than `least` while its fee is not known
    is_accepted: bool  # the provider shows it, so it has most likely left


@dataclass(frozen=True)
class Books:
    ledger: int = 0
    # The parts of `ledger` that were booked after the provider was asked, in the order of moving.
    booked_since: Sequence[int] = ()
    outflows: Sequence[Outflow] = ()


def possible_differences(balance: int, books: Books) -> set[int]:
    """What may be unexplained: just zero, if any reading of the money on the move leaves none."""
    gaps = {balance - books.ledger + later for later in _parts_after_the_read(books.booked_since)}
    costs = _possible_costs(books.outflows)
    if any(least <= -gap <= most for gap in gaps for least, most in costs):
        return {0}
    accepted = sum(outflow.least for outflow in books.outflows if outflow.is_accepted)
    return {gap + accepted for gap in gaps}


def _parts_after_the_read(amounts: Sequence[int]) -> set[int]:
    if len(amounts) > _MOST_COMBINED:
        return set(accumulate(reversed(amounts), initial=0))
    sums = {0}
    for amount in amounts:
        sums |= {each + amount for each in sums}
    return sums


def _possible_costs(outflows: Sequence[Outflow]) -> set[tuple[int, int]]:
    if len(outflows) > _MOST_COMBINED:
        return {(0, sum(outflow.most for outflow in outflows))}
    costs = {(0, 0)}
    for outflow in outflows:
        costs |= {(least + outflow.least, most + outflow.most) for least, most in costs}
    return costs
