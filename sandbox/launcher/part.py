"""One long-running process of a stack, with all that it forks."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sandbox.launcher.errors import LaunchError
from sandbox.launcher.guard import Guard, signal_group

# Generous, because a loaded machine is slow and a part that fails is noticed at once anyway.
READY_SECONDS = 180


@dataclass(kw_only=True)
class Part:
    name: str
    command: Sequence[str]
    log: Path
    guard: Guard
    answers: Callable[["Part"], bool]
    options: Mapping[str, Any] = field(default_factory=dict)  # for `subprocess.Popen`
    stop_with: signal.Signals = signal.SIGTERM
    end_with: signal.Signals = signal.SIGKILL  # when the launcher is gone
    _child: "subprocess.Popen[str] | None" = None
    _log_start: int = 0

    @property
    def pid(self) -> int:
        if self._child is None:
            raise LaunchError(f"The {self.name} is not running.")
        return self._child.pid

    @property
    def running(self) -> bool:
        child = self._child
        return child is not None and child.poll() is None

    @property
    def ready(self) -> bool:
        return self.running and self.answers(self)

    def start(self) -> None:
        # A dead leader's children may still hold its port.
        self.kill()
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._child = self.guard.spawn(
                self.command, self.end_with, stdout=log, stderr=log, **self.options
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + READY_SECONDS
        while not self.ready:
            if not self.running or time.monotonic() > deadline:
                tail = "\n".join(self.output().splitlines()[-15:])
                raise LaunchError(f"The {self.name} did not start. From {self.log}:\n{tail}")
            time.sleep(0.05)

    def output(self) -> str:
        """What it has logged since it last started."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def ask_to_stop(self) -> None:
        if self.running:
            os.kill(self.pid, self.stop_with)
            signal_group(self.pid, signal.SIGCONT)

    def wait_until_stopped(self, timeout_seconds: float) -> None:
        if self._child is not None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(timeout_seconds)
        self.kill()

    def kill(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            self.guard.end(child)

    def signal_all(self, number: signal.Signals) -> None:
        signal_group(self.pid, number)
        # Each of PostgreSQL's children leaves the group for one of its own.
        table = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid="], text=True)
        for pid, parent in map(str.split, table.splitlines()):
            if int(parent) == self.pid:
                signal_group(int(pid), number)
