"""What Prometheus is told about calls to providers."""

from prometheus_client import Counter, Histogram

CALL_SECONDS = Histogram(
    "payonce_provider_call_seconds",
    "How long an HTTP exchange with a provider took.",
    ["provider"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 40),
)
CALLS = Counter(
    "payonce_provider_calls_total",
    "Calls to a provider, by result: ok, rejected (4xx), unauthorized, rate_limited, error (5xx), "
    "lost (no whole reply), not_sent (no connection), shed (held back by us).",
    ["provider", "result"],
)
