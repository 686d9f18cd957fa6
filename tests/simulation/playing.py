"""Playing one world: its plan, then an end to all faults, then the audit."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tests.simulation.audit import audit
from tests.simulation.audit.evidence import DAY, HOUR, Violation
from tests.simulation.plan import Step
from tests.simulation.service import records
from tests.simulation.stage import Stage
from tests.simulation.steps import STEPS, controls, restores, shop, staff, weather, workers

# Past the longest back-off, the longest lag of a list, and the wait before a case is opened.
_ROUND_SECONDS = HOUR + 600
_MOST_ROUNDS = 8


@dataclass
class Played:
    violations: list[Violation]
    story: list[str]
    faults: Counter[str]
    steps: Counter[str]
    digest: str


def play(plan: Sequence[Step]) -> Played:
    stage = Stage(plan, STEPS)
    with stage.running():
        stage.play()
        _heal(stage)
        records.add_final_records(stage.evidence)
    chronicle = stage.chronicle
    found = [v._replace(detail=chronicle.in_words(v.detail)) for v in audit(stage.evidence)]
    return Played(
        violations=found,
        story=chronicle.story(found),
        faults=chronicle.faults + stage.providers.fakes.faults.fired,
        steps=stage.acted,
        digest=hashlib.sha256(repr(stage.evidence).encode()).hexdigest(),
    )


def _heal(stage: Stage) -> None:
    """Nobody pays or retries anything from here on: what is owed is left to the service."""
    stage.dice.seed(0)
    stage.post.lost = stage.post.doubled = stage.post.late = 0
    weather.recover(stage, wholly=True)
    weather.land(stage)
    staff.resume(stage)
    for seller, seller_id in stage.shop.sellers.items():
        if stage.evidence.setting(seller_id, "payouts") == "paused":
            shop.set_payouts(stage, seller, "automatic")
    for movement in list(stage.evidence.movements.values()):
        if movement.last.status == "pending":
            stage.providers.change(lambda m=movement: stage.providers.controls.settle(m.id))

    workers.wait(stage, _ROUND_SECONDS)
    workers.reconcile(stage)
    for rounds in range(_MOST_ROUNDS):
        before = _progress(stage)
        restores.end_recovery(stage)
        controls.approve_the_rest(stage)
        workers.wait(stage, _ROUND_SECONDS + DAY * bool(records.waiting_for("new_destination")))
        is_held = restores.awaits_finance() or records.waiting_for("new_destination", "approval")
        # What reconciliation has just made wait needs one more hour to become a case.
        is_still = _progress(stage) == before and not is_held
        if is_still and (rounds or not records.is_any_pending()):
            break
    staff.close_cases(stage)


def _progress(stage: Stage) -> tuple[int, ...]:
    evidence = stage.evidence
    woken = {transfer for run in evidence.runs for transfer in run.transfers}
    return len(evidence.events), len(evidence.sends), len(woken)
