"""All that the auditor is told about one world, as plain data.

Every time is in seconds on the world's one clock, which ticks for each entry, so times also give
the order in which things happened.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

LEASE = 60
HOUR = 3600
DAY = 24 * HOUR
# Every provider is given this minimum, since none has one in XOF.
LEAST_PAYOUT = 1000
SERVICE = "service"
OPERATOR = "an operator"
# The two who have accounts, and so can ask for a payout and approve one.
FINANCE = ("treasurer", "accountant")
# In the place of a provider, for money that the shop or a seller took in hand.
OUTSIDE = "outside"
# What sellers earn in these modes stays in their balance until a request or a run pays it.
KEEPS_A_BALANCE = frozenset(("manual", "scheduled"))


class Violation(NamedTuple):
    rule: str
    detail: str
    at: float = float("inf")  # if it is no moment's, it shows at the end


# What the shop and the staff meant


@dataclass
class Order:
    id: str
    amount: int
    shares: dict[str, int] = field(default_factory=dict)  # gross, by seller
    commission_bps: int = 0
    released_at: float | None = 0  # None while its shares are held
    captured_later: bool = False
    placed_at: float = 0
    last_checkout_at: float = 0
    refused_refunds: list[tuple[float, int]] = field(default_factory=list)  # as too much
    commissions: dict[str, int] = field(default_factory=dict)  # of the splits that have their own
    collected_by: str = ""


@dataclass
class Request:
    """An accepted request for a refund or a payout. Those of one `debt` mean the same money."""

    transfer: str
    at: float
    debt: str
    parts: dict[str, int] | None = None  # whose share a refund comes from; None is "what is left"
    retry_of: str = ""
    by_staff: bool = False


@dataclass
class Booking:
    """A change to what a seller is owed that no provider shows. Above zero, they are owed more."""

    at: float
    seller: str
    amount: int
    repeated_at: float = float("inf")  # after a restore


class Move(NamedTuple):
    """A seller's destination was `given` at the start, or `changed`, `approved` or `refused`."""

    at: float
    seller: str
    what: str
    destination: dict[str, str]
    by: str = ""


class Approval(NamedTuple):
    at: float
    transfer: str
    by: str


class TopUp(NamedTuple):
    """Every account got more than it needs, and the sweeps then had their time."""

    at: float
    looked_at: float
    still_waiting: tuple[str, ...] = ()


class Setting(NamedTuple):
    """A change to the service, to a seller, or to a provider's switches or balance."""

    at: float
    subject: str
    name: str
    value: object


# What happened at the providers


class State(NamedTuple):
    at: float
    status: str
    amount: int
    fee: int = 0


@dataclass
class Movement:
    """A charge, refund, payout or dispute in a provider's books, or a charge paid `OUTSIDE`.

    A payout that repays a customer is a refund with a destination.
    """

    id: str
    provider: str
    kind: str
    states: list[State]
    listed_at: float = 0
    order: str = ""  # of a charge
    charge: str = ""  # of a refund or a dispute
    transfer: str = ""  # whose send made it; none, if it was made in the dashboard
    marker: str = ""
    names: tuple[str, ...] = ()  # other ids by which the provider knows it
    destination: dict[str, str] = field(default_factory=dict)

    @property
    def made_at(self) -> float:
        return self.states[0].at

    @property
    def last(self) -> State:
        return self.states[-1]

    def state_at(self, moment: float) -> State | None:
        return next((state for state in reversed(self.states) if state.at <= moment), None)


@dataclass
class Run:
    """One request or task, from its start to its end."""

    name: str
    began_at: float
    transfers: list[str] = field(default_factory=list)  # that a task took up, to send them
    ended_at: float = float("inf")
    completed: bool = False  # it was neither killed nor refused
    interrupted: bool = False


class Call(NamedTuple):
    at: float
    run: int
    provider: str
    operation: str
    failed: bool = False
    shown: tuple[str, ...] = ()  # the movements and reversed links that its reply names


class Send(NamedTuple):
    """A refund or a payout leaving for a provider."""

    transfer: str
    run: int
    provider: str
    at: float
    decided_at: float  # earlier than `at` if its worker froze after its last commit
    answer: str = "accepted"  # or refused, no_funds, turned_away, stored_error, unknown
    key_number: int = 0  # what follows the marker in its key
    payout_run: str = ""  # the reference of its run


class Unfunded(NamedTuple):
    """A provider refused a send for lack of funds, whether or not its reply came back."""

    at: float
    transfer: str
    key_number: int = 0


@dataclass
class Restore:
    """The database went back to what it held at `backed_up_at`."""

    backed_up_at: float
    at: float
    is_evident: bool  # as a dump is; a copied data folder looks like a restart
    remembered: list[str] = field(default_factory=list)  # its orders, refunds and payouts
    checked_out: list[str] = field(default_factory=list)  # its orders that have a link
    repeated: list[str] = field(default_factory=list)  # orders and cash that were booked again
    ended_at: float = float("inf")  # when finance first ended the recovery


# What the service said


class Event(NamedTuple):
    at: float
    type: str
    subject: str
    failure_code: str = ""


