"""What is counted of calls to providers."""

from payments.counters import Counter, Histogram

RESULTS = ("ok", "rejected", "unauthorized", "rate_limited", "error", "lost", "not_sent", "shed")

CALL_SECONDS = Histogram(
    "payonce_provider_call_seconds",
    "How long an HTTP exchange with a provider took.",
    ["provider"],
    bounds=("0.05", "0.1", "0.25", "0.5", "1.0", "2.0", "5.0", "10.0", "20.0", "40.0", "+Inf"),
)
CALLS = Counter(
    "payonce_provider_calls_total",
    "Calls to a provider, by result: ok, rejected (4xx), unauthorized, rate_limited, error (5xx), "
    "lost (no whole reply), not_sent (no connection), shed (held back by us).",
    ["provider", "result"],
)
