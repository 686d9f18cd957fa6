"""Runs `payonce up` as a user would."""

import contextlib
import json
import os
import subprocess

from sandbox.launcher import ports
from sandbox.launcher.stack import CODE, PAYONCE
from tests.support.waiting import wait_until


def bare(**variables):
    return {"PATH": os.environ["PATH"], "PYTHONPATH": str(CODE), **variables}


def payonce(*arguments, cwd="/", **variables):
    command = [*PAYONCE, *map(str, arguments)]
    env = bare(**variables)
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=120)


@contextlib.contextmanager
def up(folder, port=None, cwd="/", **variables):
    """The launcher's process, once it has said that all is running."""
    command = [*PAYONCE, "up", "--data-dir", folder, "--port", str(port or ports.find_free(2))]
    env = bare(**variables)
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True) as launcher:
        try:
            assert any("PayOnce is running" in line for line in launcher.stdout)
            yield launcher
        finally:
            launcher.terminate()
            launcher.wait(120)


def described(folder):
    return json.loads((folder / "sandbox.json").read_text())


def processes():
    """The parent and group of each process that has not ended, by its id."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,pgid=,stat="], text=True)
    rows = map(str.split, table.splitlines())
    return {int(row[0]): (int(row[1]), int(row[2])) for row in rows if row[3][0] != "Z"}


def descendants(pid):
    table, family = processes(), [pid]
    for member in family:
        family += [child for child, (parent, _) in table.items() if parent == member]
    return set(family[1:])


def wait_until_gone(pids):
    wait_until(lambda: not pids & processes().keys())
