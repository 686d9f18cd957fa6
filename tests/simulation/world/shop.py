"""What the shop and its customers remember. None of it is in the service's database."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass
class Debt:
    """Money that is meant to move once, however many tries it takes."""

    name: str
    about: str  # the order that it refunds, or the seller whom it pays
    amount: int | None  # None: whatever is left
    parts: dict[str, int] | None = None
    by_shop: bool = True
    otherwise: str = "external"  # or payout, or collector: how to repay what no provider refunds
    tries: list[str] = field(default_factory=list)


class Asked(NamedTuple):
    """A request that was accepted, and the way to make it again after a restore."""

    at: float
    subject: str  # the id of its seller, order, refund or payout
    again: Callable[[], object]


@dataclass
class Shop:
    orders: dict[str, str] = field(default_factory=dict)  # ids, by reference
    sellers: dict[str, str] = field(default_factory=dict)
    links: dict[str, list[str]] = field(default_factory=dict)  # the tokens that customers hold
    debts: list[Debt] = field(default_factory=list)
    last_request: Callable[[], tuple[object, bool]] | None = None
    journal: list[Asked] = field(default_factory=list)
    forgotten: set[str] = field(default_factory=set)  # ids to which the service now answers 404

    def order_id(self, order: str) -> str | None:
        order_id = self.orders.get(order)
        return None if order_id in self.forgotten else order_id

    def owe(self, about: str, amount: int | None, **terms: object) -> Debt:
        self.debts.append(Debt(f"debt {len(self.debts) + 1}", about, amount, **terms))
        return self.debts[-1]

    def debts_about(self, about: str) -> list[Debt]:
        """Newest first."""
        return [debt for debt in reversed(self.debts) if debt.about == about and debt.tries]
