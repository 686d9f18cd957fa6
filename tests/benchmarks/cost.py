"""What a whole payment costs, in processor time and statements, beside the released commit."""

import math
import os
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from sandbox.launcher.stack import CODE
from tests.benchmarks import backlog, processor, report, statements, versions
from tests.benchmarks.shop import PROVIDERS, Shop
from tests.benchmarks.stacks import connect
from tests.benchmarks.statements import DATA, INSIDE, KINDS
from tests.upgrade.release import COMMIT

MOST_COST = 0.5
MOST_STATEMENTS = 55
PARTS = {
    "web": "Web server",
    "worker": "Worker",
    "beat": "Beat",
    "database": "PostgreSQL",
    "broker": "Redis",
}
# Short turns, so that a slow spell of the machine falls on both alike.
TURNS = 12
# These three are payments at each provider.
A_TURN = 10
WARMING = 10
COUNTED = 5
SWEEP_SECONDS = 10
LISTING = CODE / ".bench" / "statements.txt"


class Version:
    def __init__(self, stack, cleanup):
        self.stack = stack
        self.shop = cleanup.enter_context(Shop(stack))
        self.database = cleanup.enter_context(connect(stack))

    def pay(self, providers, each):
        """One customer at each provider, and then all the work that they set off."""
        with ThreadPoolExecutor(len(providers)) as customers:
            list(customers.map(lambda name: self.shop.customer(name, math.inf, each), providers))
        backlog.wait_for_background_work(self.stack, self.database)

    def seconds_used(self):
        leaders = {part: self.stack.pids[part] for part in PARTS}
        return Counter(processor.seconds_used(leaders, without=self.database.info.backend_pid))

    def take_turn(self):
        before = self.seconds_used()
        self.pay(PROVIDERS, A_TURN)
        return self.seconds_used() - before


def run(scale):
    report.heading(f"The cost of a whole payment: the released commit {COMMIT}, then today's code")
    with versions.both_versions() as stacks, ExitStack() as cleanup:
        both = [Version(stack, cleanup) for stack in stacks]
        for version in both:
            version.pay(PROVIDERS, WARMING)
        _compare_processor(both, max(1, round(TURNS * scale)))
        _compare_statements(both, scale)
        for stack in stacks:
            versions.require_own_code(stack)
    report.figure("Each process imported only its own version", "checked")


def _compare_processor(both, turns):
    began = {version: version.seconds_used().total() for version in both}
    due = {version: Counter(backlog.due_later(version.database)) for version in both}
    taken = {version: [] for version in both}
    for turn in range(turns):
        for version in both[:: -1 if turn % 2 else 1]:
            taken[version].append(version.take_turn())
    whole = [version.seconds_used().total() - began[version] for version in both]
    used = [sum(taken[version], Counter()) for version in both]
    totals = [parts.total() for parts in used]
    payments = turns * A_TURN * len(PROVIDERS)

    def pair(seconds):
        return "{:.1f} ms, {:.1f} ms".format(*(each * 1000 / payments for each in seconds))

    report.figure("Payments made by each", f"{payments:,}")
    for part, name in PARTS.items():
        report.figure(f"  {name}", pair(parts[part] for parts in used))
    report.at_most("Processor time for one", totals[1] / totals[0], MOST_COST, f"{pair(totals)}, ")
    ratios = [today.total() / old.total() for old, today in zip(*taken.values(), strict=True)]
    report.figure("  Turn by turn", f"{min(ratios):.2f}x to {max(ratios):.2f}x")
    # Work that a timer finds later would show here, among the idle sweeps.
    report.figure("  With the time between turns", f"{pair(whole)}, {whole[1] / whole[0]:.2f}x")
    left = [Counter(backlog.due_later(version.database)) - due[version] for version in both]
    shown = ", ".join(str(dict(rows) or 0) for rows in left)
    report.figure("Rows left due for later", shown, "none", not left[1])


def _compare_statements(both, scale):
    tallies = {v: statements.Tally(v.database, v.stack.logs["database"]) for v in both}
    if scale == 1:
        _show_idle_statements(tallies.values())
    kinds = {version: {} for version in both}
    each, listing = max(1, round(COUNTED * scale)), []
    for version, tally in tallies.items():
        # The sweeps come with the clock, not with payments.
        os.kill(version.stack.pids["beat"], signal.SIGKILL)
        backlog.wait_for_background_work(version.stack, version.database)
        for provider in PROVIDERS:
            tally.start()
            # One at a time, so that no two payments share a statement.
            for _ in range(each):
                version.pay([provider], 1)
            sent, counts = tally.read()
            kinds[version][provider] = {kind: counts[kind] / each for kind in [*KINDS, INSIDE]}
            listing.append(f"\n{version.stack.code}: {each} paid at {provider}")
            listing += sent
    _show_statements([kinds[version] for version in both])
    LISTING.parent.mkdir(exist_ok=True)
    LISTING.write_text("\n".join(listing))
    report.figure("They are listed in", str(LISTING.relative_to(CODE)))


def _show_idle_statements(tallies):
    for tally in tallies:
        tally.start()
    time.sleep(SWEEP_SECONDS)
    counts = ", ".join(str(tally.read()[1].total()) for tally in tallies)
    report.figure(f"Statements in {SWEEP_SECONDS} idle seconds: the sweeps", counts)


def _show_statements(both):
    def means(kinds, providers=PROVIDERS):
        return [
            sum(counts[provider][kind] for provider in providers for kind in kinds) / len(providers)
            for counts in both
        ]

    def pair(counts):
        return "{:.1f}, {:.1f}".format(*counts)

    report.figure(f"Statements for one: {DATA}", pair(means([DATA])))
    target = f"at most {MOST_STATEMENTS}"
    for provider in PROVIDERS:
        counts = means([DATA], [provider])
        report.figure(f"  At {provider}", pair(counts), target, counts[1] <= MOST_STATEMENTS)
    report.figure("Statements for one: everything", pair(means([*KINDS, INSIDE])))
    for kind in [*KINDS, INSIDE]:
        report.figure(f"  {kind[0].upper()}{kind[1:]}", pair(means([kind])))
