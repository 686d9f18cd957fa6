import signal
import subprocess

import pytest

from sandbox.drill.command import main
from tests.sandbox.drill.running import start
from tests.sandbox.launcher.up import descendants, processes


@pytest.mark.slow
def test_ctrl_c_in_the_middle_of_a_fault_leaves_no_process(tmp_path):
    arguments = ("--only", "freeze_worker_mid_payout,purchase")
    with start(tmp_path, *arguments, stderr=subprocess.PIPE) as drill:
        try:
            assert any("freeze_worker_mid_payout" in line for line in drill.stderr)
            family = descendants(drill.pid)
        finally:
            drill.send_signal(signal.SIGINT)
        _, said = drill.communicate(timeout=120)

    assert drill.returncode == 130
    assert said.endswith("interrupted, with no verdict.\n")
    assert "Traceback" not in said
    assert len(family) >= 8
    assert not family & processes().keys()


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--orders", "0"], "from 1 to"),
        (["--orders", "many"], "from 1 to"),
        (["--orders", "1000000"], "from 1 to"),
        (["--seed", "1.5"], "whole number"),
        (["--only", "purchase,teleport"], "choose from purchase, "),
        (["--json", "missing/report.json"], "cannot write"),
        (["--json", "."], "cannot write"),
    ],
)
def test_bad_arguments_are_refused_before_anything_starts(
    arguments, advice, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(SystemExit, match="2"):
        main(arguments)

    assert advice in capsys.readouterr().err
