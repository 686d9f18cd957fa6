"""Reading one provider's lists for a recovery, from just before our records end."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models.functions import Now

from payments.models import CatchUp
from payments.providers.interface import LATE_PAYMENT
from payments.sentences import to_json
from payments.services.base import clock
from payments.services.base.queue import enqueue
from payments.services.base.signs import lock_recoveries
from payments.services.sync.comparison import Comparison
from payments.services.sync.reconcile import reconcile_period
from payments.services.sync.recovery import CLOCK_MARGIN

# A list can lag for longer than money can be kept waiting, so each is read again this much later.
_READ_AGAIN_AFTER = (timedelta(minutes=5), timedelta(hours=1))


def read_lists(catch_up_id: int, *, even_if_not_due: bool = False) -> None:
    rows = CatchUp.objects.filter(id=catch_up_id)
    began_at = clock.now()
    # Made due again first, in case this process dies.
    turn = began_at + clock.leases(1)
    if not (rows if even_if_not_due else rows.filter(due_at__lte=Now())).update(due_at=turn):
        return
    if (catch_up := rows.select_related("recovery").first()) is None:
        return
    recovery = catch_up.recovery
    # After a mere restart, the question is only whether any link or transfer is unknown to us.
    comparisons = reconcile_period(
        recovery.records_end_at - CLOCK_MARGIN,
        began_at + CLOCK_MARGIN,
        [catch_up.provider],
        progress=_keeping_turn(catch_up_id, turn),
        link_age=LATE_PAYMENT if recovery.is_restore else timedelta(0),
        # Customers go on paying, so a list that lags would never have them all.
        listed_until=recovery.noticed_at,
    )
    _record(catch_up, began_at, [each for each in comparisons if each.not_checked])


def _keeping_turn(catch_up_id: int, turn: datetime) -> Callable[[Comparison], None]:
    """Otherwise a long reading would be joined by another one every lease."""
    interval_seconds = clock.leases(1 / 3).total_seconds()
    renewed = time.monotonic()

    def renew(_: Comparison) -> None:
        nonlocal turn, renewed
        if time.monotonic() - renewed > interval_seconds:
            ours = CatchUp.objects.filter(id=catch_up_id, due_at=turn)
            turn, renewed = clock.now() + clock.leases(1), time.monotonic()
            ours.update(due_at=turn)

    return renew


@transaction.atomic
def _record(catch_up: CatchUp, began_at: datetime, failures: list[Comparison]) -> None:
    # A sweep that has seen no findings must not go on to see the lists as read.
    lock_recoveries()
    recovery = catch_up.recovery
    not_checked = {each.kind: to_json(each.not_checked) for each in failures}
    # If the restore was confirmed meanwhile, this reading was too short.
    rows = CatchUp.objects.filter(id=catch_up.id, recovery__is_restore=recovery.is_restore)
    current = rows.exclude(read_at__gt=began_at)
    if any(not each.is_refused for each in failures):
        # An hour at most or, while money is waiting, a minute by default.
        longest = clock.back_off(99) if recovery.ended_at else clock.leases(1)
        wait = min(clock.back_off(catch_up.tries), longest)
        current.update(not_checked=not_checked, tries=catch_up.tries + 1, due_at=Now() + wait)
        return
    later = [recovery.lists_whole_at, *(recovery.noticed_at + gap for gap in _READ_AGAIN_AFTER)]
    due_at = min((moment for moment in later if moment > began_at), default=None)
    current.update(not_checked=not_checked, tries=0, read_at=began_at, due_at=due_at)
    # Money is waiting, so the recovery does not wait for the next sweep.
    enqueue("payments.sweep")
