"""Comparing the account's balance before and after money moves."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from config.provider_check.assumptions import (
    Assumption,
    Finding,
    Verdict,
    false,
    holds,
    not_testable,
)
from config.provider_check.lists import shows_other_money
from config.provider_check.plan import WRONG_UNIT
from config.provider_check.run import Run
from payments.models import Payout, Refund
from payments.providers.interface import Unavailable
from payments.services.base import clock

# Fees are rounded in the unit that the provider counts in, and not all are told.
_ABOUT = 0.1


@dataclass(frozen=True)
class Balance:
    available: int
    total: int  # with what is pending
    at: datetime


def fetch_balance(run: Run) -> Balance:
    at = clock.now()
    fact = run.provider.read_balances().get(run.plan.currency)
    # An account may show a currency only once it has held some.
    return (
        Balance(fact.available, fact.available + (fact.pending or 0), at)
        if fact
        else Balance(0, 0, at)
    )


def read_balance(run: Run) -> Balance | None:
    with suppress(Unavailable):
        return fetch_balance(run)
    return None


def change_since(run: Run, before: Balance | None) -> int | None:
    after = read_balance(run) if before else None
    return after.total - before.total if before and after else None


def compare_balance(run: Run, before: Balance | None, expected: Sequence[int]) -> Finding:
    """`expected` has each change that would be right: a refund may bring a fee back, or not."""
    change = change_since(run, before)
    if before is None or change is None:
        return not_testable("the balance could not be read")
    if not change:
        return not_testable("the balance has not moved yet")
    moved = f"the balance {'rose' if change > 0 else 'fell'} by {run.plan.in_words(abs(change))}"
    if any(abs(change - each) <= 1 for each in expected):
        return holds(moved)
    moved += f", not by {run.plan.in_words(abs(expected[0]))}"
    scaled = [each * factor for each in expected for factor in (WRONG_UNIT, 1 / WRONG_UNIT)]
    if any(is_about(change, each) for each in scaled) and is_quiet(run, before):
        return false(f"{moved}, and the lists show no other money")
    return not_testable(f"{moved}, so other money or a fee may have moved meanwhile")


def costs_of(transfer: Refund | Payout) -> list[int]:
    """The changes to the balance that would be right."""
    if isinstance(transfer, Payout):
        fee = transfer.fee if transfer.fee_currency == transfer.currency else 0
        return [-transfer.amount - fee, -transfer.amount]
    return [-transfer.amount, transfer.payment.fee - transfer.amount]


def is_about(change: float, expected: float) -> bool:
    return abs(change - expected) <= abs(expected) * _ABOUT


def is_quiet(run: Run, before: Balance) -> bool:
    """False too if the lists cannot rule other money out."""
    if Assumption.PAYMENT_LIST not in run.report.those(Verdict.HOLDS):
        return False
    try:
        return not shows_other_money(run, before.at)
    except Unavailable:
        return False
