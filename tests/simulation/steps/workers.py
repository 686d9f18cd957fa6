"""Time, and the service's workers. They take whatever is waiting in an order drawn by lot."""

from datetime import UTC, datetime, timedelta

from payments.services.sync import reconcile_period
from tests.simulation.clock import START
from tests.simulation.service import database
from tests.simulation.service.queue import SWEEPS, Message
from tests.simulation.stage import Stage

# Far more than any world needs: work that feeds itself for ever is a fault of the service.
_MOST_TURNS = 1000
_SETTLE_SECONDS = 0.3


def work(stage: Stage, only: str = "") -> bool:
    """Until nothing is waiting. With `only`, webhooks are taken in and that one task is run."""
    for turn in range(_MOST_TURNS):
        if not (_take_a_turn(stage, only) or _let_providers_settle(stage)):
            return turn > 0
    stage.evidence.errors.append((stage.clock.tick(), "The workers never run out of work."))
    return True


def idle(stage: Stage, seconds: int) -> bool:
    """Time passes, and no worker does anything."""
    stage.network.deliver_stalled(due_by=stage.clock.now() + seconds)
    stage.clock.advance(seconds)
    if stage.queue.has_swept:
        database.skip_heartbeats(seconds)
    stage.providers.catch_up()
    return True


def wait(stage: Stage, seconds: int) -> bool:
    """Time passes in one jump, and then the sweeps find what has fallen due."""
    idle(stage, seconds)
    stage.queue.messages += map(Message, SWEEPS)
    return work(stage)


def beat(stage: Stage) -> bool:
    """One sweep, whose messages are left in the queue."""
    stage.queue.perform(Message("payments.sweep"))
    return True


def reconcile(stage: Stage, nightly: bool = False) -> bool:
    """The nightly task reads 31 days of lists. The command can be told to read only ours."""
    stage.tell("Reconciliation runs.")
    if nightly:
        stage.queue.perform(Message("payments.reconcile"))
    else:
        start, end = (datetime.fromtimestamp(at, UTC) for at in (START, stage.clock.now()))
        period = (start - timedelta(hours=1), end + timedelta(minutes=1))
        stage.processes.run("reconcile", lambda: list(reconcile_period(*period)))
    return True


def _take_a_turn(stage: Stage, only: str) -> bool:
    messages = [message for message in stage.queue.messages if only in ("", message.task)]
    if not (waiting := [*messages, *stage.post.due()]):
        return False
    chosen = stage.dice.choice(waiting)
    if isinstance(chosen, Message):
        stage.queue.messages.remove(chosen)
        stage.queue.perform(chosen)
    else:
        stage.post.deliver(chosen)
    return True


def _let_providers_settle(stage: Stage) -> bool:
    """Paystack and Flutterwave take a moment over a refund or a payout."""
    soon = [("due_at <= ?", stage.clock.now() + _SETTLE_SECONDS)]
    return bool(stage.providers.store.count(soon)) and idle(stage, _SETTLE_SECONDS)


STEPS = (work, idle, wait, beat, reconcile)
