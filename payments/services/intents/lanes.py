"""The payouts of runs travel in a few lanes for each account, each lane taking one at a time.

With a message each, 10,000 of them would stand in the account's queue ahead of every refund and
webhook, and hold all its bulkhead's slots. So would their polls, and their release after a pause.
"""

from collections.abc import Iterator

from django.db.models import Model, Q, QuerySet
from django.db.models.functions import Now

from payments.models import Operation, Payout
from payments.providers.registry import account_names
from payments.services.base import clock
from payments.services.base.queue import enqueue
from payments.states import OperationStatus

# Half of the calls that one process may have in flight at an account.
LANES = 2
TASK = "payments.work_lane"
# The rows that a sweep still wakes one by one.
OUTSIDE_RUNS: dict[type[Model], Q] = {Operation: Q(payout__run=None), Payout: Q(run=None)}


def due_sends() -> QuerySet[Operation]:
    """A run makes all its payouts before any leaves, so each account's whole need is known."""
    due = Operation.objects.filter(due_at__lte=Now(), payout__run__prepared_at__isnull=False)
    # One that is in flight would stay first in line, and the lane would spin on it.
    in_flight = {"status": OperationStatus.SENDING, "last_sent_at__gt": Now() - clock.leases(1)}
    return due.exclude(**in_flight).order_by("due_at")


def due_polls() -> QuerySet[Payout]:
    return Payout.objects.filter(due_at__lte=Now(), run__isnull=False).order_by("due_at")


def due_lanes() -> Iterator[tuple[str, int]]:
    """The account and number of each lane that has work."""
    sends, polls = (rows.order_by().values_list("provider") for rows in (due_sends(), due_polls()))
    for (account,) in sorted(sends.union(polls)):
        if account in account_names():
            yield from ((account, lane) for lane in range(LANES))


def wake_lanes() -> None:
    for account, lane in due_lanes():
        wake_lane(account, lane)


def wake_lane(account: str, lane: int = 0) -> None:
    enqueue(TASK, account, str(lane), queue=account)
