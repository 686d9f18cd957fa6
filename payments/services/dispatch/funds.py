"""What an account can still pay, by its last reading and what has been sent since."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models.functions import Coalesce

from payments.models import Funds, Operation
from payments.services.base import clock
from payments.services.base.locks import lock_name
from payments.services.dispatch.position import AccountFunds
from payments.services.intents import operations
from payments.services.intents.funds import (
    drawing_on,
    draws_on_balance,
    sent_since,
    total_cost,
    waiting_on,
)
from payments.services.sync import fresh_funds
from payments.states import OperationStatus

# For this long smaller payouts may pass one that waits. Then the money is kept for it.
OVERTAKEN_FOR = timedelta(hours=24)
# The longest that a refusal holds payouts before one tries again.
REFUSAL_LEASES = 10


@dataclass(frozen=True)
class Funding:
    """An account's need beside its balance, in one currency."""

    need: int  # fees included, as far as earlier payouts tell them
    balance: int | None  # less what is on its way out; None if it cannot be read

    @property
    def missing(self) -> int | None:
        return None if self.balance is None else max(self.need - self.balance, 0)


def funding_of(provider: str, currency: str, planned: Iterable[int] = ()) -> Funding:
    """For the payouts that are unsent there, and for more of these amounts.

    It may ask the provider, so it runs with no transaction open.
    """
    funds = fresh_funds(provider, currency)
    unsent = operations.outgoing(Operation.objects.all()).filter(
        kind__in=operations.PAYS_OUT, status=OperationStatus.QUEUED
    )
    amount = Coalesce("payout__amount", "refund__amount")
    amounts = drawing_on(funds, unsent).values_list(amount, flat=True)
    need = sum(map(funds.cost_of, amounts)) + sum(map(funds.cost_of, planned))
    return Funding(need, balance_left(funds, clock.now()))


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
