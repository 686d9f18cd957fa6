"""Whether the database may have gone back in time, and what that holds up.

A dump, a disk snapshot or a lagging replica forgets money that the providers remember, and nobody
can be relied on to say so. Every decision asks here, so the hold begins with the first query.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection
from django.db.models import Q

from payments.models import CatchUp, Installation, Recovery

# A snapshot of a running machine shows only as a gap in the heartbeat.
_LONGEST_SILENCE = timedelta(minutes=2)

# A dump gives the tables new ids, and a promotion a new timeline. A copy of the data folder
# changes neither, and looks like a restart.
_IDENTITY = """
    SELECT concat_ws(' ',
            (SELECT system_identifier FROM pg_control_system()),
            left(pg_walfile_name(pg_current_wal_lsn()), 8),
            (SELECT oid FROM pg_database WHERE datname = current_database()),
            'payments_installation'::regclass::oid
        ) AS lineage,
        pg_postmaster_start_time() AS started_at
"""
_READ = f"""
    SELECT present.lineage, started_at, statement_timestamp(),
        known.lineage, server_started_at, heartbeat_at,
        (SELECT max(noticed_at) FROM payments_recovery WHERE ended_at IS NULL)
    FROM ({_IDENTITY}) present LEFT JOIN payments_installation known ON true
"""
_FIRST_HEARTBEAT = f"""
    INSERT INTO payments_installation (id, lineage, server_started_at)
    SELECT 1, lineage, started_at FROM ({_IDENTITY}) present ON CONFLICT DO NOTHING
"""


@dataclass(frozen=True)
class Reading:
    """The database as it is now, beside what our last heartbeat recorded."""

    lineage: str
    started_at: datetime
    now: datetime
    known_lineage: str | None
    known_started_at: datetime | None
    heartbeat_at: datetime | None
    recovering_since: datetime | None

    @property
    def sign(self) -> Recovery.Sign | None:
        if self.heartbeat_at is None:
            return None
        if self.known_lineage and self.known_lineage != self.lineage:
            return Recovery.Sign.OTHER_DATABASE
        if self.known_started_at not in (None, self.started_at):
            return Recovery.Sign.RESTART
        sweeps = timedelta(seconds=3 * settings.PAYONCE_SWEEP_SECONDS)
        is_silent = self.now - self.heartbeat_at > max(_LONGEST_SILENCE, sweeps)
        # Version 0.1.0 recorded nothing, so its database may be a restored one.
        return Recovery.Sign.SILENCE if is_silent or not self.known_lineage else None


def read_signs() -> Reading:
    with connection.cursor() as cursor:
        cursor.execute(_READ)
        return Reading(*cursor.fetchone())


def lock_recoveries() -> None:
    """Guards every recovery and catch-up. It comes before any other row's lock."""
    Installation.objects.select_for_update(no_key=True).get()


def create_installation() -> None:
    with connection.cursor() as cursor:
        cursor.execute(_FIRST_HEARTBEAT)


def is_recovering(*, refunds_at: str = "") -> bool:
    """Whether recovery holds payouts and expiry or, given a provider, its refunds.

    A refund depends on one provider's lists. A seller's balance depends on them all.
    """
    # The signs first: the transaction that clears one opens its recovery.
    reading = read_signs()
    if reading.sign or not reading.recovering_since:
        return bool(reading.sign)
    cleared = CatchUp.objects.filter(provider=refunds_at, is_cleared=True).values("recovery")
    return Recovery.objects.filter(~Q(id__in=cleared), ended_at=None).exists()


def may_be_forgotten(moment: datetime) -> bool:
    """Whether a recovery that is under way may have no record of what happened then."""
    reading = read_signs()
    since = reading.recovering_since
    return bool(reading.sign) or (since is not None and since >= moment)
