"""Everything that can happen in a world, by name.

A step takes the stage and its plan's arguments, and returns whether it found anything to do.
"""

from tests.simulation.steps import (
    customers,
    debts,
    providers,
    restores,
    shop,
    staff,
    weather,
    workers,
)

STEPS = {
    step.__name__: step
    for module in (customers, debts, providers, restores, shop, staff, weather, workers)
    for step in module.STEPS
}
