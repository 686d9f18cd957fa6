"""One lane's turn at sending and polling the payouts of runs."""

import time
from contextlib import suppress

from redis import RedisError

from payments.broker import redis_client
from payments.services.base import clock
from payments.services.dispatch import send_operation
from payments.services.intents import lanes
from payments.services.sync import poll_row

# Then the lane gives its thread back, and goes to the back of the account's queue.
_TURN_SECONDS = 2


def work_lane(account: str, lane: int) -> None:
    # This lock only sets the pace. If Redis loses it, each operation's own claim still holds.
    lock = redis_client().lock(f"payonce:lane:{account}:{lane}", clock.leases(1).total_seconds())
    if not lock.acquire(blocking=False):
        return
    try:
        until = time.monotonic() + _TURN_SECONDS
        while (has_more := _work_on_one(account)) and time.monotonic() < until:
            pass
    finally:
        with suppress(RedisError):
            lock.release()
    if has_more:
        lanes.wake_lane(account, lane)


def _work_on_one(account: str) -> bool:
    """One of each: among thousands that wait some send is always due, and polls would starve."""
    if send := lanes.due_sends().filter(provider=account).values_list("id", flat=True).first():
        send_operation(send)
    if poll := lanes.due_polls().filter(provider=account).values_list("id", flat=True).first():
        poll_row("payout", poll)
    return bool(send or poll)
