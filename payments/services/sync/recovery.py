"""Recovery: from a sign that the database may have gone back, until money may leave again.

The providers' lists show whether it did go back. If they show nothing forgotten, and no sign proves
a restore, the recovery ends by itself. Otherwise a person ends it.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.functions import Least
from redis import RedisError

from payments.broker import redis_client
from payments.models import (
    Case,
    CatchUp,
    DestinationChange,
    Finding,
    Installation,
    Operation,
    Recovery,
)
from payments.providers.registry import enabled_providers
from payments.reasons import WaitingFor
from payments.sentences import Sentence
from payments.services.base.cases import close_cases, open_case
from payments.services.base.history import note
from payments.services.base.installation import installation
from payments.services.base.signs import Reading, lock_recoveries, read_signs
from payments.services.intents import operations
from payments.states import OperationStatus

Sign = Recovery.Sign

# Between a provider's clock and ours.
CLOCK_MARGIN = timedelta(minutes=5)
# After a restart, the lists of a provider that is down hold others' refunds no longer than this.
_PATIENCE_WITH_OTHERS = timedelta(seconds=10)
# Forgotten money that comes to light this long after a recovery has ended by itself reopens it.
_WATCHED_FOR = timedelta(days=2)

_RESTORED = Sentence(
    "recovery.restored",
    "The database has been restored, and may have forgotten what happened after %(time)s. "
    "No refund or payout leaves, and no order expires, until finance ends the recovery.",
)
_ENDED = Sentence("recovery.over", "The recovery has ended.")
_MAY_HAVE_LEFT = Sentence(
    "recovery.may_have_left", "If the database was restored, it may have been sent before that."
)


def watch_for_restore() -> Recovery | None:
    """Write the heartbeat, and take any recovery a step further. Returns the one that is open."""
    installation()
    # Before the row is read, or another process's newer heartbeat would look like a lost one.
    witnessed = _witnessed_heartbeat()
    with transaction.atomic():
        lock_recoveries()
        reading = read_signs()
        lost_writes = witnessed and reading.heartbeat_at and witnessed > reading.heartbeat_at
        if sign := Sign.WENT_BACK if lost_writes else reading.sign:
            _begin(sign, reading)
        heartbeat_at = max(filter(None, (reading.now, reading.heartbeat_at, witnessed)))
        Installation.objects.update(
            lineage=reading.lineage, server_started_at=reading.started_at, heartbeat_at=heartbeat_at
        )
        recovery = Recovery.objects.order_by("id").last()
        if recovery:
            _advance(recovery, reading.now)
    with suppress(RedisError):
        redis_client().set(_witness_key(reading), heartbeat_at.isoformat(), ex=_WATCHED_FOR)
    return recovery if recovery and not recovery.ended_at else None


def findings_of(recovery: Recovery) -> QuerySet[Finding]:
    """Another system on the same account may use markers like ours, so the time must fit too."""
    period = (recovery.records_end_at - CLOCK_MARGIN, recovery.noticed_at + CLOCK_MARGIN)
    earlier = Recovery.objects.filter(id__lt=recovery.id, is_restore=True).order_by("id").last()
    dealt_with = earlier.ended_at if earlier else None
    since = max(filter(None, (recovery.records_end_at, dealt_with)))
    return Finding.objects.filter(occurred_at__range=period, created_at__gte=since)


def _witnessed_heartbeat() -> datetime | None:
    """Redis is not restored with PostgreSQL. If it has survived, it knows of later heartbeats."""
    with suppress(RedisError):
        if isinstance(text := redis_client().get(_witness_key(read_signs())), bytes):
            return datetime.fromisoformat(text.decode())
    return None


def _witness_key(reading: Reading) -> str:
    return f"payonce:heartbeat:{reading.lineage}"


def _begin(sign: Recovery.Sign, reading: Reading) -> None:
    """A sign that comes during a recovery starts its catch-up again."""
    # Whatever a restarted server has forgotten happened before it started.
    latest_loss = reading.started_at if sign == Sign.RESTART else reading.now
    recovery = Recovery.objects.filter(ended_at=None).first() or Recovery(
        sign=sign, records_end_at=reading.heartbeat_at or reading.now
    )
    recovery.noticed_at, recovery.accepted_at = reading.now, None
    recovery.lists_whole_at = latest_loss + timedelta(seconds=settings.PAYONCE_LIST_LAG_SECONDS)
    recovery.save()
    recovery.catch_ups.all().delete()
    for provider in enabled_providers():
        recovery.catch_ups.create(provider=provider, due_at=reading.now)
    _note(recovery, "began")
    _hold()
    if sign in (Sign.OTHER_DATABASE, Sign.WENT_BACK):
        _confirm(recovery, reading.now)


def _advance(recovery: Recovery, now: datetime) -> None:
    """Confirm a restore if forgotten money was found, or end the recovery once it may end."""
    if recovery.ended_at and now - recovery.ended_at > _WATCHED_FOR:
        return
    if not recovery.is_restore:
        _take_over_late_findings(recovery, now)
        if findings_of(recovery).exists():
            _confirm(recovery, now)
    if recovery.ended_at:
        _release(Operation.objects.filter(waiting_for=WaitingFor.RECOVERY))
        return

    catch_ups = list(recovery.catch_ups.filter(provider__in=enabled_providers(), is_waived=False))
    if recovery.accepted_at:
        _ask_again_if_there_is_news(recovery, catch_ups)
    if recovery.is_restore and not recovery.accepted_at:
        return
    done = [each for each in catch_ups if each.read_at and each.read_at >= recovery.lists_whole_at]
    for each in done:
        if each.not_checked and not each.tries:
            _doubt_what_waits(each, asked_before=_latest_backup(recovery))
    for each in recovery.catch_ups.filter(is_waived=True):
        if each.not_checked or not each.read_at:
            _doubt_what_waits(each)
    if len(done) == len(catch_ups):
        _end(recovery, now)
    elif not recovery.is_restore:
        for each in done:
            _clear(each, now)


def _take_over_late_findings(recovery: Recovery, now: datetime) -> None:
    """A restart must not end the watch over the recoveries that came before it."""
    if not Finding.objects.filter(occurred_at__gte=now - _WATCHED_FOR - CLOCK_MARGIN).exists():
        return
    for earlier in Recovery.objects.filter(ended_at__gte=now - _WATCHED_FOR).order_by("-id"):
        if earlier.is_restore:
            return
        if earlier.records_end_at < recovery.records_end_at and findings_of(earlier).exists():
            recovery.records_end_at = earlier.records_end_at
            recovery.save(update_fields=["records_end_at"])


def _ask_again_if_there_is_news(recovery: Recovery, catch_ups: list[CatchUp]) -> None:
    """Take back a person's ending of the recovery, if there is news that they have not seen.

    That is more forgotten money or, after a restore, a list that the provider refuses.
    """
    found_more = findings_of(recovery).filter(created_at__gt=recovery.accepted_at).exists()
    refused = recovery.is_restore and any(each.not_checked and not each.tries for each in catch_ups)
    if found_more or refused:
        recovery.accepted_at = None
        recovery.save(update_fields=["accepted_at"])
        # The shop may go on to repeat more, which the waiver did not cover.
        recovery.catch_ups.update(is_waived=False)
    if found_more:
        _note(recovery, "found_more")


def _doubt_what_waits(catch_up: CatchUp, asked_before: datetime | None = None) -> None:
    """Without its list, nobody can tell whether a waiting call has left: its outcome is unknown.

    It is then sent only where the provider would not act on it twice, and is otherwise a case.
    """
    unread = [
        kind
        for kind in operations.MOVES_MONEY
        if not catch_up.not_checked or f"{kind}s" in catch_up.not_checked
    ]
    waiting = operations.outgoing(Operation.objects.all()).filter(
        provider=catch_up.provider, kind__in=unread, status=OperationStatus.QUEUED
    )
    if asked_before:
        waiting = waiting.filter(created_at__lt=asked_before)
    waiting.update(
        status=OperationStatus.UNKNOWN,
        unanswered=F("unanswered") + 1,
        first_sent_at=catch_up.recovery.records_end_at,
        last_sent_at=catch_up.recovery.noticed_at,
        waiting_for="",
        last_error=_MAY_HAVE_LEFT(),
    )


def _latest_backup(recovery: Recovery) -> datetime:
    """If this database is a backup after all, what was asked for from then on is not in it."""
    if recovery.sign == Sign.RESTART:
        return recovery.lists_whole_at - timedelta(seconds=settings.PAYONCE_LIST_LAG_SECONDS)
    return recovery.records_end_at + timedelta(seconds=settings.PAYONCE_SWEEP_SECONDS)


def _clear(catch_up: CatchUp, now: datetime) -> None:
    """Let refunds leave at a provider whose lists are read, while another's are still awaited."""
    calls = Operation.objects.filter(provider=catch_up.provider, refund__isnull=False)
    if catch_up.is_cleared:
        _release(calls.filter(waiting_for=WaitingFor.RECOVERY))
    elif catch_up.read_at and now >= catch_up.read_at + _PATIENCE_WITH_OTHERS:
        CatchUp.objects.filter(id=catch_up.id).update(is_cleared=True)
        _release(calls)


