import pytest

from sandbox.launcher.binaries import find_pgbouncer
from tests.sandbox.drill.running import drill

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not find_pgbouncer(), reason="needs PgBouncer: apt install pgbouncer")
def test_nothing_relies_on_a_connections_session(tmp_path):
    scenarios = "double_click,refund_race,crash_database_mid_payout"
    report = drill(tmp_path, "--pgbouncer", "--only", scenarios, "--orders", "6")

    assert (report["violations"], report["exit"]) == ([], 0)
    assert report["movements"].keys() == {"charge", "refund", "payout"}
