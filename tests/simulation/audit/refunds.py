"""A refund leaves only while the customer is owed it."""

from collections.abc import Iterator

from tests.simulation.audit.evidence import Evidence, Movement, Send, Transfer, Violation
from tests.simulation.audit.knowledge import GIVEN_UP, Look, is_first, knew

_STANDINGS = {"pending": "is under way", "succeeded": "has succeeded", "failed": "may be retried"}


def check_sends(evidence: Evidence) -> Iterator[Violation]:
    for send in evidence.sends:
        refund = evidence.transfers[send.transfer]
        if refund.kind == "refund":
            yield from _check_owed(evidence, send, refund)
            is_retry = refund.id in evidence.requests and evidence.requests[refund.id].retry_of
            if refund.origin == "automatic" and not is_retry and is_first(evidence, send):
                yield from _check_surplus(evidence, send, refund)


def check_failures_told(evidence: Evidence) -> Iterator[Violation]:
    """The shop asks again when it hears `failed`, so it must not while Flutterwave may retry."""
    for event in evidence.events:
        if event.type == "refund.failed" and event.failure_code not in GIVEN_UP:
            made = [m for m in evidence.made_by(event.subject) if m.provider == "flutterwave"]
            if made and evidence.declared_final.get(event.subject, float("inf")) > event.at:
                detail = f"The shop heard that {event.subject} failed, but it may yet be retried."
                yield Violation("failed_too_soon", detail, event.at)


def _check_owed(evidence: Evidence, send: Send, refund: Transfer) -> Iterator[Violation]:
    charge = evidence.movements.get(evidence.payments[refund.payment].charge)
    if charge is None:
        detail = f"{refund.id} was sent for a payment that was never made."
        yield Violation("refund_not_covered", detail, send.at)
        return
    look = Look.before(evidence, send)

    def must_look_for(movement: Movement) -> bool:
        if not is_first(evidence, send):
            return False
        if movement.destination:
            return evidence.failure_told(movement.transfer, look.start) in GIVEN_UP
        # Wave's statement is slow to read. It need not be where Wave itself stops a second refund.
        return charge.provider != "wave" or bool(refund.destination)

    gone = [
        m
        for m in evidence.repayments(charge.id)
        if m.transfer != refund.id
        and (
            knew(evidence, m, send.decided_at)
            or (must_look_for(m) and (look.lists(m) or look.marks_unexplained(m)))
        )
    ]
    for movement in gone:
        if movement.transfer in evidence.other_tries(refund.id):
            status = movement.state_at(send.decided_at).status
            detail = (
                f"{refund.id} was sent, though {movement.transfer} pays the same return and "
                f"{_STANDINGS[status]}."
            )
            yield Violation("return_refunded_twice", detail, send.at)
            return
    left = charge.last.amount - sum(m.state_at(send.decided_at).amount for m in gone)
    left -= sum(
        t.amount
        for t in evidence.transfers.values()
        if (t.payment, t.origin) == (refund.payment, "external") and t.created_at < send.decided_at
    )
    if refund.amount > left:
        detail = f"{refund.id} of {refund.amount} was sent when {left} was left of its payment."
        yield Violation("refund_not_covered", detail, send.at)


def _check_surplus(evidence: Evidence, send: Send, refund: Transfer) -> Iterator[Violation]:
    """Someone may have made up for the surplus out of the payment that the order keeps."""
    kept, look = evidence.kept_charge(refund.order), Look.before(evidence, send)
    if kept is None or evidence.paid_at(refund.order) > look.start:
        return

    # Wave has one refund for a payment, and answers ours with the one that its portal has made.
    asked = [t for t in evidence.refunds_of_kept(refund.order) if t.origin == "requested"]
    passes_for_ours = kept.provider == "wave" and any(
        t.status == "succeeded" and not t.destination for t in asked
    )

    def spoils(movement: Movement) -> bool:
        # Where refunds cannot be listed, nobody can say that the payment is intact.
        lists = look.would_list if movement.kind == "refund" else look.lists
        return not (movement.transfer or passes_for_ours) and (
            knew(evidence, movement, send.decided_at)
            or lists(movement)
            or look.marks_unexplained(movement)
        )

    causes = [f"a {m.kind}" for m in evidence.repayments(kept.id) if spoils(m)] + [
        t.id
        for t in evidence.refunds_of_kept(refund.order)
        if t.id in evidence.requests
        and refund.created_at < t.created_at < send.decided_at
        and not evidence.failure_told(t.id, send.decided_at)
    ]
    if causes:
        detail = f"{refund.id} returned a surplus, though the kept payment had {causes[0]}."
        yield Violation("surplus_returned_unsafely", detail, send.at)
