"""Whole payments a second, with a second worker and then a second web server."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

from sandbox.providers.client import Sandbox
from tests.benchmarks import report
from tests.benchmarks.shop import PROVIDERS, Shop
from tests.benchmarks.stacks import running_stack

# Web servers and workers.
LAYOUTS = {"One of each": (1, 1), "A second worker": (1, 2), "And a second web server": (2, 2)}
# Enough to keep the largest layout busy.
CUSTOMERS = 16
ROUNDS = 2
CALL_SECONDS = 0.5
# With their usual threads, one web server and one worker fill two cores even when calls are slow.
SMALL = {"web": ["--workers", "1", "--threads", "4"], "worker": ["--threads", "4"]}


def run(scale):
    with running_stack(webs=2, workers=2) as stack, Shop(stack) as shop:
        report.heading("Scaling out, with providers that answer at once")
        _trade(shop, stack.webs, 1 + 2 * scale)
        _compare(shop, max(1, round(ROUNDS * scale)), seconds=1 + 6 * scale)

        report.heading(f"Scaling out, with small servers and calls that take {CALL_SECONDS} s")
        _shrink(stack)
        with Sandbox(stack.providers_url) as fakes:
            fakes.fault("hang", times=None, seconds=CALL_SECONDS)
        _compare(shop, 1, seconds=1 + 17 * scale)


def _shrink(stack):
    names = [*stack.webs, *stack.workers]
    stack.stop(*names)
    for name in names:
        stack.parts[name].command = [*stack.parts[name].command, *SMALL[name.removesuffix("2")]]
    stack.start(*names)


def _compare(shop, rounds, seconds):
    stack, turns = shop.stack, {name: [] for name in LAYOUTS}
    for number in range(rounds):
        for name, (webs, workers) in list(LAYOUTS.items())[:: 1 if number % 2 else -1]:
            stack.stop(*stack.workers[workers:])
            stack.start(*stack.workers[:workers])
            turns[name].append(_trade(shop, stack.webs[:webs], seconds))
    means = {name: list(map(statistics.mean, zip(*turns[name], strict=True))) for name in turns}
    first, _ = means["One of each"]
    for name, (rate, busy) in means.items():
        report.figure(name, f"{rate:.1f} a second, {rate / first:.2f}x, cores {busy:.0%} busy")


def _trade(shop, webs, seconds):
    """Payments a second, until the last one has ended, and how busy the machine was meanwhile."""
    places = cycle((name, shop.stack.urls[web]) for web in webs for name in PROVIDERS)
    start, (idle, total) = time.time(), _ticks()
    with ThreadPoolExecutor(CUSTOMERS) as pool:
        paying = [
            pool.submit(shop.customer, name, start + seconds, url=url)
            for name, url in islice(places, CUSTOMERS)
        ]
    end, (later_idle, later_total) = time.time(), _ticks()
    paid = sum(len(customer.result()) for customer in paying)
    return paid / (end - start), 1 - (later_idle - idle) / (later_total - total)


def _ticks():
    """The machine's idle time, with its waits for the disk, and all its time."""
    ticks = list(map(int, Path("/proc/stat").read_text().split()[1:9]))
    return ticks[3] + ticks[4], sum(ticks)
