"""Ten minutes of whole payments, watching each part's resident memory."""

import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks import report
from tests.benchmarks.shop import PROVIDERS, Shop
from tests.benchmarks.stacks import running_stack

PARTS = ["web", "worker", "beat", "broker"]
MINUTES = 10
SAMPLES_A_MINUTE = 6
# Threads, connections and caches are still being made before it.
WARM_MINUTE = 3


def run(scale):
    report.heading("Soak")
    minute_seconds, customers = 60 * scale, PROVIDERS * 2
    with running_stack() as stack, Shop(stack) as shop, ThreadPoolExecutor(len(customers)) as pool:
        until = time.time() + MINUTES * minute_seconds
        paying = [pool.submit(shop.customer, name, until) for name in customers]
        minutes = [_watch(stack, minute_seconds) for _ in range(MINUTES)]
        report.figure("Whole payments", f"{sum(len(paid.result()) for paid in paying):,}")
    for part in PARTS:
        sizes = [minute[part] for minute in minutes]
        report.figure(f"{part}: MB in each minute", " ".join(f"{size:.0f}" for size in sizes))
        growth = sizes[-1] / sizes[WARM_MINUTE - 1]
        report.at_most(f"{part}: minute {MINUTES} against minute {WARM_MINUTE}", growth, 1.05)


def _watch(stack, seconds):
    """Each part's median, in MB, with all its processes added up."""
    samples = []
    for _ in range(SAMPLES_A_MINUTE):
        time.sleep(seconds / SAMPLES_A_MINUTE)
        table = subprocess.check_output(["ps", "-A", "-o", "pgid=", "-o", "rss="], text=True)
        samples.append([tuple(map(int, row.split())) for row in table.splitlines()])
    return {
        part: statistics.median(
            sum(size for group, size in rows if group == stack.pid(part)) / 1024 for rows in samples
        )
        for part in PARTS
    }
