"""The database is restarted or restored, and the shop and finance do as docs/restore.md says."""

from functools import partial
from itertools import product

from payments.broker import redis_client
from payments.models import Recovery
from payments.services.actions import recovery
from tests.simulation.audit.evidence import OPERATOR, SERVICE, Restore
from tests.simulation.service import database, records
from tests.simulation.service.queue import Message
from tests.simulation.stage import Stage

_DOWN_SECONDS = {"dump": 20, "folder": 20, "snapshot": 180}
_SHARE_REPEATED = {"everything": 1, "some": 0.6, "nothing": 0}


def restart(stage: Stage) -> bool:
    stage.chronicle.fault("restart", "PostgreSQL is restarted.")
    database.restart(stage.clock.microseconds)
    _start_beat(stage)
    return True


def back_up(stage: Stage) -> bool:
    stage.backup = stage.clock.tick(), database.copy_rows()
    stage.tell("A backup is taken.")
    return True


def restore(stage: Stage, how: str, stripe_forgets: bool = False) -> bool:
    """A dump is another database, a data folder looks like a restart, a snapshot like a silence."""
    if stage.backup is None:
        return False
    (backed_up_at, rows), known = stage.backup, records.ids_on_record()
    stage.clock.advance(_DOWN_SECONDS[how])
    stage.chronicle.fault(f"restore_of_{how}", f"The database is restored from its {how}.")
    database.put_back(rows, as_another_database=how == "dump")
    if how == "folder":
        database.restart(stage.clock.microseconds)
    if stripe_forgets:
        stage.providers.controls.forget_keys()
    redis_client().flushall()
    stage.queue.messages.clear()
    stage.processes.start_afresh()
    _start_beat(stage)

    remembered, checked_out = records.ids_on_record(), records.orders_checked_out()
    stage.shop.forgotten = known - remembered
    stage.evidence.restore = Restore(
        backed_up_at, stage.clock.tick(), how == "dump", sorted(remembered), sorted(checked_out)
    )
    wiped = product(stage.shop.sellers.values(), ("provider", "destination"))
    for subject, name in (*wiped, (SERVICE, "limit")):
        stage.chronicle.setting(subject, name, stage.evidence.setting(subject, name, backed_up_at))
    return True


def repeat_requests(stage: Stage, which: str) -> bool:
    """In their first order, leaving out what the shop was told had failed."""
    if not (restored := stage.evidence.restore):
        return False
    stage.tell(f"The shop repeats {which} of what it has asked since the backup.")
    for asked in list(stage.shop.journal):
        is_wanted = restored.backed_up_at < asked.at < restored.at
        is_wanted &= not stage.evidence.failure_told(asked.subject, restored.at)
        if is_wanted and stage.dice.random() < _SHARE_REPEATED[which]:
            asked.again()
    return True


def end_recovery(stage: Stage) -> bool:
    if not (current := awaits_finance()):
        return False
    stage.ask("Finance has the lists checked", partial(recovery.check_lists_again, current))
    request = partial(recovery.end_recovery, current, by=OPERATOR, reason="All is repeated.")
    is_ended = not stage.ask("Finance ends the recovery", request).refusal
    if is_ended and (restored := stage.evidence.restore):
        restored.ended_at = min(restored.ended_at, stage.clock.tick())
    return is_ended


def awaits_finance() -> Recovery | None:
    return Recovery.objects.filter(is_restore=True, ended_at=None).first()


def _start_beat(stage: Stage) -> None:
    """The first sweep takes its turn by lot, so a send may well come before it."""
    stage.queue.has_swept = False
    stage.queue.messages.append(Message("payments.sweep"))


STEPS = (restart, back_up, restore, repeat_requests, end_recovery)