def _confirm(recovery: Recovery, now: datetime) -> None:
    """Records are lost, so a person must look."""
    recovery.is_restore, recovery.accepted_at, recovery.ended_at = True, None, None
    recovery.save()
    # A full reading also finds the payments of links that are older than the backup.
    recovery.catch_ups.update(due_at=now, read_at=None, is_cleared=False, is_waived=False)
    _hold()
    _ask_again_about_destinations(recovery)
    detail = _RESTORED(time=recovery.records_end_at)
    if open_case(Case.Kind.RESTORE, str(recovery), detail, order_id=None):
        _note(recovery, "confirmed")


def _ask_again_about_destinations(recovery: Recovery) -> None:
    """Finance may have refused a change that was waiting in the backup, so time cannot clear it."""
    later = DestinationChange.objects.filter(seller=OuterRef("seller"), id__gt=OuterRef("id"))
    waited = DestinationChange.objects.filter(
        outcome="",
        created_at__lt=Least(F("clears_at"), recovery.noticed_at),
        clears_at__gt=recovery.records_end_at,
    )
    for change in waited.filter(Exists(later)).order_by("id"):
        _take_back_trust(change)
    waited.update(clears_at=None)


def _take_back_trust(change: DestinationChange) -> None:
    """The seller moved on before the restore was noticed, when this wait seemed to be over."""
    changes = DestinationChange.objects.filter(seller=change.seller_id)
    changes.filter(id=change.id).update(outcome=DestinationChange.Outcome.REPLACED)
    later = changes.filter(id__gt=change.id)
    later.filter(destination=change.destination, outcome="").update(clears_at=None)
    later.filter(previous_destination=change.destination).update(
        previous_provider=change.previous_provider,
        previous_destination=change.previous_destination,
    )


def _end(recovery: Recovery, now: datetime) -> None:
    recovery.ended_at = now
    recovery.save(update_fields=["ended_at"])
    _note(recovery, "ended")
    close_cases(str(recovery), Case.Kind.RESTORE, resolution=_ENDED())
    _release(Operation.objects.all())


def _hold() -> None:
    operations.hold(_not_locked(Operation.objects.all()), WaitingFor.RECOVERY)


def _release(calls: QuerySet[Operation]) -> None:
    """Later sweeps release those that are locked now."""
    operations.release(_not_locked(calls), WaitingFor.RECOVERY)


def _not_locked(calls: QuerySet[Operation]) -> QuerySet[Operation]:
    """Waiting for one would stop the sweep, or deadlock with a worker that wants another."""
    free = operations.outgoing(calls).select_for_update(no_key=True, skip_locked=True)
    return Operation.objects.filter(id__in=list(free.values_list("id", flat=True)))


def _note(recovery: Recovery, what: str) -> None:
    note(f"recovery.{what}", subject_id=str(recovery), order_id=None, source="poll")
