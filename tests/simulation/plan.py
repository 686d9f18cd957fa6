"""A world's script. It is plain data, so that steps can be dropped and the rest played again."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

POINTS = (
    *("before a commit", "after a commit"),
    *("before a call", "after a call"),
    *("before a send", "after a send"),  # of a refund or a payout
)


class Interruption(NamedTuple):
    """What befalls the process that is the `nth` to reach this point during a step."""

    kind: str  # crash or freeze
    point: str
    nth: int = 1
    steps: int = 1  # that are played while it is frozen


@dataclass(frozen=True)
class Step:
    """A step that finds nothing to act on does nothing."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    interruption: Interruption | None = None
    seed: int = 0  # its own, so that dropping another step does not change its luck
    plot: int = 0


class _Do:
    """`do.refund(order="order 1")` is that step."""

    def __getattr__(self, name: str) -> Any:
        return lambda interruption=None, **arguments: Step(name, arguments, interruption)


do = _Do()