@dataclass
class Transfer:
    """A refund or a payout, as the API shows it at the end."""

    id: str
    kind: str
    amount: int
    created_at: float
    status: str = "succeeded"
    origin: str = "requested"
    failure_code: str = ""
    provider_id: str = ""
    order: str = ""
    payment: str = ""
    seller: str = ""
    destination: dict[str, str] = field(default_factory=dict)
    waiting_for: str = ""
    run: str = ""
    retry_of: str = ""

    @property
    def is_a_payout(self) -> bool:
        """To its provider. Some refunds are."""
        return self.kind == "payout" or bool(self.destination)


class PayoutRun(NamedTuple):
    id: str
    created_at: float
    prepared_at: float = float("inf")  # when it had come to its last seller
    minimum: int = 0
    is_scheduled: bool = False


class Payment(NamedTuple):
    """Which of an order's charges it keeps is the service's own choice, and is told here."""

    id: str
    charge: str
    order: str
    kept: bool = True


class Case(NamedTuple):
    kind: str
    subject: str
    order: str = ""
    closed_by: str = ""  # none while it is open
    payment: str = ""  # if its subject is a payment, or a refund or a dispute of one


@dataclass
class Evidence:
    orders: dict[str, Order] = field(default_factory=dict)
    requests: dict[str, Request] = field(default_factory=dict)
    settings: list[Setting] = field(default_factory=list)
    declared_final: dict[str, float] = field(default_factory=dict)
    declared_won: dict[str, float] = field(default_factory=dict)  # a dispute, by its order
    bookings: list[Booking] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    top_ups: list[TopUp] = field(default_factory=list)
    restore: Restore | None = None

    movements: dict[str, Movement] = field(default_factory=dict)
    reversed_links: dict[str, str] = field(default_factory=dict)  # the order of each
    runs: list[Run] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    sends: list[Send] = field(default_factory=list)
    unfunded: list[Unfunded] = field(default_factory=list)

    events: list[Event] = field(default_factory=list)
    errors: list[tuple[float, str]] = field(default_factory=list)
    # These are read once the world has healed.
    transfers: dict[str, Transfer] = field(default_factory=dict)
    payments: dict[str, Payment] = field(default_factory=dict)
    payout_runs: dict[str, PayoutRun] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)
    balances: dict[str, int] = field(default_factory=dict)
    ledger: dict[str, int] = field(default_factory=dict)
    fees_seen_back: set[str] = field(default_factory=set)  # by charge, in a comparison of balances
    book_differences: list[str] = field(default_factory=list)

    def setting(self, subject: str, name: str, moment: float = float("inf")) -> object:
        changes = [s for s in self.settings if (s.subject, s.name) == (subject, name)]
        return next((s.value for s in reversed(changes) if s.at <= moment), None)

    def settings_during(self, subject: str, name: str, start: float, end: float) -> list[object]:
        changes = [s for s in self.settings if (s.subject, s.name) == (subject, name)]
        later = [s.value for s in changes if start < s.at <= end]
        return [self.setting(subject, name, start), *later]

    def last_event(self, transfer: str, moment: float = float("inf")) -> Event | None:
        told = (e for e in reversed(self.events) if e.subject == transfer and e.at <= moment)
        return next(told, None)

    def failure_told(self, transfer: str, moment: float = float("inf")) -> str:
        """The failure code, if the shop's latest news of this transfer was that it failed."""
        event = self.last_event(transfer, moment)
        return event.failure_code if event else ""

    def paid_at(self, order: str) -> float:
        paid = (e.at for e in self.events if (e.type, e.subject) == ("order.paid", order))
        return next(paid, float("inf"))

    def kept_charge(self, order: str) -> Movement | None:
        kept = (p.charge for p in self.payments.values() if p.order == order and p.kept)
        return self.movements.get(next(kept, ""))

    def refunds_of_kept(self, order: str) -> list[Transfer]:
        kept = [p.id for p in self.payments.values() if p.order == order and p.kept]
        return [transfer for transfer in self.transfers.values() if transfer.payment in kept]

    def repayments(self, charge: str) -> list[Movement]:
        """Its refunds and disputes."""
        return [m for m in self.movements.values() if m.charge and m.charge == charge]

    def made_by(self, transfer: str) -> list[Movement]:
        return [m for m in self.movements.values() if m.transfer and m.transfer == transfer]

    def sends_of(self, transfer: str) -> list[Send]:
        return [send for send in self.sends if send.transfer == transfer]

    def other_tries(self, transfer: str) -> list[str]:
        """The other transfers that were meant to pay the same debt."""
        mine = self.requests.get(transfer)
        tries = [r.transfer for r in self.requests.values() if mine and r.debt == mine.debt]
        return [other for other in tries if other != transfer]

    def payouts_to(self, seller: str) -> list[Transfer]:
        return [t for t in self.transfers.values() if t.kind == "payout" and t.seller == seller]

    def movements_to(self, seller: str) -> list[Movement]:
        """Our payouts, and those from a dashboard that the service has put down to this seller."""
        payouts = self.payouts_to(seller)
        ours = {payout.id for payout in payouts}
        found = [payout.provider_id for payout in payouts]
        return [
            m
            for m in self.movements.values()
            if m.transfer in ours or any(name.endswith(m.id) for name in found)
        ]

    def bookings_of(self, seller: str, moment: float = float("inf")) -> list[Booking]:
        return [each for each in self.bookings if each.seller == seller and each.at < moment]

    def has_open_case(self, *subjects: str) -> bool:
        return any(case.subject in subjects and not case.closed_by for case in self.cases)
