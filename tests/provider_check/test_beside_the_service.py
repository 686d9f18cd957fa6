"""The command as a user runs it: a process of its own, beside a whole sandbox."""

import os
import subprocess

import pytest

from sandbox.launcher.stack import CODE, PAYONCE
from sandbox.providers.client import Sandbox
from tests.support.stack import running_stack

pytestmark = pytest.mark.slow


def test_a_killed_check_is_tidied_by_the_next_and_a_stopped_worker_is_told():
    with running_stack(web_processes=1) as stack, Sandbox(stack.providers_url) as fakes:
        variables = {"PAYONCE_DATA_DIR": str(stack.folder), "PYTHONPATH": str(CODE)}
        options = {
            "args": [*PAYONCE, "check_provider", "stripe"],
            "env": {"PATH": os.environ["PATH"], **variables},
            "cwd": stack.folder,
            "stdin": subprocess.DEVNULL,
            "text": True,
        }
        # It is killed in its repeat of the request for a link, so the link itself is open.
        fakes.fault("hold", "stripe", "start", when="after")
        with subprocess.Popen(**options, stdout=subprocess.DEVNULL) as killed:
            try:
                fakes.wait_held()
                fakes.fault("hold", "stripe", "start")
                fakes.release()
                fakes.wait_held()
            finally:
                killed.kill()
        fakes.heal()
        assert [link["status"] for link in fakes.links()] == ["open"]

        again = subprocess.run(**options, capture_output=True, timeout=120)
        assert again.returncode == 0, again.stdout + again.stderr
        assert "holds         A repeated payout reference pays once" in again.stdout
        assert [link["status"] for link in fakes.links()] == ["closed", "paid", "closed"]
        stack.run("reconcile", "--provider", "stripe")
        stack.run("verify_books")

        stack.stop("worker")
        alone = subprocess.run(**options, capture_output=True, timeout=120)
        assert alone.returncode == 2
        assert "The service is not running" in alone.stderr
