"""A small process that outlives the launcher, however that ends, and clears up after it.

It reads orders from a pipe. The kernel closes the pipe even after `kill -9`, and at end of file
the guard ends every process group that it still watches and removes the temporary files.
This file is also its program, so it imports only the standard library.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# PostgreSQL gives its own children five seconds to quit, and then kills them.
GRACE_SECONDS = 7


class Guard:
    def __init__(self, hold: Sequence[int] = ()) -> None:
        """The descriptors in `hold` stay open, with their locks, until all is cleared up."""
        reading, self._pipe = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__],
            stdin=reading,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=os.environ | {"PATH": os.defpath},
            pass_fds=hold,
            start_new_session=True,
        )
        os.close(reading)

    def spawn(
        self, command: Sequence[str], end_with: signal.Signals = signal.SIGKILL, **options: Any
    ) -> "subprocess.Popen[str]":
        """Start a command as the leader of a process group that ends when the launcher does."""
        # The child announces itself, so there is no instant at which it runs unwatched.
        script = f'echo "[\\"watch\\", $$, {end_with.value}]" >&0; exec "$@" </dev/null'
        return subprocess.Popen(
            ["/bin/sh", "-c", script, "sh", *command],
            stdin=self._pipe,
            start_new_session=True,
            text=True,
            **options,
        )

    def run(self, command: Sequence[str], **options: Any) -> "subprocess.CompletedProcess[str]":
        """Run a command to its end and capture what it prints."""
        timeout = options.pop("timeout", None)
        with self.spawn(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
        ) as child:
            try:
                stdout, stderr = child.communicate(timeout=timeout)
            finally:
                self.end(child)
        return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)

    def end(self, child: "subprocess.Popen[str]") -> None:
        """Kill what is left of a child's group, and forget its id before it is used again."""
        signal_group(child.pid, signal.SIGKILL)
        child.wait()
        self._tell("forget", child.pid)

    def remove_at_end(self, path: Path) -> None:
        self._tell("remove", str(path))

    def close(self) -> None:
        os.close(self._pipe)
        self._process.wait()

    def _tell(self, *order: str | int) -> None:
        os.write(self._pipe, json.dumps(order).encode() + b"\n")


def signal_group(group: int, number: int) -> bool:
    """Whether anyone was left in the group to get the signal."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
        return True
    return False


def _watch() -> None:
    groups: dict[int, int] = {}
    paths: list[str] = []
    for line in sys.stdin:
        match json.loads(line):
            case ["watch", group, number]:
                groups[group] = number
            case ["forget", group]:
                groups.pop(group, None)
            case ["remove", path]:
                paths.append(path)

    for group, number in groups.items():
        signal_group(group, number)
        signal_group(group, signal.SIGCONT)
    deadline = time.monotonic() + GRACE_SECONDS
    for group, number in groups.items():
        while number != signal.SIGKILL and signal_group(group, 0) and time.monotonic() < deadline:
            time.sleep(0.02)
        signal_group(group, signal.SIGKILL)
    subprocess.run(["rm", "-rf", "--", *paths])


if __name__ == "__main__":
    _watch()
