"""What a plan is made of. It is plain data, so two plans can be compared."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

PROVIDERS = ("paystack", "stripe", "flutterwave", "wave")

# Short, so that a run sees work being taken over. Every duration below is counted in leases.
LEASE_SECONDS = 3
SWEEP_SECONDS = 0.5
LONGEST_LAG_LEASES = 4


@dataclass(frozen=True)
class CallFault:
    """What a provider does to one call. The kinds are those of docs/sandbox.md."""

    kind: str
    when: str = "before"
    leases: float = 0.3
    status: int = 500


@dataclass(frozen=True)
class OrderPlan:
    number: int
    scenario: str
    provider: str
    other: str  # the provider that the customer switches to, or pays through when there is a seller
    amount: int
    currency: str = "XOF"
    loses_keys: bool = False
    delay_seconds: float = 0
    seed: int = 0  # of the choices made inside its scenario
    faults: Mapping[str, tuple[CallFault, ...]] = field(default_factory=dict)  # by operation

    @property
    def reference(self) -> str:
        return f"order-{self.number}"


@dataclass(frozen=True)
class Conditions:
    """How webhooks and lists behave during one round."""

    copies: int = 1
    loss: float = 0
    delay_leases: float = 0
    shuffle_leases: float = 0
    lag_leases: float = 0


@dataclass(frozen=True)
class StackFault:
    kind: str
    after_seconds: float
    which: int  # of the two web servers, or of the two workers
    leases: float


@dataclass(frozen=True)
class Round:
    """Some orders, and one fault that strikes while they are in flight."""

    orders: tuple[OrderPlan, ...] = ()
    conditions: Conditions = Conditions()
    stack_fault: StackFault | None = None
    aimed: OrderPlan | None = None

    @property
    def fault_name(self) -> str:
        if self.stack_fault:
            return self.stack_fault.kind
        return self.aimed.scenario if self.aimed else ""


@dataclass(frozen=True)
class Plan:
    seed: int
    rounds: tuple[Round, ...]
    background_faults: bool

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:12]

    @property
    def orders(self) -> list[OrderPlan]:
        return [order for each in self.rounds for order in (each.aimed, *each.orders) if order]
