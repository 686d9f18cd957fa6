"""Made-up evidence for the auditor's own tests, a line for each thing that happens."""

from itertools import count

from tests.simulation.audit import audit
from tests.simulation.audit.evidence import (
    Call,
    Case,
    Event,
    Evidence,
    Move,
    Movement,
    Order,
    Payment,
    Request,
    Run,
    Send,
    Setting,
    State,
    Transfer,
)


class Sketch:
    """It begins with one order of 10 000, of which 8 000 is the seller's, paid at `provider`."""

    def __init__(self, provider="stripe", payouts="manual", is_read=True):
        self.evidence, self.provider = Evidence(), provider
        self._now, self._numbers = 0, count(1)
        self.set("seller", "payouts", payouts)
        self.set("seller", "destination", {})
        self.answer("given", {})
        self.evidence.orders["order"] = Order("order", 10_000, {"seller": 8000})
        self.charge = self.move("charge", 10_000, order="order")
        self.evidence.payments["payment"] = Payment("payment", self.charge.id, "order")
        if is_read:
            self.read_payment()
            self.wait(60)

    def wait(self, seconds=0.01):
        self._now += seconds
        return self._now

    def set(self, subject, name, value):
        self.evidence.settings.append(Setting(self.wait(), subject, name, value))

    def answer(self, what, destination, by=""):
        self.evidence.moves.append(Move(self.wait(), "seller", what, destination, by))

    def move(self, kind, amount, status="succeeded", lag=0, **fields):
        name, at = f"{kind} {next(self._numbers)}", self.wait()
        charge = self.charge.id if kind in ("refund", "dispute") else ""
        states = [State(at, status, amount)]
        movement = Movement(name, self.provider, kind, states, at + lag, charge=charge, **fields)
        return self.evidence.movements.setdefault(name, movement)

    def change(self, movement, status):
        movement.states.append(movement.last._replace(at=self.wait(), status=status))

    def read_payment(self):
        self.show(self.charge)
        self.evidence.events.append(Event(self.wait(), "order.paid", "order"))

    def show(self, movement, completed=True):
        run = self.begin()
        call = Call(self.wait(), run, self.provider, "read", shown=(movement.id,))
        self.evidence.calls.append(call)
        self.evidence.runs[run].ended_at = self.wait()
        self.evidence.runs[run].completed = completed

    def ask(self, kind, amount, debt=None, origin="requested"):
        name = f"{kind} {next(self._numbers)}"
        links = {"payment": "payment"} if kind == "refund" else {"seller": "seller"}
        transfer = Transfer(name, kind, amount, self.wait(), origin=origin, order="order", **links)
        if origin == "requested":
            request = Request(name, self.wait(), debt or name, {"seller": min(amount, 8000)})
            self.evidence.requests[name] = request
        return self.evidence.transfers.setdefault(name, transfer)

    def begin(self):
        self.evidence.runs.append(Run("a task", self.wait()))
        return len(self.evidence.runs) - 1

    def send(self, transfer, run=None, decided_at=None, answer="accepted", key_number=0):
        run, at = self.begin() if run is None else run, self.wait()
        self.evidence.runs[run].transfers.append(transfer.id)
        send = Send(transfer.id, run, self.provider, at, decided_at or at, answer, key_number)
        self.evidence.sends.append(send)
        return self.arrive(transfer) if answer == "accepted" else None

    def arrive(self, transfer, lag=0):
        return self.move(transfer.kind, transfer.amount, lag=lag, transfer=transfer.id)

    def fail(self, transfer, code):
        transfer.status, transfer.failure_code = "failed", code
        self.evidence.events.append(
            Event(self.wait(), f"{transfer.kind}.failed", transfer.id, code)
        )

    def case(self, kind, subject, closed_by="", payment=""):
        self.evidence.cases.append(Case(kind, subject, "order", closed_by, payment))

    def broken_rules(self):
        return {violation.rule for violation in audit(self.evidence)}
