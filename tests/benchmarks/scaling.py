"""Whole payments a second, with a second worker and then a second web server."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

from sandbox.providers.client import Sandbox
from tests.benchmarks import report
from tests.benchmarks.shop import PROVIDERS, Shop
from tests.benchmarks.stacks import running_stack

# Web servers and workers.
LAYOUTS = {"One of each": (1, 1), "A second worker": (1, 2), "And a second web server": (2, 2)}
# Enough to keep the largest layout busy.
CUSTOMERS = 24
ROUNDS = 2
CALL_SECONDS = 0.5
# With their usual threads, one web server and one worker fill two cores even when calls are slow.
SMALL = {"web": ["--workers", "1", "--threads", "4"], "worker": ["--threads", "4"]}


def run(scale):
    with running_stack(webs=2, workers=2) as stack, Shop(stack) as shop:
        report.heading("Scaling out, with providers that answer at once")
        _trade(shop, stack.webs, 0, 3 * scale)
        _compare(shop, max(1, round(ROUNDS * scale)), rising_seconds=1, seconds=1 + 5 * scale)

        report.heading(f"Scaling out, with small servers and calls that take {CALL_SECONDS} s")
        _shrink(stack)
        with Sandbox(stack.providers_url) as fakes:
            fakes.fault("hang", times=None, seconds=CALL_SECONDS)
        _compare(shop, 1, rising_seconds=4, seconds=2 + 10 * scale)


def _shrink(stack):
    names = [*stack.webs, *stack.workers]
    stack.stop(*names)
    for name in names:
        stack.parts[name].command = [*stack.parts[name].command, *SMALL[name.removesuffix("2")]]
    stack.start(*names)


def _compare(shop, rounds, **times):
    stack, turns = shop.stack, {name: [] for name in LAYOUTS}
    for number in range(rounds):
        for name, (webs, workers) in list(LAYOUTS.items())[:: 1 if number % 2 else -1]:
            stack.stop(*stack.workers[workers:])
            stack.start(*stack.workers[:workers])
            turns[name].append(_trade(shop, stack.webs[:webs], **times))
    means = {name: list(map(statistics.mean, zip(*turns[name], strict=True))) for name in turns}
    first, _ = means["One of each"]
    for name, (rate, busy) in means.items():
        report.figure(name, f"{rate:.1f} a second, {rate / first:.2f}x, cores {busy:.0%} busy")


def _trade(shop, webs, rising_seconds, seconds):
    """Payments a second once the queues have formed, and how busy the machine was meanwhile."""
    places = cycle((name, shop.stack.urls[web]) for web in webs for name in PROVIDERS)
    start = time.time() + rising_seconds
    end = start + seconds
    with ThreadPoolExecutor(CUSTOMERS) as pool:
        paying = [
            pool.submit(shop.customer, name, end, url=url)
            for _, (name, url) in zip(range(CUSTOMERS), places, strict=False)
        ]
        (idle, total), (later_idle, later_total) = _ticks_at(start), _ticks_at(end)
    paid = sum(start <= shop.told_at[order] < end for each in paying for order in each.result())
    return paid / seconds, 1 - (later_idle - idle) / max(later_total - total, 1)


def _ticks_at(moment):
    """The machine's idle time, with its waits for the disk, and all its time."""
    time.sleep(max(0, moment - time.time()))
    ticks = list(map(int, Path("/proc/stat").read_text().split()[1:9]))
    return ticks[3] + ticks[4], sum(ticks)
