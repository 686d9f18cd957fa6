"""The three health figures of request keys: replays, reused keys and our own latency."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from config.models import HourlyTotal
from config.monitoring.totals import SEPARATOR
from payments.counters import Counter, Histogram, Series
from payments.services.base import clock

HOURS_SHOWN = 24
# These never got as far as their key. Strangers can send any number, so no rate includes them.
TURNED_AWAY = ("denied", "anonymous", "missing", "invalid")
KEYED = (
    *("first", "not_stored", "replayed", "resumed"),
    *("reused", "in_progress", "unavailable", "error"),
)

REQUESTS = Counter(
    "payonce_key_requests_total",
    "Requests that reached their Idempotency-Key, by outcome. A 422 is `reused`.",
    ["outcome"],
)
REFUSALS = Counter(
    "payonce_key_refusals_total",
    "Requests turned away before their Idempotency-Key was looked up.",
    ["outcome"],
)
OWN_SECONDS = Histogram(
    "payonce_key_middleware_seconds",
    "The time that the idempotency middleware itself added to a request.",
    [],
    bounds=(
        *("0.0005", "0.001", "0.0015", "0.002", "0.003", "0.004", "0.005", "0.0075"),
        *("0.01", "0.015", "0.025", "0.05", "0.1", "0.25", "1.0", "5.0", "+Inf"),
    ),
)


@dataclass(frozen=True)
class KeyFigures:
    """One hour. The rates are fractions, and an hour without requests has no figures."""

    hour: datetime
    requests: int
    replay_rate: float | None
    reuse_rate: float | None
    p95_ms: float | None


def observe_request(outcome: str, own_seconds: float) -> None:
    """The middleware's IDEMPOTENCY_OBSERVER."""
    if outcome in TURNED_AWAY:
        REFUSALS.add(outcome)
    else:
        REQUESTS.add(outcome)
        OWN_SECONDS.observe(own_seconds)


def key_figures() -> list[KeyFigures]:
    """One for each hour, oldest first. The last is the hour now running."""
    this_hour = clock.now().replace(minute=0, second=0, microsecond=0)
    first = this_hour - timedelta(hours=HOURS_SHOWN - 1)
    counts: defaultdict[datetime, dict[Series, float]] = defaultdict(dict)
    rows = HourlyTotal.objects.filter(hour__gte=first, series__startswith="payonce_key_")
    for hour, series, value in rows.values_list("hour", "series", "value"):
        counts[hour][tuple(series.split(SEPARATOR))] = value
    each_hour = (first + timedelta(hours=number) for number in range(HOURS_SHOWN))
    return [_figures(hour, counts[hour]) for hour in each_hour]


def _figures(hour: datetime, counts: Mapping[Series, float]) -> KeyFigures:
    requests = sum(counts.get((REQUESTS.name, outcome), 0) for outcome in KEYED)
    if not requests:
        return KeyFigures(hour, 0, None, None, None)
    return KeyFigures(
        hour,
        int(requests),
        replay_rate=counts.get((REQUESTS.name, "replayed"), 0) / requests,
        reuse_rate=counts.get((REQUESTS.name, "reused"), 0) / requests,
        p95_ms=_p95_seconds(counts) * 1000,
    )


def _p95_seconds(counts: Mapping[Series, float]) -> float:
    """Interpolated within its bucket, as Prometheus does, so that both show the same figure."""
    buckets = [counts.get((OWN_SECONDS.name, bound), 0) for bound in OWN_SECONDS.bounds]
    rank, lower = 0.95 * sum(buckets), 0.0
    for upper, count in zip(map(float, OWN_SECONDS.bounds[:-1]), buckets, strict=False):
        if count and rank <= count:
            return lower + (upper - lower) * rank / count
        rank, lower = rank - count, upper
    return lower if rank else 0.0
