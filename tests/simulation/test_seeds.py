"""A few seeds, through the command. It needs a process of its own, whose clock it takes over."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


def simulate(folder, *arguments, hash_seed):
    command = [sys.executable, "-m", "tests.simulation", "--orders", "3", "--shrink", "0"]
    finished = subprocess.run(
        [*command, *arguments, "--json", folder / "results.json"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
    )
    assert finished.stderr == ""
    results = json.loads((folder / "results.json").read_text())
    assert finished.returncode == (1 if results["violations"] else 0)
    return results


@pytest.fixture(scope="module")
def two_seeds(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("seeds"), "--seed", "2", "--seeds", "2", hash_seed="1")


def test_a_few_seeds_break_no_rule(two_seeds):
    assert two_seeds["orders"] >= 9
    assert two_seeds["faults"]
    assert two_seeds["violations"] == []


@pytest.mark.slow
def test_a_seed_gives_the_same_history_alone_in_another_process(two_seeds, tmp_path):
    alone = simulate(tmp_path, "--seed", "3", hash_seed="2")
    assert alone["digests"]["3"] == two_seeds["digests"]["3"]
    assert len(set(two_seeds["digests"].values())) == 2
