import pytest

from sandbox.drill.planning import DEFAULT_ORDERS, make_plan
from tests.sandbox.drill.running import drill

pytestmark = pytest.mark.slow


FAULTS = {
    *("kill_web", "kill_worker", "kill_beat", "freeze_web", "freeze_worker"),
    *("crash_database", "stop_redis", "empty_redis", "list_lag", "forgotten_keys"),
    *("provider_refuse", "provider_hang", "provider_rate_limit", "provider_error"),
    *("provider_drop", "provider_hold", "receiver_error"),
    *("webhook_duplicated", "webhook_reordering", "webhook_delayed", "webhook_lost"),
}


def test_the_default_run_injects_every_fault_and_finds_no_violation(tmp_path):
    report = drill(tmp_path)

    assert (report["violations"], report["exit"]) == ([], 0)
    assert report["orders"] == DEFAULT_ORDERS
    assert report["plan"] == make_plan(report["seed"]).digest
    assert {kind for kind, count in report["faults"].items() if count} >= FAULTS
    assert report["movements"].keys() == {"charge", "refund", "payout"}
    assert all(report["duplicates"].values())
    assert report["settle_seconds"] is not None
    assert [path.name for path in tmp_path.iterdir()] == ["report.json"]
