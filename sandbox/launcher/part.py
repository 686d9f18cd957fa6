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
    children_leave_group: bool = False
    pid: int = field(init=False)  # of its latest start
    _child: "subprocess.Popen[str] | None" = None
    _log_start: int = 0
    _frozen: bool = False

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
        self.pid = self._child.pid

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
        groups = [self.pid]
        # `ps` may be missing on a bare machine, where `up` must still be able to stop.
        if self.children_leave_group and (self._frozen or number != signal.SIGCONT):
            table = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid="], text=True)
            rows = map(str.split, table.splitlines())
            groups += [int(pid) for pid, parent in rows if int(parent) == self.pid]
        self._frozen = number == signal.SIGSTOP
        for group in groups:
            signal_group(group, number)
