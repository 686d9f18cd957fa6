from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox.drill.planning import SCENARIOS, make_plan
from sandbox.drill.script import PROVIDERS
from sandbox.drill.stack_faults import STACK_FAULTS

seeds = st.integers(0, 2**64)


def faults_in(plan):
    return Counter(each.fault_name for each in plan.rounds)


@given(seeds, st.integers(1, 600))
@settings(max_examples=30)
def test_a_seed_gives_one_plan_with_as_many_orders_as_were_asked_for(seed, orders):
    plan = make_plan(seed, orders)

    assert plan == make_plan(seed, orders)
    assert plan.rounds != make_plan(seed + 1, orders).rounds
    assert len({order.reference for order in plan.orders}) == len(plan.orders) == orders


@given(seeds)
@settings(max_examples=30)
def test_every_default_plan_has_every_scenario_and_every_stack_fault(seed):
    plan = make_plan(seed)

    assert {order.scenario for order in plan.orders} == SCENARIOS.keys()
    assert faults_in(plan).keys() >= set(STACK_FAULTS)


def test_kills_and_freezes_grow_with_the_run():
    faults = faults_in(make_plan(1, 10_000))

    assert sum(n for kind, n in faults.items() if kind.startswith(("kill", "freeze"))) >= 200


def test_a_chosen_scenario_runs_with_each_provider_and_no_other_fault():
    plan = make_plan(1, only=["switch"])

    assert [order.provider for order in plan.orders] == list(PROVIDERS)
    assert not plan.background_faults
    assert not any(order.faults for order in plan.orders)
    assert not any(each.stack_fault for each in plan.rounds)
