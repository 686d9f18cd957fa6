"""Each rule of `decide`, removed alone, is caught by the simulation."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from payments.services.dispatch import policy
from tests.simulation.without_each_rule import AIMED_AT

RULES = [rule.__name__ for rule in policy.RULES]


def test_every_rule_has_a_plot_that_aims_at_it():
    assert sorted(AIMED_AT) == sorted(RULES)


@pytest.mark.slow
def test_each_rule_is_missed_in_a_world_that_is_clean_with_it():
    finished = subprocess.run(
        [sys.executable, "-m", "tests.simulation.without_each_rule"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert (finished.returncode, finished.stderr) == (0, "")
    caught = json.loads(finished.stdout)
    assert [rule for rule in RULES if not caught[rule]["without"]] == []
    assert {rule: caught[rule] for rule in RULES if caught[rule]["with"]} == {}
