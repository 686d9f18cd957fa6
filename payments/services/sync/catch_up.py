"""Reading one provider's lists for a recovery, from just before our records end."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models.functions import Now

from payments.models import CatchUp
from payments.providers.interface import LATE_PAYMENT
from payments.sentences import to_json
from payments.services.base import clock
from payments.services.base.queue import enqueue
from payments.services.base.signs import lock_recoveries
from payments.services.base.turns import Turn
from payments.services.sync.comparison import Comparison
from payments.services.sync.reconcile import reconcile_period
from payments.services.sync.recovery import CLOCK_MARGIN

# A list can lag for longer than money can be kept waiting, so each is read again this much later.
_READ_AGAIN_AFTER = (timedelta(minutes=5), timedelta(hours=1))


def read_lists(catch_up_id: int, *, even_if_not_due: bool = False) -> None:
    rows = CatchUp.objects.filter(id=catch_up_id)
    turn = Turn.take(rows, leases=1, even_if_not_due=even_if_not_due)
    if turn is None or (catch_up := rows.select_related("recovery").first()) is None:
        return
    recovery = catch_up.recovery
    # After a mere restart, the question is only whether any link or transfer is unknown to us.
    comparisons = reconcile_period(
        recovery.records_end_at - CLOCK_MARGIN,
        turn.began_at + CLOCK_MARGIN,
        [catch_up.provider],
        progress=turn.renew,
        link_age=LATE_PAYMENT if recovery.is_restore else timedelta(0),
        # Customers go on paying, so a list that lags would never have them all.
        listed_until=recovery.noticed_at,
    )
    _record(catch_up, turn.began_at, [each for each in comparisons if each.not_checked])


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
