"""The two kinds of situation. Each is a function of the shop that returns JSON, or nothing.

The providers' books are counted by amount, so give each refund and payout an amount of its own.
"""

_SETTLED, _IN_FLIGHT = [], []


def settled(make):
    """History. Workers finish whatever it leaves due."""
    _SETTLED.append(make)
    return make


def in_flight(make):
    """Work that the upgrade interrupts. It must not run the workers, which would finish others'."""
    _IN_FLIGHT.append(make)
    return make


def make_all(shop):
    made = {}
    for make in _SETTLED:
        made[make.__name__] = make(shop)
        shop.catch_up()
    shop.work = None
    for make in _IN_FLIGHT:
        made[make.__name__] = make(shop)
        shop.sandbox.heal()
        # The webhooks that it left are lost, or the next situation would follow them.
        shop.webhooks()
    assert len(made) == len(_SETTLED + _IN_FLIGHT), "Two situations have the same name."
    return made
