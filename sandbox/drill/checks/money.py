"""Money moved once: the providers' books against what the clients asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sandbox.drill.checks.rules import Violation
from sandbox.drill.evidence import Evidence, group, marker_in
from sandbox.drill.history import Row, Story


def check(evidence: Evidence) -> Iterator[Violation]:
    for story in evidence.stories:
        if story.order_id in evidence.order:
            yield from _check_order(evidence, story)
            yield from _check_refunds(evidence, story)
    for seller_id in evidence.sales_of:
        yield from _check_payouts(evidence, seller_id)
    for row in (*evidence.charges_of[""], *evidence.repaid_on[""], *evidence.paid_to[""]):
        yield Violation("stray_money", f"{describe(row)} belongs to no order or seller.")


def describe(movement: Row) -> str:
    return "The {kind} {id} of {amount} {currency} at {provider}".format_map(movement)


def total(rows: Iterable[Row]) -> int:
    return sum(row["amount"] for row in rows)


def moving(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row["status"] != "failed"]


def surplus_count(evidence: Evidence, order: Row) -> int:
    return max(len(evidence.charges_of[order["id"]]) - (order["status"] != "canceled"), 0)


def earned(evidence: Evidence, seller_id: str) -> int:
    stories = evidence.sales_of[seller_id]
    return sum(s.share.net for s in stories if s.share and evidence.charges_of[s.order_id])


def _check_order(evidence: Evidence, story: Story) -> Iterator[Violation]:
    order = evidence.order[story.order_id]
    # A surplus whose refund has not succeeded must be a case, which `cases` sees to.
    refunds = evidence.refunds_of[story.order_id]
    returning = total(r for r in refunds if r["surplus"] and r["status"] != "succeeded")
    repaid = total(row for row in evidence.repaid_on[order["id"]] if row["status"] == "succeeded")
    left = total(evidence.charges_of[order["id"]]) - repaid - returning
    limit = 0 if order["status"] == "canceled" else story.plan.amount
    if left > limit:
        detail = f"The providers hold {left} for an order that may keep {limit}."
        yield Violation("overpaid", detail, story)
    events = [delivery.event for delivery in evidence.events_of[order["id"]]]
    ids = sorted({event["id"] for event in events if event["type"] == "order.paid"})
    if len(ids) > 1:
        detail = f"The shop was told that it is paid by {' and '.join(ids)}."
        yield Violation("fulfilled_twice", detail, story)
    if ids and not evidence.charges_of[order["id"]]:
        yield Violation("fulfilled_unpaid", "The shop was told that it is paid.", story)


def _check_refunds(evidence: Evidence, story: Story) -> Iterator[Violation]:
    asked = _asked(story, "refunds")
    asked[story.plan.amount] += surplus_count(evidence, evidence.order[story.order_id])
    moved = moving(evidence.repaid_on[story.order_id])
    for detail in _repeats("refund", moved, asked):
        yield Violation("moved_twice", detail, story)
    for charge in evidence.charges_of[story.order_id]:
        repaid = total(row for row in moved if row["payment"] == charge["id"])
        if repaid > charge["amount"]:
            yield Violation("past_limit", f"{describe(charge)} has refunds of {repaid}.", story)


def _check_payouts(evidence: Evidence, seller_id: str) -> Iterator[Violation]:
    stories = evidence.sales_of[seller_id]
    asked: Counter[int] = Counter()
    for story in stories:
        asked.update(_asked(story, "payouts"))
        if story.share and story.share.automatic and evidence.charges_of[story.order_id]:
            asked[story.share.net] += 1
    moved = moving(evidence.paid_to[seller_id])
    for amount, rows in group(moved, lambda row: row["amount"]).items():
        whose = next((s for s in stories if s.share and s.share.net == amount), stories[0])
        for detail in _repeats("payout", rows, asked):
            yield Violation("moved_twice", detail, whose)
    if total(moved) > (limit := earned(evidence, seller_id)):
        detail = f"{seller_id} earned {limit}, and was paid {total(moved)}."
        yield Violation("past_limit", detail, stories[0] if len(stories) == 1 else None)


def _asked(story: Story, path: str) -> Counter[int]:
    """How many references ask for each amount, leaving out those that were only ever refused."""
    requests = (request for request in story.sent(path) if not request.refused)
    return Counter({r.body["reference"]: r.body["amount"] for r in requests}.values())


def _repeats(kind: str, moved: list[Row], asked: Counter[int]) -> Iterator[str]:
    """Counting amounts needs no marker; a repeated marker shows even where the count is right."""
    for amount, rows in group(moved, lambda row: row["amount"]).items():
        markers = [marker_in(row["marker"]) for row in rows if row["marker"]]
        ids = ", ".join(row["id"] for row in rows)
        if len(rows) > asked[amount]:
            yield f"{len(rows)} {kind}s of {amount} moved ({ids}), and {asked[amount]} asked for."
        elif len(set(markers)) < len(markers):
            yield f"One {kind} of {amount} moved more than once ({ids})."
