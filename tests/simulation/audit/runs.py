"""A run happens once for its period, comes to its end, and pays the sellers who are in it.

That it pays none of them twice is checked with every other payout, in `payouts` and `restored`.
"""

from collections import Counter
from collections.abc import Iterator

from tests.simulation.audit import shares
from tests.simulation.audit.evidence import (
    DAY,
    HOUR,
    LEAST_PAYOUT,
    SERVICE,
    Evidence,
    PayoutRun,
    Violation,
)


def check_payouts(evidence: Evidence) -> Iterator[Violation]:
    for payout in evidence.transfers.values():
        before = evidence.transfers.get(payout.retry_of)
        if not payout.run or (before and before.run == payout.run):
            continue
        mode = evidence.setting(payout.seller, "payouts", payout.created_at)
        if mode != "scheduled":
            detail = f"A run made {payout.id} for {payout.seller}, who was {mode}."
            yield Violation("paid_unasked", detail, payout.created_at)
        elif payout.amount < evidence.payout_runs[payout.run].minimum:
            detail = f"{payout.id} of {payout.amount} is below its run's minimum."
            yield Violation("payout_below_minimum", detail, payout.created_at)


def check_sellers(evidence: Evidence) -> Iterator[Violation]:
    for run in evidence.payout_runs.values():
        for seller in evidence.balances:
            modes = evidence.settings_during(seller, "payouts", run.created_at, run.prepared_at)
            payouts = evidence.payouts_to(seller)
            if set(modes) != {"scheduled"} or any(p.failure_code == "withdrawn" for p in payouts):
                continue
            least = _available_at_least(evidence, run, seller)
            paid = max((payout.amount for payout in payouts if payout.run == run.id), default=0)
            if paid < least >= max(run.minimum, LEAST_PAYOUT):
                detail = f"A run gave {seller} {paid}, of a balance of at least {least}."
                yield Violation("seller_not_paid", detail, run.prepared_at)


def check_ending(evidence: Evidence) -> Iterator[Violation]:
    for run in evidence.payout_runs.values():
        if run.prepared_at == float("inf"):
            yield Violation("run_unfinished", f"{run.id} has not come to its last seller.")


def check_schedule(evidence: Evidence) -> Iterator[Violation]:
    """The schedules of these worlds are daily. One run stands in for all the days it missed."""

    def day_of(moment: float) -> float:
        return (moment - evidence.setting(SERVICE, "run_hour", moment) * HOUR) // DAY

    runs = [run for run in evidence.payout_runs.values() if run.is_scheduled]
    days = Counter(day_of(run.created_at) for run in runs)
    if any(count > 1 for count in days.values()):
        yield Violation("run_repeated", "The schedule started two runs for one day.")
    if saved := [each.at for each in evidence.settings if each.name == "run_hour"]:
        sweeps = (run.began_at for run in evidence.runs if run.name == "payments.sweep")
        last = day_of(max([saved[-1], *sweeps]))
        if last > day_of(saved[-1]) and last not in days:
            yield Violation("run_missed", "The schedule's hour has passed, and no run began.")


def _available_at_least(evidence: Evidence, run: PayoutRun, seller: str) -> int:
    """Throughout the time in which the run went through its sellers."""
    orders = shares.orders_earned(evidence, seller, run.created_at)
    earned = sum(shares.net(o, seller) for o in orders if not shares.has_repayments(evidence, o))
    booked = sum(
        each.amount
        for each in evidence.bookings_of(seller, run.prepared_at)
        if each.amount < 0 or each.at < run.created_at
    )
    reserved = sum(
        payout.amount
        for payout in evidence.payouts_to(seller)
        if payout.created_at < run.prepared_at
        and payout.run != run.id
        and payout.origin != "external"
        and not (
            evidence.failure_told(payout.id, run.created_at) and not evidence.made_by(payout.id)
        )
    )
    return earned + booked - reserved
