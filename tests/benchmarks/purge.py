"""The purge's memory, and requests while it runs. It uses up the two large databases."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.benchmarks import filling, report
from tests.benchmarks.growth import show_memory
from tests.benchmarks.stacks import probing
from tests.benchmarks.traffic import Client, new_order

PAUSE_SECONDS = 0.01
MOST_REQUESTS = 20_000


def run(scale):
    with (
        filling.filled_stacks(scale) as (small, large),
        probing(small) as in_small,
        probing(large) as in_large,
        closing(Client(large.url)) as client,
        ThreadPoolExecutor(1) as background,
    ):
        report.heading("The purge")

        def order():
            time.sleep(PAUSE_SECONDS)
            return client.seconds(new_order(large.api_key))

        first = in_small("purge")
        before = [order() for _ in range(4 + round(400 * scale))][round(100 * scale) :]
        second = background.submit(in_large, "purge")
        during = [order(), order()]
        while not second.done() and len(during) < MOST_REQUESTS:
            during.append(order())
        show_memory("purge", "rows", [first, second.result()])
    filling.discard(scale)
    for when, seconds in {"before": before, "during": during}.items():
        report.figure(f"Creating an order {when} it", report.spread(seconds))
    report.figure("The slowest during it", report.ms(max(during)), "under 1 s", max(during) < 1)
