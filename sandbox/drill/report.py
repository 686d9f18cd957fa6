"""What a run found, as JSON and as text."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from sandbox.drill.evidence import Evidence, account_of
from sandbox.drill.history import Row, Story
from sandbox.drill.run import Result

SHOWN = 10


def as_json(result: Result) -> Row:
    evidence = result.evidence
    moved = (row["kind"] for row in evidence.movements if row["status"] == "succeeded")
    return {
        "seed": result.plan.seed,
        "plan": result.plan.digest,
        "orders": len(result.plan.orders),
        "scenarios": _sorted(Counter(order.scenario for order in result.plan.orders)),
        "movements": _sorted(Counter(moved)),
        "faults": _sorted(result.faults),
        "duplicates": _duplicates(result),
        "cases": _sorted(Counter(case["kind"] for case in result.cases)),
        "settle_seconds": result.settle_seconds and round(result.settle_seconds, 1),
        "violations": [
            {
                "rule": violation.rule,
                "detail": violation.detail,
                "order": violation.story and violation.story.plan.reference,
                "scenario": violation.story and violation.story.plan.scenario,
                "timeline": timeline(evidence, violation.story) if violation.story else [],
            }
            for violation in result.violations
        ],
    }


def as_text(report: Row) -> str:
    settled, violations = report["settle_seconds"], report["violations"]
    faults = report["faults"].items()
    kills_and_freezes = sum(count for kind, count in faults if kind.startswith(("kill", "freeze")))
    rows = {
        "Orders": f"{report['orders']}, from seed {report['seed']} (plan {report['plan']})",
        "Money moved": _listed(report["movements"]),
        "Kills and freezes": str(kills_and_freezes),
        "Faults": _listed(report["faults"]),
        "Duplicates absorbed": _listed(report["duplicates"]),
        "Cases left": _listed(report["cases"]),
        "Time to settle": "it did not settle" if settled is None else f"{settled:g} s",
        "Violations": _listed(Counter(violation["rule"] for violation in violations)),
    }
    lines = [
        textwrap.fill(text, 100, initial_indent=f"{name:<21}", subsequent_indent=" " * 21)
        for name, text in rows.items()
    ]
    told: set[str] = set()
    for violation in violations:
        order = violation["order"]
        where = f" in {order} ({violation['scenario']})" if order else ""
        lines += ["", f"{violation['rule']}{where}: {violation['detail']}"]
        if order and order not in told and len(told) < SHOWN:
            told.add(order)
            lines += [f"  {line}" for line in violation["timeline"]]
    if len({violation["order"] for violation in violations} - {None}) > SHOWN:
        lines += ["", f"Only the first {SHOWN} timelines are shown. --json writes them all."]
    return "\n".join(lines).replace("\0", " ")


def timeline(evidence: Evidence, story: Story) -> list[str]:
    """The order as its shop, its providers and its receiver saw it, among the outages."""
    entries = [*story.timeline, *_at_providers(evidence, story)]
    first = min((at for at, _ in entries), default=0)
    last = max((at for at, _ in entries), default=0)
    entries += [
        (outage.began, f"{outage.kind}: {outage.part}, for {outage.ended - outage.began:.1f} s")
        for outage in evidence.outages
        if outage.ended >= first and outage.began <= last
    ]
    return [
        f"{datetime.fromtimestamp(at, UTC):%H:%M:%S.%f}"[:-3] + f"  {text}"
        for at, text in sorted(entries)
    ]


def _at_providers(evidence: Evidence, story: Story) -> Iterator[tuple[float, str]]:
    payouts = [row for row in evidence.payouts if evidence.story_of(row["id"]) is story]
    transfers = [*evidence.refunds_of[story.order_id], *payouts]
    movements = [*evidence.charges_of[story.order_id], *evidence.repaid_on[story.order_id]]
    movements += [row for payout in payouts for row in evidence.movements_of[payout["id"]]]
    for row in movements:
        text = "{provider} books {kind} {id}: {amount} {currency}, {status}".format_map(row)
        to = f", to {account_of(row['destination'])}" if "destination" in row else ""
        yield row["created"], text + to
    for transfer in transfers:
        for call in evidence.calls_of(transfer):
            outcome = call["status"] or "no reply"
            fault = f" ({call['fault']})" if call["fault"] else ""
            yield call["at"], f"{call['provider']} gets {transfer['id']}: {outcome}{fault}"
    for name in (story.order_id, *(transfer["id"] for transfer in transfers)):
        for delivery in evidence.events_of[name]:
            verb = "takes" if delivery.taken else "fails on"
            yield delivery.at, f"the shop {verb} {delivery.event['type']} {delivery.event['id']}"


def _duplicates(result: Result) -> dict[str, int]:
    evidence = result.evidence
    requests = [request for story in evidence.stories for request in story.requests]
    transfers = (*evidence.refunds, *evidence.payouts)
    return {
        "same_key": sum(answer.replayed for request in requests for answer in request.answers),
        "same_reference": sum(
            answer.status == 200 and not answer.replayed
            for request in requests
            if request.path in ("orders", "refunds", "payouts")
            for answer in request.answers
        ),
        "provider_resend": sum(len(evidence.calls_of(transfer)[1:]) for transfer in transfers),
        "webhook_copy": result.faults["webhook_duplicated"],
        "surplus_returned": sum(
            refund["surplus"] and refund["status"] == "succeeded" for refund in evidence.refunds
        ),
    }


def _sorted(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items()))


def _listed(counts: Mapping[str, int]) -> str:
    # A name and its count are kept on one line by a character that is no space to textwrap.
    return ", ".join(f"{name}\0{count}" for name, count in counts.items() if count) or "none"
