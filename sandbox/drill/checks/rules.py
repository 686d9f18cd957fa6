"""The names of what can go wrong. They appear in the report, and docs/drill.md explains each."""

from dataclasses import dataclass, field

from sandbox.drill.history import Story

# Time may still mend these, so the drill waits for them.
PASSING = frozenset({"overpaid", "unsettled", "wrong_state", "needless_case"})


@dataclass(frozen=True)
class Violation:
    rule: str
    detail: str
    story: Story | None = field(default=None, compare=False)

    @property
    def is_lasting(self) -> bool:
        return self.rule not in PASSING
