"""A position: what we owe one party, from recorded money alone. `records` reads one."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class Outflow:
    """Another refund or payout of the same position, whose money has moved or still may."""

    amount: int
    asked_at: datetime
    is_same_debt: bool = False  # another try of the one that is being decided
    is_ours: bool = True  # it was not made in the provider's dashboard
    may_revive: bool = False
    surfaced_at: datetime | None = None  # when it was found, or came back to life
    forgotten_since: datetime | None = None  # when we sent it, if a restore lost our record of it
    # It was asked for in the recovery from a restore, which the one being decided waited through.
    may_be_a_repeat: bool = False


@dataclass(frozen=True, kw_only=True)
class DayLimit:
    """The most that the payee gets in a day without approval, and what others take of it."""

    limit: int
    used: int = 0


@dataclass(frozen=True, kw_only=True)
class AccountFunds:
    """What the provider holds for us, beside what this payout takes of it, with its fee."""

    cost: int
    available: int  # less the payouts that have left since it was read
    kept_for_others: int = 0  # for those that have waited too long to be passed


@dataclass(frozen=True, kw_only=True)
class NewDestination:
    """A change of destination that finance has not approved."""

    clears_at: datetime | None  # None if time does not clear it
    is_rejected: bool = False  # refused, or replaced before it had cleared


@dataclass(frozen=True, kw_only=True)
class Position:
    """What we owe one party, and the transfer that would pay some of it."""

    amount: int
    asked_at: datetime
    is_automatic: bool = False
    owed: int
    gone: int = 0  # in other transfers that have left, or may have
    in_doubt: int = 0  # of `owed`, what a provider marks as repaid without showing how much
    others: tuple[Outflow, ...] = ()
    # These two are for a payout at the provider, whether it pays a seller or repays a customer.
    day_limit: DayLimit | None = None  # None if there is none, or it has been approved
    funds: AccountFunds | None = None  # None if it needs none, or they are not known

    @property
    def is_covered(self) -> bool:
        return self.amount <= self.owed - self.gone

    @property
    def equals(self) -> list[Outflow]:
        return [other for other in self.others if other.is_ours and other.amount == self.amount]

    def came_to_light(self, other: Outflow) -> bool:
        """Whether whoever asked for this transfer could not have known of the other."""
        return other.surfaced_at is not None and other.surfaced_at >= self.asked_at


@dataclass(frozen=True, kw_only=True)
class KeptPayment:
    """The payment that pays the order of a surplus."""

    is_readable: bool = True
    is_disputed: bool = False
    refunds: tuple[Outflow, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PaymentPosition(Position):
    """`owed` is what was received, less chargebacks that are open or lost."""

    received_at: datetime
    retries_failure_at: datetime | None = None  # since when the try before may have been replaced
    kept: KeptPayment | None = None


@dataclass(frozen=True, kw_only=True)
class SellerPosition(Position):
    """`owed` is the seller's released shares in one currency, less what was taken back."""

    is_paused: bool = False
    has_moved: bool = False  # the seller's destination is no longer this payout's
    taken_back: int = 0  # of an automatic payout's own amount
    new_destination: NewDestination | None = None
