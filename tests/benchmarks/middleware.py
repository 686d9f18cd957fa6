"""What the middleware adds to a request, beside its peers."""

import os
import subprocess
import sys
from pathlib import Path

from sandbox.launcher.stack import CODE, PYTHON
from tests.benchmarks import report
from tests.benchmarks.stacks import bare_environment, running_stack

PINS = Path(__file__).with_name("peers.txt")
# Only the contest has this folder on its path.
PEERS = CODE / ".bench" / "peers"


def run(scale):
    report.heading("The middleware")
    _install_peers()
    with running_stack(webs=0, workers=0, beat=False) as stack:
        environment = bare_environment(stack) | {"PYTHONPATH": f"{CODE}{os.pathsep}{PEERS}"}
        rounds = str(max(1, round(30 * scale)))
        subprocess.run(
            [*PYTHON, "tests.benchmarks.bare.contest", rounds], env=environment, check=True
        )


def _install_peers():
    if PEERS.exists() and PEERS.stat().st_mtime > PINS.stat().st_mtime:
        return
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--upgrade", "--target", PEERS, "-r", PINS], check=True)
