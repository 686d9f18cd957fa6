"""Making a failing plan short: drop a piece, play the rest, and keep it if it still fails."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tests.simulation.plan import Step

Plan = list[Step]


def shrink(plan: Sequence[Step], still_fails: Callable[[Plan], bool], most_plays: int) -> Plan:
    """Whole plots go first, because the fewer steps are left, the quicker each play is."""
    best, plays = list(plan), 0

    def keep_if_failing(candidate: Plan) -> None:
        nonlocal best, plays
        if candidate != best and plays < most_plays:
            plays += 1
            if still_fails(candidate):
                best = candidate

    for plot in sorted({step.plot for step in best if step.plot}, reverse=True):
        keep_if_failing([step for step in best if step.plot != plot])
    keep_if_failing([replace(step, interruption=None) for step in best])
    before = None
    while before != best:
        before = best
        for index in reversed(range(len(best))):
            for simpler in _simpler(best[index]):
                keep_if_failing([*best[:index], *simpler, *best[index + 1 :]])
    return best


def _simpler(step: Step) -> Iterator[Plan]:
    if step.interruption:
        yield [replace(step, interruption=None)]
    yield []
