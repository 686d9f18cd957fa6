"""Rules for every send, whatever is owed: pauses, its terms, and when it may be repeated."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import HOUR, SERVICE, Evidence, Send, Violation
from tests.simulation.audit.knowledge import LEFT_NOTHING, Look, is_first

# For how long each provider is trusted to know a repeat. Those not named know it for ever.
_KNOWS_A_REPEAT_FOR = {
    ("stripe", "refund"): 23 * HOUR,
    ("stripe", "payout"): 23 * HOUR,
    ("paystack", "refund"): 0,
    ("flutterwave", "refund"): 0,
    ("flutterwave", "payout"): 0,
}
# The service reads its clock at its claim, a few calls before the moment that we record.
_SLACK = 1


def check_sends(evidence: Evidence) -> Iterator[Violation]:
    for send in evidence.sends:
        transfer, now = evidence.transfers[send.transfer], send.decided_at
        for rule, wrong in {
            "sent_during_pause": _pause(evidence, transfer.seller, now),
            "sent_after_failure": evidence.failure_told(transfer.id, now)
            and "after the shop had heard that it failed",
            "resent_unsafely": _unsafe_repeat(evidence, send, transfer.kind)
            or _unsafe_new_key(evidence, send),
            "key_reused": _key_in_use(evidence, send),
        }.items():
            if wrong:
                yield Violation(rule, f"{transfer.id} was sent {wrong}.", send.at)


def check_movements(evidence: Evidence) -> Iterator[Violation]:
    for transfer in evidence.transfers.values():
        made = evidence.made_by(transfer.id)
        if len(made) > 1:
            detail = f"{transfer.id} was carried out {len(made)} times."
            yield Violation("moved_twice", detail, made[1].made_at)
        destination = transfer.destination
        if transfer.seller and transfer.origin == "requested":
            destination = evidence.setting(transfer.seller, "destination", transfer.created_at)
        for movement in made:
            if (movement.last.amount, movement.destination) != (transfer.amount, destination):
                detail = f"{transfer.id} moved {movement.last.amount} to {movement.destination}."
                yield Violation("moved_on_other_terms", detail, movement.made_at)


def _pause(evidence: Evidence, seller: str, moment: float) -> str:
    if evidence.setting(SERVICE, "paused", moment):
        return "while outgoing money was paused"
    is_paused = evidence.setting(seller, "payouts", moment) == "paused"
    return f"while {seller} was paused" if is_paused else ""


def _unsafe_repeat(evidence: Evidence, send: Send, kind: str) -> str:
    earlier = [
        s
        for s in evidence.sends_of(send.transfer)
        if s.decided_at < send.decided_at
        and s.key_number == send.key_number
        and s.answer not in LEFT_NOTHING
    ]
    if not earlier:
        return ""
    window = _KNOWS_A_REPEAT_FOR.get((send.provider, kind), float("inf"))
    if not window or send.decided_at - earlier[0].decided_at > window + _SLACK:
        return f"again, when {send.provider} might not know it for a repeat"
    for before in earlier:
        run = evidence.runs[before.run]
        if before.answer == "stored_error" and run.completed and run.ended_at < send.decided_at:
            return "again, under a key that holds an error"
    return ""


def _unsafe_new_key(evidence: Evidence, send: Send) -> str:
    """No provider knows a new key for a repeat, so each before it must have moved nothing."""
    spent = {
        each.key_number
        for each in evidence.unfunded
        if each.transfer == send.transfer and each.at < send.decided_at
    }
    if spent.issuperset(range(send.key_number)):
        return ""
    return "under a new key, though the last had not been refused for lack of funds"


def _key_in_use(evidence: Evidence, send: Send) -> str:
    look, key = Look.before(evidence, send), send.transfer.partition("_")[2]
    taken = any(
        m.marker == key and not m.transfer and look.lists(m) for m in evidence.movements.values()
    )
    return (
        "under a key that was in use on other terms" if taken and is_first(evidence, send) else ""
    )
