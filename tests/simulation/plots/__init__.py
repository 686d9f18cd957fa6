"""Drawing a world's plan from its seed: a few plots, shuffled together, with noise and faults.

A plot is a way in which money could move twice, or not at all. Left to chance alone, most of them
would take millions of worlds to come about.
"""

import random
from collections.abc import Callable
from dataclasses import replace

from tests.simulation.plan import Step
from tests.simulation.plots import (
    noise,
    payments,
    payouts,
    refunds,
    restored_world,
    restores,
    sellers,
)
from tests.simulation.plots.cast import Cast

PLOTS = {
    f"{module.__name__.removeprefix(f'{__name__}.')}.{plot.__name__}": (plot, weight)
    for module in (payments, refunds, payouts, restores, *sellers.MODULES)
    for plot, weight in module.PLOTS.items()
}
_ABOUT_RESTORES = restores.PLOTS | sellers.restores.PLOTS
_NOISE = -1
_RESTORED_WORLDS = 1 / 6
# Steps in which the service has many commits and calls to be interrupted at.
_BUSY = ("work", "wait", "reconcile", "check_out", "come_back", "cancel", "give_up", "withdraw")


def draw_plan(seed: int, world: int, only: str = "", size: int = 0) -> list[Step]:
    """With `only`, from the plots whose names start with that. `size` is how many plots."""
    dice = random.Random(f"{seed}/{world}")
    cast = Cast(dice)
    plots = dict(entry for name, entry in PLOTS.items() if name.startswith(only))
    restored = {plot: weight for plot, weight in plots.items() if plot in _ABOUT_RESTORES}
    ordinary = {plot: weight for plot, weight in plots.items() if plot not in restored}
    is_restored = restored and (not ordinary or cast.chance(_RESTORED_WORLDS))
    plots = restored if is_restored else ordinary
    drawn = dice.choices(list(plots), list(plots.values()), k=size or dice.randint(3, 6))
    cast.is_marketplace = any(plot in module.PLOTS for plot in drawn for module in sellers.MODULES)
    plan = (_restored_plan if is_restored else _ordinary_plan)(cast, drawn)
    return [replace(step, seed=dice.getrandbits(32)) for step in plan]


def count_orders(plan: list[Step]) -> int:
    return sum(step.name == "place_order" for step in plan)


def _ordinary_plan(cast: Cast, drawn: list[Callable]) -> list[Step]:
    dice = cast.dice
    scenes = {number: list(plot(cast)) for number, plot in enumerate(drawn, start=1)}
    if not cast.sellers:
        cast.seller("manual")
    plan = [*cast.opening, *(replace(step, plot=_NOISE) for step in noise.climate(cast))]

    # Calm worlds let a plot play out, and wild ones find what no plot foresees.
    wildness = dice.choice((0.03, 0.1, 0.25))
    while scenes:
        number = dice.choice(list(scenes))
        endings = []
        for step in scenes[number].pop(0):
            plan.append(replace(step, plot=number))
            if cast.chance(wildness):
                plan.append(extra := replace(noise.any_step(cast), plot=_NOISE))
                endings += [noise.ENDINGS[extra.name]] if extra.name in noise.ENDINGS else []
        plan += [replace(step, plot=_NOISE) for step in endings if cast.chance(0.8)]
        if not scenes[number]:
            del scenes[number]
    return [_with_luck(cast, step, wildness) for step in plan]


def _restored_plan(cast: Cast, drawn: list[Callable]) -> list[Step]:
    wildness = cast.one_of(0.03, 0.1, 0.25)
    troubled, calm = restored_world.arrange(cast, [plot(cast) for plot in drawn], wildness)
    return [*(_with_luck(cast, step, wildness) for step in troubled), *calm]


def _with_luck(cast: Cast, step: Step, wildness: float) -> Step:
    if not step.interruption and cast.chance(wildness * (3 if step.name in _BUSY else 1)):
        return replace(step, interruption=noise.any_interruption(cast, step))
    return step
