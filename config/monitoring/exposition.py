"""/metrics. Every web server gives the same answer: that of the whole installation."""

import hmac
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, product

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from config.monitoring import figures, totals
from config.monitoring.gauges import read_gauges
from idempotency.problems import problem
from payments.counters import Counter, Histogram, Series
from payments.providers.metrics import CALL_SECONDS, CALLS, RESULTS
from payments.providers.registry import account_names
from webhooks.inbox.receiving import DUPLICATES, RECEIVED, REFUSED

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not _is_allowed(request):
        detail = "Set PAYONCE_METRICS_TOKEN, and send it as `Authorization: Bearer TOKEN`."
        response = problem(401, "unauthenticated", detail)
        response["WWW-Authenticate"] = "Bearer"
        return response
    totals.save_counts()
    return HttpResponse(generate_latest(_Installation()), content_type=CONTENT_TYPE)


def _is_allowed(request: HttpRequest) -> bool:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    expected = settings.PAYONCE_METRICS_TOKEN.encode()
    matches = hmac.compare_digest(token.strip().encode("latin-1", "replace"), expected)
    return bool(expected) and scheme.lower() == "bearer" and matches


class _Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        counts = totals.read_totals()
        yield _counter(counts, figures.REQUESTS, figures.KEYED)
        yield _counter(counts, figures.REFUSALS, figures.TURNED_AWAY)
        yield _histogram(counts, figures.OWN_SECONDS)
        yield _counter(counts, CALLS, account_names(), RESULTS)
        yield _histogram(counts, CALL_SECONDS, account_names())
        yield _counter(counts, RECEIVED, account_names())
        yield _counter(counts, DUPLICATES, account_names())
        yield _counter(counts, REFUSED, account_names())
        yield from read_gauges()


# Every series is shown from zero: Prometheus's rate() misses the first count of a new one.


def _counter(counts: Mapping[Series, float], metric: Counter, *values: Iterable[str]) -> Metric:
    family = CounterMetricFamily(metric.name, metric.help, labels=metric.labels)
    for labels in product(*values):
        family.add_metric(labels, counts.get((metric.name, *labels), 0))
    return family


def _histogram(counts: Mapping[Series, float], metric: Histogram, *values: Iterable[str]) -> Metric:
    family = HistogramMetricFamily(metric.name, metric.help, labels=metric.labels)
    for labels in product(*values):
        *buckets, total = (
            counts.get((metric.name, *labels, last), 0) for last in (*metric.bounds, "sum")
        )
        family.add_metric(labels, list(zip(metric.bounds, accumulate(buckets), strict=True)), total)
    return family
