"""Drawing plans, and shrinking them."""

import inspect
from dataclasses import replace

from tests.simulation.plan import Interruption, do
from tests.simulation.plots import draw_plan
from tests.simulation.shrinking import shrink
from tests.simulation.steps import STEPS

CRASH = Interruption("crash", "after a send")


def test_a_seed_and_a_world_give_one_plan():
    assert draw_plan(1, 1) == draw_plan(1, 1)
    assert draw_plan(1, 2) != draw_plan(1, 1) != draw_plan(2, 1)


def test_plans_use_every_step_and_call_each_rightly():
    steps = [step for world in range(200) for step in draw_plan(1, world)]
    assert {step.name for step in steps} == STEPS.keys()
    signatures = {name: inspect.signature(action) for name, action in STEPS.items()}
    for step in steps:
        signatures[step.name].bind("stage", **step.arguments)


def test_a_plan_shrinks_to_the_steps_and_faults_that_its_failure_needs():
    refund, work = do.refund(order="mine", amount=1), do.work(CRASH, only="mine")
    plan = draw_plan(1, 1)
    plan[5:5] = [replace(refund, interruption=CRASH)]
    plan[20:20] = [work]

    def still_fails(plan):
        mine = [step for step in plan if "mine" in step.arguments.values()]
        return len(mine) == 2 and mine[1].interruption == CRASH

    assert shrink(plan, still_fails, most_plays=1000) == [refund, work]


def test_shrinking_stops_after_so_many_plays():
    played = []
    plan = draw_plan(1, 1)
    assert shrink(plan, lambda candidate: played.append(candidate), most_plays=7) == plan
    assert len(played) == 7
