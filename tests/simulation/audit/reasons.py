"""When money is held back, the reason given is true, and the right people hear of it."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import Evidence, Movement, Transfer, Violation
from tests.simulation.audit.knowledge import GIVEN_UP, GONE, handled_replies, knew

# Any other failure code is a provider's.
OUR_CODES = (
    *GIVEN_UP,
    "amount_exceeds_refundable",
    "destination_not_approved",
    "kept_payment_not_intact",
    "merged",
    "paid_meanwhile",
    "possible_duplicate",
    "reference_already_used",
    "superseded",
)
_TELLS_OF_FAILURE = ("failed_refund", "failed_payout", "late_failure")


def check_transfers(evidence: Evidence) -> Iterator[Violation]:
    for transfer in evidence.transfers.values():
        if transfer.origin == "found":
            continue
        for rule, wrong in {
            "shop_not_told": _untold(evidence, transfer),
            "staff_not_told": _refused_unnoticed(evidence, transfer),
            "wrong_reason": _wrong_drop(evidence, transfer) or _wrong_wait(evidence, transfer),
        }.items():
            if wrong:
                yield Violation(rule, f"{transfer.id} {wrong}.")


def check_refusals(evidence: Evidence) -> Iterator[Violation]:
    """An inquiry takes no money, so it leaves the whole payment to be refunded."""
    for order in evidence.orders.values():
        charge = evidence.kept_charge(order.id)
        refunds = evidence.refunds_of_kept(order.id)
        dropped = [
            (evidence.last_event(t.id).at, t.amount, t.id)
            for t in refunds
            if evidence.failure_told(t.id) == "amount_exceeds_refundable"
        ]
        for at, amount, name in dropped + [(*refusal, "") for refusal in order.refused_refunds]:
            if charge is None or evidence.paid_at(order.id) > at or amount > order.amount:
                continue
            states = [s for m in evidence.repayments(charge.id) for s in m.states if s.at < at]
            alone = not any(t.created_at < at and t.id != name for t in refunds)
            unread = any(_is_unreadable(evidence, m, at) for m in evidence.repayments(charge.id))
            if alone and not unread and all(s.status in ("inquiry", "won") for s in states):
                detail = f"A refund of {amount} was refused, though {order.id} had lost nothing."
                yield Violation("refund_wrongly_refused", detail, at)


def _is_unreadable(evidence: Evidence, dispute: Movement, moment: float) -> bool:
    """An announced dispute that cannot be read counts as a chargeback until it can."""
    failed = (c for c in evidence.calls if c.failed and c.provider == dispute.provider)
    was_hidden = dispute.listed_at > dispute.made_at
    was_hidden |= any(dispute.made_at < call.at < moment for call in failed)
    is_read = handled_replies(evidence, dispute.id, moment)
    return dispute.made_at < moment and was_hidden and not is_read


def _untold(evidence: Evidence, transfer: Transfer) -> str:
    event = evidence.last_event(transfer.id)
    told = event.type.partition(".")[2] if event else "nothing"
    if transfer.failure_code == "superseded":
        return "was superseded, and the shop heard of it" if event else ""
    if transfer.status not in ("pending", told):
        return f"has {transfer.status}, but the shop last heard {told}"
    return ""


def _refused_unnoticed(evidence: Evidence, transfer: Transfer) -> str:
    request = evidence.requests.get(transfer.id)
    if (
        transfer.failure_code in ("", *OUR_CODES)
        or not (transfer.kind == "payout" or (request and request.by_staff))
        or any(c.subject == transfer.id and c.kind in _TELLS_OF_FAILURE for c in evidence.cases)
    ):
        return ""
    return f"was refused by the provider ({transfer.failure_code}), and no case was opened"


def _wrong_drop(evidence: Evidence, transfer: Transfer) -> str:
    request, event = evidence.requests.get(transfer.id), evidence.last_event(transfer.id)
    if transfer.failure_code != "possible_duplicate" or event is None:
        return ""
    if request and evidence.other_tries(transfer.id) == [request.retry_of]:
        for movement in evidence.made_by(request.retry_of):
            if knew(evidence, movement, event.at) and movement.state_at(event.at).status in GONE:
                return "failed as a possible duplicate, though the try before it had surely moved"
    if transfer.kind == "payout" and not _came_to_light(evidence, transfer):
        return "failed as a possible duplicate, though no money had come to light"
    return ""


def _wrong_wait(evidence: Evidence, payout: Transfer) -> str:
    """Later earnings would send a payout that waits, though the seller has had its money."""
    balance = evidence.balances.get(payout.seller, 0)
    unsent = payout.status == "pending" and not evidence.sends_of(payout.id)
    in_doubt = any(payout.id in run.transfers and run.interrupted for run in evidence.runs)
    if payout.origin != "requested" or not unsent or in_doubt or balance >= 0:
        return ""
    if balance + _came_to_light(evidence, payout, surely=True) >= 0:
        return "still waits, though money that came to light has overdrawn the seller"
    return "" if payout.waiting_for == "balance" else "waits for the balance, and does not say so"


def _came_to_light(evidence: Evidence, payout: Transfer, *, surely: bool = False) -> int:
    """The seller's money that was given up or made in a dashboard, and seen after this payout."""
    total = 0
    for movement in evidence.movements_to(payout.seller):
        codes = {e.failure_code for e in evidence.events if e.subject == movement.transfer}
        seen = [c.at > payout.created_at for c in evidence.calls if movement.id in c.shown]
        is_news = seen and all(seen) and movement.last.status in GONE
        if (not movement.transfer or codes & set(GIVEN_UP)) and (is_news or not surely):
            total += movement.last.amount
    return total
