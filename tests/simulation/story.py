"""What is noted while a world is played: evidence for the auditor, and a story for people."""

import re
from collections import Counter
from collections.abc import Sequence

from tests.simulation.audit.evidence import Case, Event, Evidence, Setting, Violation
from tests.simulation.clock import START, Clock

_TRANSFER = re.compile(r"\b(ref|out)_[0-9a-f]{32}\b")


class Chronicle:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.evidence = Evidence()
        self.faults: Counter[str] = Counter()
        self.names: dict[str, str] = {}  # what the story calls each id
        self._lines: list[tuple[float, str]] = []

    def tell(self, sentence: str, at: float | None = None) -> None:
        self._lines.append((at or self.clock.tick(), sentence))

    def fault(self, kind: str, sentence: str = "") -> None:
        self.faults[kind] += 1
        if sentence:
            self.tell(sentence)

    def setting(self, subject: str, name: str, value: object) -> None:
        self.evidence.settings.append(Setting(self.clock.tick(), subject, name, value))

    def event(self, type: str, subject: str, failure_code: str) -> None:
        self.evidence.events.append(Event(at := self.clock.tick(), type, subject, failure_code))
        if not type.startswith("seller."):
            code = f" ({failure_code})" if failure_code else ""
            self.tell(f"  Event {type}: {subject}{code}.", at)

    def story(self, violations: Sequence[Violation] = ()) -> list[str]:
        wrongs = [(v.at, f"WRONG ({v.rule}): {v.detail}") for v in violations]
        cases = [(float("inf"), _describe(case)) for case in self.evidence.cases]
        lines = sorted([*self._lines, *cases, *wrongs], key=lambda line: line[0])
        return [f"{_time(at)}  {self.in_words(sentence)}" for at, sentence in lines]

    def in_words(self, text: str) -> str:
        """With a short name in place of each id."""
        for name, short in self.names.items():
            text = text.replace(name, short)
        return _TRANSFER.sub(self._name_transfer, text)

    def _name_transfer(self, match: re.Match[str]) -> str:
        transfers = [name for name in self.evidence.transfers if name.startswith(match[1])]
        kind = "refund" if match[1] == "ref" else "payout"
        return f"{kind} {transfers.index(match[0]) + 1}" if match[0] in transfers else match[0]


def _describe(case: Case) -> str:
    subject = case.subject if _TRANSFER.match(case.subject) else case.order or "no order"
    state = f"was closed by {case.closed_by}" if case.closed_by else "is open"
    return f"The {case.kind} case of {subject} {state}."


def _time(at: float) -> str:
    if at == float("inf"):
        return "     end"
    minutes, seconds = divmod(int(at - START), 60)
    return f"{minutes // 60:2}:{minutes % 60:02}:{seconds:02}"
