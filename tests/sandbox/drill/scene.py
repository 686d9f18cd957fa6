"""The evidence of one well-behaved order, for tests to spoil."""

import json
import uuid
from datetime import UTC, datetime

from sandbox.drill import checks
from sandbox.drill.checks import cases
from sandbox.drill.evidence import Evidence
from sandbox.drill.history import Answer, Request, Share, Story
from sandbox.drill.receiver import Delivery
from sandbox.drill.script import OrderPlan

ASKED_AT, CASE_AT = 40_000, 40_010


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def answer(status, replayed=False, **body):
    return Answer(status, json.dumps(body).encode(), replayed)


class Scene:
    """An order of 1000, paid, of which a seller has earned 700."""

    def __init__(self, provider="paystack"):
        self.provider = provider
        plan = OrderPlan(1, "purchase", provider, "wave", 1000)
        self.story = Story(plan, "ord_1", Share("sel_1", 700, automatic=False), pages={"page"})
        self.order = {"id": "ord_1", "reference": "order-1", "status": "paid"}
        self.order |= {"amount_paid": 1000, "amount_refunded": 0}
        self.seller = {"id": "sel_1", "reference": "seller-1", "provider": provider}
        self.seller |= {"destination": {"account": "1"}, "balances": {"XOF": 700}}
        names = ("movements", "calls", "deliveries", "refunds", "payouts", "outages")
        self.rows = {name: [] for name in names} | {"aged": set()}
        self.cases = []
        self.create = self.ask("orders", {"reference": "order-1"}, answer(201, id="ord_1"))
        self.move("charge", 1000)
        self.tell("order.paid", "ord_1")

    def ask(self, path, body, *answers):
        request = Request(f"1-{len(self.story.requests)}", path, body, 0, list(answers))
        self.story.requests.append(request)
        return request

    def move(self, kind, amount, transfer=None, status="succeeded"):
        row = {"kind": kind, "id": f"m{len(self.rows['movements'])}", "provider": self.provider}
        row |= {"amount": amount, "currency": "XOF", "status": status, "fee": 0, "payment": "m0"}
        row |= {"url": "/pay/page", "destination": {"account": "1"}}
        row["marker"] = transfer and str(uuid.UUID(transfer["id"][4:]))
        self.rows["movements"].append(row)

    def tell(self, event_type, subject, event_id="evt_1"):
        event = {"id": event_id, "type": event_type, "data": {"id": subject}}
        self.rows["deliveries"].append(Delivery(event, taken=True, at=0))

    def transfer(self, kind, amount, status, **fields):
        """A refund or payout as the API shows it and the shop was told. It moves nothing."""
        row = {"id": f"{kind[:3]}_{uuid.uuid4().hex}", "amount": amount, "currency": "XOF"}
        row |= {"provider": self.provider, "status": status, "origin": "requested"}
        row |= {"needs_review": False, "failure_code": None, "created_at": moment(ASKED_AT)}
        if kind == "refund":
            row |= {"order": "ord_1", "surplus": False}
        else:
            row |= {"order": None, "seller": "sel_1"}
            self.seller["balances"]["XOF"] -= amount * (status != "failed")
        row |= fields
        self.rows[f"{kind}s"].append(row)
        if not row.get("surplus"):
            body = {"reference": row["id"], "amount": amount}
            self.ask(f"{kind}s", body, answer(202, id=row["id"]))
        if status != "pending":
            self.tell(f"{kind}.{status}", row["id"])
        return row

    def call(self, transfer, fault, status):
        call = {"key": transfer["id"][4:], "fault": fault, "status": status, "at": ASKED_AT + 5}
        self.rows["calls"].append(call)

    def case(self, kind, subject, detail=""):
        row = {"kind": kind, "subject": subject, "order": "ord_1", "detail": detail}
        self.cases.append(row | {"created_at": moment(CASE_AT)})

    def evidence(self):
        return Evidence(
            stories=[self.story], orders=[self.order], sellers=[self.seller], **self.rows
        )

    def broken_rules(self):
        evidence = self.evidence()
        return {each.rule for each in (*checks.check(evidence), *cases.check(evidence, self.cases))}
