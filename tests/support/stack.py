"""A whole stack of real processes for a test, on free ports, with a short lease and sweep."""

import contextlib
import sys
import tempfile
from pathlib import Path

from sandbox.launcher.guard import Guard
from sandbox.launcher.stack import Stack

QUICK = {"PAYONCE_LEASE_SECONDS": "5", "PAYONCE_SWEEP_SECONDS": "0.5"}


@contextlib.contextmanager
def data_folder():
    """Not `tmp_path`, which PostgreSQL's own user cannot enter when the tests run as root."""
    with contextlib.closing(Guard()) as guard:
        folder = Path(tempfile.mkdtemp(prefix="payonce-stack-", dir="/tmp"))
        guard.remove_at_end(folder)
        yield folder


@contextlib.contextmanager
def running_stack(environment=None, *, fsync=False, restart=False, **options):
    """Takes the options of `Stack`. Starting one costs seconds: share it between tests."""
    environment = QUICK | (environment or {})
    with (
        data_folder() as folder,
        Stack(folder, environment=environment, fsync=fsync, restart=restart, **options) as stack,
    ):
        try:
            yield stack
        finally:
            print_logs(stack)


def print_logs(stack):
    """pytest shows them with a failure."""
    for name in stack.parts:
        tail = stack.log(name).read_text(errors="replace").splitlines()[-30:]
        print(f"--- {name}", *tail, sep="\n", file=sys.stderr)
