"""What the service knew, or could have read, when it let money go. Every excuse is made here.

Money is held against a send only if it really was gone at that moment, and had been without a
break since the service had its chance to learn of it.
"""

from dataclasses import dataclass

from tests.simulation.audit.evidence import LEASE, Call, Evidence, Movement, Send, State

# A worker that freezes between its look and its send may act on a look this old.
OLDEST_LOOK = 10 * LEASE
_CAUGHT_UP_SECONDS = 300
GIVEN_UP = ("never_happened", "withdrawn")
GONE = ("pending", "succeeded", "open", "lost")
# After these answers a transfer is as if it had never been sent.
LEFT_NOTHING = ("turned_away", "no_funds")


def may_revive(evidence: Evidence, movement: Movement, moment: float) -> bool:
    """Flutterwave can try a failed refund again, until finance has its word that it will not."""
    is_final = evidence.declared_final.get(movement.transfer, float("inf")) < moment
    return (movement.provider, movement.kind) == ("flutterwave", "refund") and not is_final


def gone_since(evidence: Evidence, movement: Movement, moment: float) -> float | None:
    """Since when this money has been gone, or may yet go. None if it is not, at this moment."""

    def is_gone(state: State) -> bool:
        ours = bool(movement.transfer)
        return state.status in GONE or (ours and may_revive(evidence, movement, moment))

    since = None
    for state in movement.states:
        if state.at <= moment:
            since = (since or state.at) if is_gone(state) else None
    return since


def handled_replies(evidence: Evidence, name: str, moment: float) -> list[Call]:
    """Those that showed it to a run which had ended by now, untroubled by that provider."""
    troubled = {(call.run, call.provider) for call in evidence.calls if call.failed}
    return [
        call
        for call in evidence.calls
        if name in call.shown
        and (call.run, call.provider) not in troubled
        and evidence.runs[call.run].completed
        and evidence.runs[call.run].ended_at <= moment
    ]


def knew(evidence: Evidence, movement: Movement, moment: float) -> bool:
    since = gone_since(evidence, movement, moment)
    if since is None:
        return False
    # The service must count what it has sent itself, until it says that it failed.
    if movement.transfer and not evidence.failure_told(movement.transfer, moment):
        return True
    if movement.kind == "dispute":
        # Finance's word stands until the dispute is read again.
        declared_at = evidence.declared_won.get(evidence.movements[movement.charge].order, 0)
        since = max(since, declared_at) if declared_at < moment else since
    if movement.provider == "flutterwave" and movement.charge:
        # Its refunds name no currency, so a list of them is read only along with their payments.
        since = max(since, evidence.movements[movement.charge].listed_at)
    return any(
        call.at >= since
        and not _is_misleading(evidence, movement, call.at, call.at)
        and _could_be_placed(evidence, movement, call)
        and not _is_before_the_period(evidence, movement, call)
        for call in handled_replies(evidence, movement.id, moment)
    )


@dataclass(frozen=True)
class Look:
    """The look-ups that had to be made at some time in this span."""

    evidence: Evidence
    start: float
    end: float

    @classmethod
    def before(cls, evidence: Evidence, send: Send) -> "Look":
        start = max(evidence.runs[send.run].began_at, send.decided_at - OLDEST_LOOK)
        return cls(evidence, start, send.decided_at)

    def covers(self, movement: Movement) -> bool:
        """Whether the money was gone throughout."""
        since = gone_since(self.evidence, movement, self.end)
        return since is not None and since <= self.start

    def is_forbidden(self, movement: Movement) -> bool:
        """Whether the provider refused this account the list that shows it."""
        switch = f"{movement.kind}_list_unauthorized"
        return any(self.evidence.settings_during(movement.provider, switch, self.start, self.end))

    def would_list(self, movement: Movement) -> bool:
        # Paystack reads a payout by its reference, so no list comes into it.
        direct = (movement.provider, movement.kind) == ("paystack", "payout")
        return (
            self.covers(movement)
            and (direct or movement.listed_at <= self.start)
            and not _is_misleading(self.evidence, movement, self.start, self.end)
        )

    def lists(self, movement: Movement) -> bool:
        return self.would_list(movement) and not self.is_forbidden(movement)

    def marks(self, movement: Movement) -> bool:
        """Whether the payment itself shows that it has this refund or dispute."""
        at_start = movement.state_at(self.start)
        is_open = at_start is not None and at_start.status == "open"
        shown = movement.provider == "stripe" or (movement.provider == "paystack" and not is_open)
        return shown and self.covers(movement)

    def marks_unexplained(self, movement: Movement) -> bool:
        """Whether the payment shows a mark for which the service can see no other cause."""
        others = [m for m in self.evidence.repayments(movement.charge) if m is not movement]
        return (
            self.marks(movement)
            and not movement.transfer
            and not self.is_forbidden(movement)
            and not any(
                m.made_at <= self.end and (m.transfer or m.listed_at <= self.end) for m in others
            )
        )

    def met_trouble(self, provider: str) -> bool:
        """A failed call, or one so recent that the provider's request to wait still held."""
        return any(
            call.failed and call.provider == provider and self.start - 10 <= call.at <= self.end
            for call in self.evidence.calls
        )


def is_first(evidence: Evidence, send: Send) -> bool:
    """Whether the service was sure that no earlier send had left. Only then must it look first."""
    earlier = [s for s in evidence.sends_of(send.transfer) if s.decided_at < send.decided_at]
    return all(s.answer in LEFT_NOTHING for s in earlier) and not any(
        send.transfer in run.transfers and run.interrupted and run.began_at < send.decided_at
        for index, run in enumerate(evidence.runs)
        if index != send.run
    )


def _could_be_placed(evidence: Evidence, movement: Movement, call: Call) -> bool:
    """Flutterwave names a refund's payment in a way that fits only a payment already read."""
    if (movement.provider, movement.kind) != ("flutterwave", "refund") or movement.transfer:
        return True
    run, repayments = evidence.runs[call.run], {m.id for m in evidence.repayments(movement.charge)}
    return any(
        (read.run == call.run or evidence.runs[read.run].ended_at < call.at)
        and repayments.isdisjoint(read.shown)
        for read in handled_replies(evidence, movement.charge, run.ended_at)
    )


def _is_before_the_period(evidence: Evidence, movement: Movement, call: Call) -> bool:
    """Wave's statement comes by whole days, of which a catch-up reads the last minutes."""
    run = evidence.runs[call.run]
    is_statement = (call.provider, call.operation, run.name) == (
        "wave",
        "list",
        "payments.catch_up",
    )
    return is_statement and movement.made_at < run.began_at - _CAUGHT_UP_SECONDS


def _is_misleading(evidence: Evidence, movement: Movement, start: float, end: float) -> bool:
    """A stale list can show a refund that has revived as still failed."""
    return (
        movement.kind == "refund"
        and any(state.status == "failed" for state in movement.states)
        and any(evidence.settings_during(movement.provider, "stale_refund_lists", start, end))
    )
