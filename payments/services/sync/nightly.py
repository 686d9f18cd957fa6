"""The nightly reconciliation. It is a row with a due time, so a missed night is only late."""

from datetime import UTC, datetime, time, timedelta

from django.db.models.functions import Now

from payments.models import NightlyRun
from payments.services.base import clock
from payments.services.base.queue import enqueue
from payments.services.base.turns import Turn
from payments.services.sync.balances import compare_balances
from payments.services.sync.reconcile import reconcile_recent_days

_HOUR = time(2, tzinfo=UTC)
# After a failure it waits 5 minutes by default, then twice as long each time, until the next night.
_FIRST_WAIT_LEASES = 5


def wake_nightly_run() -> None:
    _schedule()
    if NightlyRun.objects.filter(due_at__lte=Now()).exists():
        enqueue("payments.reconcile_night")


def reconcile_night(*, even_if_not_due: bool = False) -> None:
    _schedule()
    if not (turn := Turn.take(NightlyRun.objects.all(), even_if_not_due=even_if_not_due)):
        return
    run, tonight = NightlyRun.objects.get(), _night_after(turn.began_at)
    is_whole = False
    try:
        # The last success was a day before that night, or later. So a long stop leaves no gap.
        is_read = reconcile_recent_days(turn.renew, since=run.night - timedelta(days=2))
        compare_balances(progress=turn.renew)
        is_whole = is_read
    finally:
        if is_whole:
            turn.end(night=tonight, due_at=tonight, tries=0)
        else:
            wait = clock.leases(_FIRST_WAIT_LEASES * 2 ** min(run.tries, 20))
            turn.end(due_at=min(clock.now() + wait, tonight), tries=run.tries + 1)


def nightly_run_overdue() -> timedelta:
    """How long a night's reconciliation has been owed."""
    night, now = NightlyRun.objects.values_list("night", flat=True).first(), clock.now()
    return now - min(night or now, now)


def _schedule() -> None:
    if not NightlyRun.objects.exists():
        night = _night_after(clock.now())
        NightlyRun.objects.bulk_create(
            [NightlyRun(night=night, due_at=night)], ignore_conflicts=True
        )


def _night_after(moment: datetime) -> datetime:
    night = datetime.combine(moment.astimezone(UTC).date(), _HOUR)
    return night if night > moment else night + timedelta(days=1)
