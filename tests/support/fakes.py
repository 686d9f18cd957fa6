"""The fake providers in a process of their own. Their webhooks go nowhere until told where."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from sandbox.providers.client import Sandbox
from tests.support.nowhere import NOWHERE


@contextlib.contextmanager
def running_fakes(folder, environment=None):
    command = [sys.executable, "-m", "sandbox.providers", "--port", "0", "--data-dir", folder]
    with subprocess.Popen(
        [*command, "--service-url", NOWHERE],
        cwd=Path(__file__).parents[2],
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            with Sandbox(process.stdout.readline().split()[-1]) as sandbox:
                yield sandbox
        finally:
            process.kill()
