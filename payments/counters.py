"""Counts kept in this process's memory, until a background thread adds them to the database's.

So counting costs a request no write, and the totals cover every process on every machine.
"""

import threading
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

# A metric's name, then its labels' values.
Series = tuple[str, ...]

_lock = threading.Lock()
_unsaved: defaultdict[Series, float] = defaultdict(float)


@dataclass(frozen=True)
class Counter:
    name: str
    help: str
    labels: Sequence[str]

    def add(self, *labels: str) -> None:
        with _lock:
            _unsaved[self.name, *labels] += 1


@dataclass(frozen=True)
class Histogram:
    """Its series end in a bucket's upper bound, or in "sum". Buckets are not cumulative here."""

    name: str
    help: str
    labels: Sequence[str]
    bounds: Sequence[str]

    def observe(self, seconds: float, *labels: str) -> None:
        bound = self.bounds[bisect_left(self.bounds, seconds, key=float)]
        with _lock:
            _unsaved[self.name, *labels, bound] += 1
            _unsaved[self.name, *labels, "sum"] += seconds

    @contextmanager
    def timing(self, *labels: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.observe(time.perf_counter() - start, *labels)


def take_unsaved() -> dict[Series, float]:
    with _lock:
        taken = dict(_unsaved)
        _unsaved.clear()
    return taken


def put_back(counts: Mapping[Series, float]) -> None:
    with _lock:
        for series, amount in counts.items():
            _unsaved[series] += amount
