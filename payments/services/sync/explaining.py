"""Whether money on the move accounts for the gap between a provider's balance and the ledger.

The two cannot be read at one instant, and no provider says which unfinished transfers its balance
has already lost. So each such movement may or may not be in it. This module is arithmetic alone.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

# Past this many movements, their combinations are too many to try.
_MOST_COMBINED = 8


@dataclass(frozen=True)
class Outflow:
    """Money that may have left the balance, and that the ledger has not booked."""

    least: int
    most: int  # more than `least` while its fee is not known
    is_accepted: bool  # the provider shows it, so it has most likely left
    kind: str = ""  # a provider takes all that it has accepted of one kind at the same stage


@dataclass(frozen=True)
class Books:
    ledger: int = 0
    # The parts of `ledger` that were booked after the provider was asked, in the order of moving.
    booked_since: Sequence[int] = ()
    outflows: Sequence[Outflow] = ()


def possible_differences(balance: int, books: Books) -> set[int]:
    """What may be unexplained: just zero, if any reading of the money on the move leaves none.

    Empty if that cannot be told, because so much is on the move that some of it fits any gap.
    """
    gaps = {balance - books.ledger + later for later in _parts_after_the_read(books.booked_since)}
    outflows = books.outflows
    costs = _possible_costs(_few_enough(outflows))
    if any(least <= -gap <= most for gap in gaps for least, most in costs):
        return {0}
    if len(outflows) > _MOST_COMBINED:
        smallest, total = min(each.least for each in outflows), sum(each.most for each in outflows)
        if any(smallest <= -gap <= total - smallest for gap in gaps):
            return set()
    accepted = sum(outflow.least for outflow in outflows if outflow.is_accepted)
    return {gap + accepted for gap in gaps}


def _parts_after_the_read(amounts: Sequence[int]) -> set[int]:
    if len(amounts) > _MOST_COMBINED:
        return set(accumulate(reversed(amounts), initial=0))
    sums = {0}
    for amount in amounts:
        sums |= {each + amount for each in sums}
    return sums


def _few_enough(outflows: Sequence[Outflow]) -> Sequence[Outflow]:
    """Count the accepted ones of each kind as one and then, if need be, the others too."""
    for is_accepted in (True, False):
        if len(outflows) > _MOST_COMBINED:
            others = [each for each in outflows if each.is_accepted != is_accepted]
            outflows = [*others, *_by_kind(e for e in outflows if e.is_accepted == is_accepted)]
    return outflows


def _by_kind(outflows: Iterable[Outflow]) -> Iterator[Outflow]:
    kinds = defaultdict(list)
    for outflow in outflows:
        kinds[outflow.kind].append(outflow)
    for alike in kinds.values():
        least, most = sum(each.least for each in alike), sum(each.most for each in alike)
        yield replace(alike[0], least=least, most=most)


def _possible_costs(outflows: Sequence[Outflow]) -> set[tuple[int, int]]:
    costs = {(0, 0)}
    for outflow in outflows:
        costs |= {(least + outflow.least, most + outflow.most) for least, most in costs}
    return costs
