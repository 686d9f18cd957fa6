"""What an account holds, worked out from its books."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .money import at_par
from .store import Record

if TYPE_CHECKING:
    from .bank import Bank

# What a balance opens with unless `opening_float` is set. Payouts are then not checked against it.
AMPLE = 10**12
PAID_OUT = ("pending", "succeeded")


class Funds:
    def __init__(self, bank: "Bank") -> None:
        self.bank, self.store = bank, bank.store

    def balances(self, *usual: str) -> dict[str, tuple[int, int]]:
        """What is available and what is pending, in these currencies and any other that is held."""
        available, pending = Counter(self._amounts("top-ups")), Counter[str]()
        for currency, amount, is_pending in self._entries():
            (pending if is_pending else available)[currency] += amount
        opening = self.bank.switches.opening_float
        opening = AMPLE if opening is None else opening
        pinned = self._amounts("balances")
        return {
            code: (pinned.get(code, opening + available[code]), pending[code])
            for code in (*usual, *available, *pending, *pinned)
        }

    def covers(self, cost: int, currency: str) -> bool:
        if currency in (pinned := self._amounts("balances")):
            return cost <= pinned[currency]
        is_ample = self.bank.switches.opening_float is None
        return is_ample or cost <= self.balances(currency)[currency][0]

    def is_pending(self, charge: Record) -> bool:
        return bool(charge.data.get("available_at", 0) > self.store.now())

    def make_available(self) -> None:
        for charge in filter(self.is_pending, self._records("charge")):
            charge.data["available_at"] = self.store.now()
            self.store.save(charge)

    def top_up(self, currency: str, amount: int) -> None:
        self._set("top-ups", currency, self._amounts("top-ups").get(currency, 0) + amount)
        self._move_pinned(currency, amount)

    def pin(self, currency: str, amount: int | None) -> None:
        """Put this in the place of the books' figure. Payouts, settlements and top-ups move it."""
        self._set("balances", currency, amount)

    def follow(self, record: Record, was: str, status: str) -> None:
        if record.kind == "payout" and not record.data.get("drew_on_pending"):
            sign = (was in PAID_OUT) - (status in PAID_OUT)
            self._move_pinned(record.currency, sign * (record.amount + record.data["fee"]))
        elif record.kind == "settlement" and record.data["destination"] == "bank":
            sign = (was in PAID_OUT) - (status in PAID_OUT)
            self._move_pinned(record.currency, sign * record.amount)

    def _entries(self) -> Iterator[tuple[str, int, bool]]:
        """Each change to a balance: its currency, its amount, and whether it is still pending."""
        bank = self.bank
        charges = {charge.id: charge for charge in self._records("charge")}
        for charge in charges.values():
            if charge.status == "succeeded":
                net = charge.amount + charge.data.get("surcharge", 0) - charge.data["fee"]
                yield *settled(charge, net), self.is_pending(charge)
        for refund in self._records("refund"):
            if refund.status in PAID_OUT and not refund.data.get("echo_of"):
                charge = charges[str(refund.parent)]
                fee = charge.data["fee"] if bank.refunds_its_fee else 0
                yield *settled(charge, fee - refund.amount), False
        for dispute in self._records("dispute"):
            if dispute.status == "lost" or (dispute.status == "open" and bank.holds_disputed_money):
                yield *settled(charges[str(dispute.parent)], -dispute.amount), False
        for payout in self._records("payout"):
            if payout.status in PAID_OUT:
                source = charges.get(payout.data.get("source", ""))
                cost = payout.amount + payout.data["fee"]
                cost = cost * bank.unit("payout") // bank.unit("balance")
                yield payout.currency, -cost, source is not None and self.is_pending(source)
        for settlement in self._records("settlement"):
            if settlement.status in PAID_OUT and settlement.data["destination"] == "bank":
                yield settlement.currency, -settlement.amount, False
        for line in self._records("dispute_fee"):
            yield line.currency, -line.amount, False

    def _records(self, kind: str) -> list[Record]:
        return self.store.find(provider=self.bank.name, kind=kind)

    def _move_pinned(self, currency: str, change: int) -> None:
        if currency in (pinned := self._amounts("balances")):
            self.pin(currency, pinned[currency] + change)

    def _amounts(self, setting: str) -> dict[str, int]:
        amounts = self.store.setting(f"{setting} {self.bank.name}", {})
        return {currency: amount for currency, amount in amounts.items() if amount is not None}

    def _set(self, setting: str, currency: str, amount: int | None) -> None:
        self.store.set(f"{setting} {self.bank.name}", {**self._amounts(setting), currency: amount})


def settled(charge: Record, amount: int) -> tuple[str, int]:
    """A sum in a charge's currency, as the balance counts it."""
    currency = charge.data.get("settled_in") or charge.currency
    return currency, at_par(amount, charge.currency, currency)
