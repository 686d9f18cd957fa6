"""Ten minutes of a marketplace's trade, watching each part's resident memory."""

import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from sandbox.providers.client import Sandbox
from tests.benchmarks import market, report
from tests.benchmarks.shop import PROVIDERS, Shop
from tests.benchmarks.stacks import connect, running_stack
from tests.benchmarks.traffic import Client

PARTS = ["web", "worker", "beat", "broker"]
MINUTES = 10
SAMPLES_A_MINUTE = 6
# Threads, connections and caches are still being made before it.
WARM_MINUTE = 3
# Each payout that is refused opens a case.
REFUSED = 0.2
MADE = {
    "Whole payments": "payments_payment WHERE status = 'succeeded'",
    "Refunds that succeeded": "payments_refund WHERE status = 'succeeded'",
    "Payouts that succeeded": "payments_payout WHERE status = 'succeeded'",
    "Cases": "payments_case",
    "Lines of sellers' statements": "payments_statementline",
}


def run(scale):
    report.heading("Soak")
    minute_seconds, customers = 60 * scale, PROVIDERS * 2
    with running_stack() as stack, Shop(stack) as shop, ThreadPoolExecutor(len(customers)) as pool:
        with Sandbox(stack.providers_url) as fakes:
            fakes.fault("refuse", market.PAID_AT, "payout", times=None, probability=REFUSED)
        until = time.time() + MINUTES * minute_seconds
        trading = [pool.submit(_trade, shop, *each, until) for each in enumerate(customers)]
        minutes = [_watch(stack, minute_seconds) for _ in range(MINUTES)]
        for trade in trading:
            trade.result()
        with connect(stack) as database:
            for name, rows in MADE.items():
                report.figure(name, f"{database.execute(f'SELECT FROM {rows}').rowcount:,}")
    for part in PARTS:
        sizes = [minute[part] for minute in minutes]
        report.figure(f"{part}: MB in each minute", " ".join(f"{size:.0f}" for size in sizes))
        growth = sizes[-1] / sizes[WARM_MINUTE - 1]
        report.at_most(f"{part}: minute {MINUTES} against minute {WARM_MINUTE}", growth, 1.05)


def _trade(shop, number, provider, until):
    """Of each ten sales, the first is refunded. After the second, the seller is paid."""
    with closing(Client(shop.stack.url)) as api:
        key = shop.stack.api_key
        seller = api.json(market.new_seller(key, number))["id"]
        while orders := shop.customer(provider, until, 2, **market.shared_with(seller)):
            api.send(market.new_refund(key, orders[0]))
            if len(orders) == 2:
                api.send(market.new_payout(key, seller, market.SHARE // 2))
            shop.customer(provider, until, 8, **market.shared_with(seller))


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
