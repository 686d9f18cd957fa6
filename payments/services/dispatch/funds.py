"""What an account can still pay, by its last reading and what has been sent since."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from payments.models import Funds, Operation
from payments.services.base import clock
from payments.services.base.locks import lock_name
from payments.services.dispatch.position import AccountFunds
from payments.services.intents.funds import (
    draws_on_balance,
    sent_since,
    total_cost,
    unsent_amounts,
    waiting_on,
)
from payments.services.sync import take_reading

# For this long smaller payouts may pass one that waits. Then the money is kept for it.
OVERTAKEN_FOR = timedelta(hours=24)
# The longest that a refusal holds payouts before one tries again.
REFUSAL_LEASES = 10


@dataclass
class Funding:
    """What some planned payouts ask of an account, beside what it holds, in one currency."""

    funds: Funds
    balance: int | None  # less what is on its way out
    unread: str  # why there is no balance
    waiting: int  # in payouts that are already accepted, and not yet sent
    fees: int  # on those and on the planned ones, as far as earlier payouts tell them
    count: int = 0
    amount: int = 0

    def plan(self, amount: int) -> None:
        self.count += 1
        self.amount += amount
        self.fees += self.funds.cost_of(amount) - amount

    @property
    def provider(self) -> str:
        return self.funds.provider

    @property
    def shortfall(self) -> int | None:
        need = self.amount + self.waiting + self.fees
        return None if self.balance is None else max(need - self.balance, 0)


def funding_of(provider: str, currency: str) -> Funding:
    """It asks the provider, so it runs with no transaction open. It writes nothing."""
    funds = Funds(provider=provider, currency=currency)
    unread = take_reading(funds)
    amounts = unsent_amounts(funds, held_too=True)
    waiting, cost = sum(amounts), sum(map(funds.cost_of, amounts))
    return Funding(funds, balance_left(funds, clock.now()), unread, waiting, cost - waiting)


def funds_for(operation: Operation, now: datetime, *, lock: bool) -> AccountFunds | None:
    """None if the call needs no balance, or nothing says that the balance has an end."""
    if not draws_on_balance(operation):
        return None
    currency = operation.parameters["currency"]
    if lock:
        # Other sellers' payouts draw on it too, and their workers hold other locks.
        lock_name(f"funds:{operation.provider}:{currency}")
    funds = Funds.objects.filter(provider=operation.provider, currency=currency).first()
    if funds is None or (available := spendable(funds, now)) is None:
        return None
    its_turn = min(operation.unfunded_since or now, now - OVERTAKEN_FOR)
    return AccountFunds(
        cost=funds.cost_of(operation.parameters["amount"]),
        available=available,
        kept_for_others=total_cost(funds, waiting_on(funds).filter(unfunded_since__lt=its_turn)),
    )


def balance_left(funds: Funds, now: datetime) -> int | None:
    if funds.available is None or funds.read_at is None:
        return None
    if now > funds.next_read_at + clock.leases(1):
        return None
    return funds.available - funds.in_flight - total_cost(funds, sent_since(funds, funds.read_at))


def spendable(funds: Funds, now: datetime) -> int | None:
    """A refusal outweighs a reading for a while: the provider knows its fees, and we may not."""
    left = balance_left(funds, now)
    held_for = min(clock.back_off(funds.refusals), clock.leases(REFUSAL_LEASES))
    if funds.refused_at is None or now >= funds.refused_at + held_for:
        return left
    less_than_refused = funds.cost_of(funds.refused_amount) - 1
    return less_than_refused if left is None else min(left, less_than_refused)
