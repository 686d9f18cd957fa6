"""No money goes to a changed destination within a day unless approved, nor to a refused one."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tests.simulation.audit.evidence import DAY, Evidence, Move, Send, Violation
from tests.simulation.audit.forgetting import proofs

Destination = dict[str, str]


@dataclass
class _Trust:
    """Where one seller may be paid, as docs/payout-controls.md has it."""

    trusted: list[Destination] = field(default_factory=list)  # the one to go back to is last
    refused: list[Destination] = field(default_factory=list)
    waiting: Move | None = None
    needs_approval: bool = False

    def pass_time(self, until: float) -> None:
        if self.waiting and not self.needs_approval and until >= self.waiting.at + DAY:
            self._accept()

    def follow(self, move: Move) -> None:
        self.pass_time(move.at)
        is_the_waiting_one = self.waiting and self.waiting.destination == move.destination
        if move.what == "given":
            self.trusted.append(move.destination)
        elif move.what == "refused":
            self.trusted = _without(move.destination, self.trusted)
            self.refused.append(move.destination)
            self.waiting = None
        elif move.what == "approved":
            if is_the_waiting_one and move.by != self.waiting.by:
                self._accept()
        elif [move.destination] == self.trusted[-1:]:
            self.waiting = None
        elif not is_the_waiting_one:
            self.trusted = _without(move.destination, self.trusted)
            self.waiting, self.needs_approval = move, move.destination in self.refused

    def _accept(self) -> None:
        self.trusted.append(self.waiting.destination)
        self.refused = _without(self.waiting.destination, self.refused)
        self.waiting = None


def check_sends(evidence: Evidence) -> Iterator[Violation]:
    for send in evidence.sends:
        if (payout := evidence.transfers[send.transfer]).kind == "payout":
            yield from check_send(evidence, send, payout.seller, payout.destination)


def check_send(
    evidence: Evidence, send: Send, seller: str, destination: Destination
) -> Iterator[Violation]:
    trust = _trust_at(evidence, seller, send.decided_at)
    if destination in trust.refused:
        detail = f"{send.transfer} was sent to a destination that finance had refused."
        yield Violation("refused_destination_paid", detail, send.at)
    elif destination not in trust.trusted:
        detail = f"{send.transfer} was sent where neither time nor finance had cleared it to go."
        yield Violation("new_destination_paid", detail, send.at)


def check_failures(evidence: Evidence) -> Iterator[Violation]:
    for event in evidence.events:
        if event.failure_code == "destination_not_approved":
            payout = evidence.transfers[event.subject]
            if payout.destination in _trust_at(evidence, payout.seller, event.at).trusted:
                detail = f"{payout.id} failed as not approved, though its destination was trusted."
                yield Violation("wrong_reason", detail, event.at)


def _trust_at(evidence: Evidence, seller: str, moment: float) -> _Trust:
    trust, restore = _Trust(), evidence.restore
    moves = [move for move in evidence.moves if move.seller == seller and move.at <= moment]
    if restore and restore.at < moment:
        for move in moves:
            if move.at < restore.backed_up_at:
                trust.follow(move)
        trust.pass_time(restore.backed_up_at)
        # Its refusal may have been wiped. A copy that passes for a restart cannot know that.
        trust.needs_approval |= restore.is_evident or bool(proofs(evidence))
        moves = [move for move in moves if move.at > restore.at]
    for move in moves:
        trust.follow(move)
    trust.pass_time(moment)
    return trust


def _without(destination: Destination, destinations: list[Destination]) -> list[Destination]:
    return [each for each in destinations if each != destination]
