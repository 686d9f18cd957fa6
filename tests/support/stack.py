"""A whole stack of real processes for a test, on free ports, with a short lease and sweep."""

import contextlib
import sys

from sandbox.launcher.folder import throwaway_folder
from sandbox.launcher.stack import Stack

data_folder = throwaway_folder
QUICK = {
    "PAYONCE_LEASE_SECONDS": "5",
    "PAYONCE_SWEEP_SECONDS": "0.5",
    "PAYONCE_LIST_LAG_SECONDS": "1",
}


@contextlib.contextmanager
def running_stack(environment=None, *, fsync=False, restart=False, **options):
    """Takes the options of `Stack`. Starting one costs seconds: share it between tests."""
    environment = QUICK | (environment or {})
    with (
        throwaway_folder() as folder,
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
