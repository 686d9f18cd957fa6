"""Playing the worlds of each seed, and reporting on them."""

import gc
import hashlib
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from tests.simulation.plan import Step
from tests.simulation.playing import Played, play
from tests.simulation.plots import count_orders, draw_plan
from tests.simulation.shrinking import shrink

Json = dict[str, Any]
_WORLDS_PER_REPORT = 25


@dataclass
class Totals:
    began_at: float = field(default_factory=time.perf_counter)
    orders: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    steps: Counter[str] = field(default_factory=Counter)
    violations: list[Json] = field(default_factory=list)
    digests: dict[int, list[str]] = field(default_factory=dict)

    def add(self, seed: int, world: int, plan: list[Step], played: Played) -> None:
        self.orders += count_orders(plan)
        self.faults += played.faults
        self.steps += played.steps
        self.digests.setdefault(seed, []).append(played.digest)
        self.violations += [
            {"seed": seed, "world": world, "rule": v.rule, "detail": v.detail}
            for v in played.violations
        ]

    def results(self) -> Json:
        by_seed = {str(seed): _digest(digests) for seed, digests in self.digests.items()}
        return {
            "orders": self.orders,
            "worlds": sum(map(len, self.digests.values())),
            "seconds": round(time.perf_counter() - self.began_at, 1),
            "faults": dict(sorted(self.faults.items())),
            "steps": dict(sorted(self.steps.items())),
            "violations": self.violations,
            "digest": _digest(list(by_seed.values())),
            "digests": by_seed,
        }

    def __str__(self) -> str:
        rate = self.orders / (time.perf_counter() - self.began_at)
        return (
            f"{self.orders} orders, {self.faults.total()} faults, "
            f"{len(self.violations)} violations ({rate:.1f} orders a second)"
        )


def simulate(options: Namespace) -> Json:
    # The collector need not look again and again at all that has been imported.
    gc.freeze()
    gc.set_threshold(100_000)
    totals = Totals()
    for seed in range(options.seed, options.seed + options.seeds):
        _play_seed(seed, options, totals)
        print(f"After seed {seed}: {totals}", flush=True)
        if options.stop and _first(totals, options):
            break
    results = totals.results()
    for rule, times in Counter(v["rule"] for v in totals.violations).most_common():
        first = next(v for v in totals.violations if v["rule"] == rule)
        print(f"{times:5} {rule}, first in {_address(first, options)}")
    print(f"Digest: {results['digest']}", flush=True)
    if (first := _first(totals, options)) and options.shrink > 0:
        first["story"] = _short_story(first, options)
        print("", *first["story"], sep="\n")
    return results


def _play_seed(seed: int, options: Namespace, totals: Totals) -> None:
    for world, plan in _worlds(seed, options):
        try:
            played = play(plan)
        except Exception as error:
            error.add_note(f"In {_address({'seed': seed, 'world': world}, options)}")
            raise
        totals.add(seed, world, plan, played)
        if options.world:
            print(*played.story, sep="\n")
        elif world % _WORLDS_PER_REPORT == 0:
            print(f"In seed {seed}: {totals}", flush=True)
        if options.stop and _first(totals, options):
            return


def _worlds(seed: int, options: Namespace) -> Iterator[tuple[int, list[Step]]]:
    """Whole worlds, so the last may take the count a little past the orders asked for."""
    orders = 0
    for world in [options.world] if options.world else count(1):
        if orders >= options.orders:
            return
        plan = draw_plan(seed, world, options.plot)
        orders += count_orders(plan)
        yield world, plan


def _first(totals: Totals, options: Namespace) -> Json | None:
    return next((v for v in totals.violations if options.rule in (None, v["rule"])), None)


def _address(violation: Json, options: Namespace) -> str:
    plot = f" --plot {options.plot}" if options.plot else ""
    return f"--seed {violation['seed']} --world {violation['world']}{plot}"


def _short_story(violation: Json, options: Namespace) -> list[str]:
    def still_fails(plan: list[Step]) -> bool:
        return any(found.rule == violation["rule"] for found in play(plan).violations)

    plan = draw_plan(violation["seed"], violation["world"], options.plot)
    short = shrink(plan, still_fails, options.shrink)
    title = f"{_address(violation, options)}, shrunk from {len(plan)} steps to {len(short)}:"
    return [title, *play(short).story]


def _digest(digests: list[str]) -> str:
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()
