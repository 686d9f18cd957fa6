"""A seller who has earned, and the way in which that money is then asked for."""

from typing import NamedTuple

from tests.simulation.plan import do
from tests.simulation.plots.cast import Cast, Scene


class Earner(NamedTuple):
    seller: str
    order: str
    sale: Scene
    ask: Scene  # nothing, for a seller who is paid automatically


def earner(cast: Cast, *modes: str, amount: int | None = None) -> Earner:
    seller = cast.seller(cast.one_of(*(modes or ("manual", "automatic", "scheduled"))))
    order, sale = cast.sale(seller=seller)
    button = do.press_pay(seller=seller, by=cast.person(), amount=amount)
    ask = {
        "manual": [cast.one_of(do.pay_out(seller=seller, amount=amount), button)],
        "automatic": [],
        "scheduled": [do.start_run(by=cast.one_of("api", cast.person()))],
    }[cast.sellers[seller]]
    return Earner(seller, order, sale, ask)
