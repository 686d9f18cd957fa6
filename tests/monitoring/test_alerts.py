import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.monitoring.scraping import scrape

RULES = Path(__file__).parents[2] / "docs/alerts.yml"
ALERTS = {rule["alert"]: rule for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
WAVE = {"provider": "wave"}


def gauge(name, value, **labels):
    return [(name, labels, f"{value}+0x80")]


def counter(name, per_minute, **labels):
    return [(name, labels, f"0+{per_minute}x80")]


def requests(**per_minute):
    name = "payonce_key_requests_total"
    return [row for outcome, n in per_minute.items() for row in counter(name, n, outcome=outcome)]


def calls(**per_minute):
    name = "payonce_provider_calls_total"
    return [row for r, n in per_minute.items() for row in counter(name, n, result=r, **WAVE)]


def latency(name, limit, within, total, **labels):
    buckets = {limit: within, "20.0": total, "+Inf": total}
    rows = [r for le, n in buckets.items() for r in counter(f"{name}_bucket", n, le=le, **labels)]
    return rows + counter(f"{name}_count", total, **labels)


def own_latency(within, total):
    return latency("payonce_key_middleware_seconds", "0.005", within, total)


def provider_latency(within, total):
    return latency("payonce_provider_call_seconds", "5.0", within, total, **WAVE)


def webhooks(copies, total):
    duplicates = counter("payonce_duplicate_webhooks_total", copies, **WAVE)
    return duplicates + counter("payonce_webhooks_total", total, **WAVE)


def refused(per_minute, accepted):
    refusals = counter("payonce_refused_webhooks_total", per_minute, **WAVE)
    return refusals + counter("payonce_webhooks_total", accepted, **WAVE)


def above_zero(name, **labels):
    brief = [(name, labels, "0+0x73 1+0x2 0+0x4")]
    return {}, gauge(name, 1, **labels), gauge(name, 0, **labels), brief


# The alert's labels, the series that must raise it, and then those that must not.
CASES = {
    "PayOnceDown": ({}, gauge("up", 0), gauge("up", 1)),
    "PayOncePartStopped": (
        {"part": "beat"},
        gauge("payonce_running", 0, part="beat") + gauge("payonce_running", 1, part="worker"),
        gauge("payonce_running", 1, part="beat"),
    ),
    "PayOnceStuckKeys": above_zero("payonce_stuck_keys"),
    "PayOnceUnknownOperations": above_zero("payonce_unknown_operations"),
    "PayOnceOpenCases": above_zero("payonce_open_cases", kind="surplus"),
    "PayOnceParkedWebhooks": above_zero("payonce_parked_webhooks"),
    "PayOnceFailingDeliveries": above_zero("payonce_failing_deliveries"),
    "PayOncePaused": above_zero("payonce_paused"),
    "PayOnceRestored": ({}, gauge("payonce_restored", 1), gauge("payonce_restored", 0)),
    "PayOnceRecoverySlow": (
        {},
        gauge("payonce_recovering", 1) + gauge("payonce_restored", 0),
        gauge("payonce_recovering", 0) + gauge("payonce_restored", 0),
    ),
    "PayOnceReconciliationOverdue": (
        {},
        gauge("payonce_reconciliation_overdue_seconds", 4 * 3600),
        gauge("payonce_reconciliation_overdue_seconds", 2 * 3600),
    ),
    "PayOnceInboxLag": (
        {},
        gauge("payonce_inbox_lag_seconds", 400),
        gauge("payonce_inbox_lag_seconds", 200),
    ),
    "PayOnceProviderErrors": (
        WAVE,
        calls(ok=70, error=15, lost=15),
        calls(ok=40, rejected=50, error=10),
        calls(error=0.3),
    ),
    "PayOnceProviderSlow": (
        WAVE,
        provider_latency(90, 100),
        provider_latency(99, 100),
        provider_latency(0, 1),
    ),
    "PayOnceReplayRateHigh": (
        {},
        requests(first=94, replayed=6),
        requests(first=96, replayed=4),
        requests(first=0.2, replayed=0.2),
    ),
    "PayOnceKeyReuseHigh": (
        {},
        requests(first=998, reused=2),
        requests(first=1999, reused=1),
        requests(first=1, reused=0.05),
    ),
    "PayOnceMiddlewareSlow": ({}, own_latency(90, 100), own_latency(99, 100), own_latency(0, 1)),
    "PayOnceDuplicateWebhooks": (WAVE, webhooks(30, 100), webhooks(20, 100), webhooks(0.5, 1)),
    "PayOnceWebhooksRefused": (WAVE, refused(1, 0), refused(1, 10), refused(0.03, 0)),
}


def promtool_case(alert, rows, expected):
    # Two web servers, which report the same figures.
    series = [
        {"series": name + selector(labels | {"job": "payonce", "instance": web}), "values": values}
        for name, labels, values in rows
        for web in "ab"
    ]
    check = {"eval_time": "75m", "alertname": alert, "exp_alerts": expected}
    return {"interval": "1m", "input_series": series, "alert_rule_test": [check]}


def selector(labels):
    return "{" + ",".join(f'{name}="{value}"' for name, value in labels.items()) + "}"


@pytest.mark.slow
def test_each_alert_fires_once_on_its_trouble_and_not_on_health_or_low_traffic(tmp_path):
    if not shutil.which("promtool"):
        pytest.skip("needs promtool: install Prometheus")
    assert CASES.keys() == ALERTS.keys()
    tests = []
    for alert, (labels, trouble, *calm) in CASES.items():
        rule = ALERTS[alert]
        summary = re.sub("{{.*?}}", "".join(labels.values()), rule["annotations"]["summary"])
        fired = {"exp_labels": labels | rule["labels"], "exp_annotations": {"summary": summary}}
        tests.append(promtool_case(alert, trouble, [fired]))
        tests += [promtool_case(alert, rows, []) for rows in calm]
    path = tmp_path / "cases.yml"
    path.write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    result = subprocess.run(["promtool", "test", "rules", path], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_rules_and_the_manual_name_the_metrics_that_exist(db):
    served = {series.partition("{")[0] for series in scrape()}
    assert set(re.findall(r"payonce_\w+", RULES.read_text())) <= served
    manual = RULES.with_name("monitoring.md").read_text()
    families = {re.sub("_(bucket|count|sum)$", "", name) for name in served}
    assert set(re.findall(r"`(payonce_\w+)", manual)) == families
    runbook = RULES.with_name("runbook.md").read_text()
    assert set(re.findall(r"### `(PayOnce\w+)`", runbook)) == ALERTS.keys()
