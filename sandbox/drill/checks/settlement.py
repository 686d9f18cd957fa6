"""Nothing was lost: all that was acknowledged has ended as the books say, and the shop knows."""

from collections.abc import Iterator

from sandbox.drill.checks.money import describe, earned, moving, surplus_count, total
from sandbox.drill.checks.rules import Violation
from sandbox.drill.evidence import Evidence, group
from sandbox.drill.history import Row, Story

PAID = ("paid", "partially_refunded", "refunded")

Findings = Iterator[tuple[str, str]]


def check(evidence: Evidence) -> Iterator[Violation]:
    for story in evidence.stories:
        for rule, detail in (*_check_promises(evidence, story), *_check_order(evidence, story)):
            yield Violation(rule, detail, story)
    for kind, transfers in (("refund", evidence.refunds), ("payout", evidence.payouts)):
        for transfer in transfers:
            for rule, detail in _check_transfer(evidence, kind, transfer):
                yield Violation(rule, detail, evidence.story_of(transfer["id"]))
    yield from _check_sellers(evidence)


def _check_promises(evidence: Evidence, story: Story) -> Findings:
    for request in (*story.sent("refunds"), *story.sent("payouts"), *story.sent("/retry")):
        for name in {answer.data["id"] for answer in request.answers if answer.ok}:
            if name not in evidence.movements_of:
                yield "lost", f"{name} was acknowledged, and the API does not know it."


def _check_order(evidence: Evidence, story: Story) -> Findings:
    order = evidence.order.get(story.order_id)
    if order is None:
        if story.order_id:
            yield "lost", "The order was acknowledged, and the API does not know it."
        return
    status, charges = order["status"], evidence.charges_of[order["id"]]
    cancels, captures = story.sent("/cancel"), story.sent("/capture")
    if status == "canceled" and all(request.refused for request in cancels):
        yield "wrong_state", "The order is cancelled, and the shop never asked for that."
    elif status != "canceled" and any(answer.ok for r in cancels for answer in r.answers):
        yield "unsettled", f"A cancellation was acknowledged, and the order is {status}."
    elif status not in PAID and any(answer.ok for r in captures for answer in r.answers):
        yield "unsettled", f"A capture was acknowledged, and the order is {status}."
    elif charges and status in ("open", "authorized"):
        yield "unsettled", f"{describe(charges[0])} succeeded, and the order is {status}."

    refunds = evidence.refunds_of[order["id"]]
    surpluses = sum(refund["surplus"] for refund in refunds)
    if surpluses != (due := surplus_count(evidence, order)):
        yield "unsettled", f"{due} surplus payments have {surpluses} refunds."
    paid = charges[0]["amount"] if charges and status in PAID else 0
    refunded = total(r for r in refunds if r["status"] == "succeeded" and not r["surplus"])
    if (order["amount_paid"], order["amount_refunded"]) != (paid, refunded):
        shown = "{amount_paid} paid and {amount_refunded} refunded".format_map(order)
        yield "wrong_state", f"The order shows {shown}, not {paid} and {refunded}."
    elif status in PAID and (not paid or status != PAID[(refunded > 0) + (refunded >= paid)]):
        yield "wrong_state", f"The order is {status}, with {paid} paid and {refunded} refunded."
    asked = {request.body["amount"] for request in captures} or {story.plan.amount}
    for charge in charges:
        if charge["amount"] not in asked or charge["currency"] != story.plan.currency:
            yield "wrong_state", f"{describe(charge)} is not what the shop asked for."
    if status != "open":
        yield from _check_told(
            evidence, order, "order.paid" if status in PAID else f"order.{status}"
        )


def _check_transfer(evidence: Evidence, kind: str, transfer: Row) -> Findings:
    name, status = f"The {kind} {transfer['id']}", transfer["status"]
    rows = evidence.movements_of[transfer["id"]]
    at_provider = ", ".join(row["status"] for row in rows) or "unknown"
    if may_revive(evidence, transfer):
        if (status, transfer["needs_review"]) != ("pending", True):
            yield "unsettled", f"{name} may be tried again, and is {status} or has no case."
        return
    if status == "pending" and waits_for_a_revival(evidence, transfer):
        return
    if status == "pending":
        # Only what the provider does not hold may wait for a person. `cases` asks why it does.
        if rows or not transfer["needs_review"]:
            yield "unsettled", f"{name} is pending, and {at_provider} at {transfer['provider']}."
        return
    if {row["status"] for row in rows or [{"status": "failed"}]} != {status}:
        yield "wrong_state", f"{name} {status}, and is {at_provider} at {transfer['provider']}."
    elif not rows and not _may_fail(evidence, transfer):
        yield "wrong_state", f"{name} failed ({transfer['failure_code']}), and nobody refused it."
    for row in rows:
        if (row["amount"], row["currency"]) != (transfer["amount"], transfer["currency"]):
            yield "wrong_state", f"{describe(row)} is not the {transfer['amount']} asked for."
    yield from _check_told(evidence, transfer, f"{kind}.{status}")


def may_revive(evidence: Evidence, transfer: Row) -> bool:
    """Flutterwave may try a failed refund again by itself, so the shop must not hear `failed`."""
    statuses = {row["status"] for row in evidence.movements_of[transfer["id"]]}
    return (
        "surplus" in transfer and transfer["provider"] == "flutterwave" and statuses == {"failed"}
    )


def waits_for_a_revival(evidence: Evidence, transfer: Row) -> bool:
    equals = (
        r for r in evidence.refunds_of[transfer["order"]] if r["amount"] == transfer["amount"]
    )
    return transfer.get("waiting_for") == "balance" and any(may_revive(evidence, r) for r in equals)


def _may_fail(evidence: Evidence, transfer: Row) -> bool:
    if any(call["fault"] == "refuse" for call in evidence.calls_of(transfer)):
        return True
    # A surplus is not returned by itself once the shop has refunded the payment that it keeps.
    return bool(transfer.get("surplus")) and any(
        not refund["surplus"] for refund in evidence.refunds_of[transfer["order"]]
    )


def _check_told(evidence: Evidence, subject: Row, event_type: str) -> Findings:
    deliveries = evidence.events_of[subject["id"]]
    if not any(each.taken and each.event["type"] == event_type for each in deliveries):
        yield "unsettled", f"The shop has not taken {event_type} for {subject['id']}."
    told = {delivery.event["type"] for delivery in deliveries}
    if false := told - {event_type, "order.authorized"}:
        yield "wrong_state", f"The shop was also told {', '.join(sorted(false))}."


def _check_sellers(evidence: Evidence) -> Iterator[Violation]:
    payouts_of = group(evidence.payouts, lambda payout: payout["seller"])
    for seller in evidence.sellers:
        stories, payouts = evidence.sales_of.get(seller["id"], []), payouts_of[seller["id"]]
        left = earned(evidence, seller["id"]) - total(moving(payouts))
        if (shown := sum(seller["balances"].values())) != left:
            detail = f"The balance of {seller['reference']} is {shown}, not {left}."
            yield Violation("wrong_state", detail, stories[0] if len(stories) == 1 else None)
        paid_for = {payout["order"] for payout in payouts}
        for story in stories:
            due = story.share and story.share.automatic and evidence.charges_of[story.order_id]
            if due and story.order_id not in paid_for:
                yield Violation("unsettled", "The seller's share has no payout.", story)
