"""A benchmark that measures the wrong thing still prints a figure, so its tools are tested."""

import os
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.benchmarks import processor, statements, versions
from tests.benchmarks.traffic import Failed

BURN = "import time\nwhile time.process_time() < 0.2: pass"
PARENT = f"""
import subprocess, sys
subprocess.run([sys.executable, "-S", "-c", {BURN!r}])
print(flush=True)
sys.stdin.read()
"""
LOG = """\
2026-01-05 10:00:00.000 UTC [7] LOG:  statement: SELECT 1
2026-01-05 10:00:00.000 UTC [7] LOG:  statement: BEGIN; SET LOCAL lock_timeout = '5s'; SELECT a
2026-01-05 10:00:00.000 UTC [7] LOG:  statement: INSERT INTO t
\tVALUES ('it''s; one value'); COMMIT
2026-01-05 10:00:00.000 UTC [3] LOG:  checkpoint starting: time
2026-01-05 10:00:00.000 UTC [8] LOG:  execute <unnamed>: SELECT 1 AS a FROM t WHERE b = $1
2026-01-05 10:00:00.000 UTC [8] DETAIL:  parameters: $1 = '2'
2026-01-05 10:00:00.000 UTC [8] LOG:  statement: RELEASE SAVEPOINT "s1"
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")
def test_a_child_that_has_exited_still_counts():
    command = [sys.executable, "-S", "-c", PARENT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        # Each of the four counts is cut to a whole tick.
        assert processor.seconds_used({"part": parent.pid})["part"] >= 0.15


def test_each_statement_in_the_log_counts_once_under_its_kind():
    sent = statements.statements_in(LOG)

    assert "INSERT INTO t VALUES (?)" in sent
    assert Counter(map(statements.kind_of, sent)) == {
        "reads and writes": 2,
        "reads in one message with a BEGIN": 1,
        "BEGIN, COMMIT, savepoints": 3,
        "SET LOCAL": 1,
        "connection checks": 1,
    }


def test_a_process_that_imports_from_another_checkout_is_refused(tmp_path):
    for name in ("ours", "theirs"):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.py").touch()
    environment = {"PYTHONPATH": f"{tmp_path}/ours{os.pathsep}{tmp_path}/theirs"}

    def check(imports):
        command = [sys.executable, "-P", "-v", "-c", f"import json, {imports}"]
        log = tmp_path / "log"
        log.write_bytes(subprocess.run(command, env=environment, capture_output=True).stderr)
        logs = dict.fromkeys(versions.IN_PYTHON, log)
        versions.require_own_code(SimpleNamespace(code=tmp_path / "ours", logs=logs))

    check("ours")
    with pytest.raises(Failed, match="theirs"):
        check("ours, theirs")
    with pytest.raises(Failed):
        check("os")
