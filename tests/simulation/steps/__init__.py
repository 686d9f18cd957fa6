"""Everything that can happen in a world, by name.

A step takes the stage and its plan's arguments, and returns whether it found anything to do.
"""

from tests.simulation.steps import (
    controls,
    customers,
    debts,
    outside,
    providers,
    restores,
    runs,
    shop,
    staff,
    weather,
    workers,
)

_MODULES = (
    *(controls, customers, debts, outside, providers, restores),
    *(runs, shop, staff, weather, workers),
)
STEPS = {step.__name__: step for module in _MODULES for step in module.STEPS}
