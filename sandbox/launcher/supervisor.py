"""Keeps a set of parts running, and lets a caller break them on purpose."""

import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

from sandbox.launcher.errors import LaunchError
from sandbox.launcher.part import Part

# So that a part that dies at once does not eat a core.
PAUSE_BETWEEN_STARTS_SECONDS = 1


class Supervisor:
    """Parts are addressed by name. Any thread may call these methods."""

    def __init__(self, *, restart: bool) -> None:
        self.restart = restart
        self.on_restart: Callable[[str], None] = lambda name: None
        self.parts: dict[str, Part] = {}
        self._watched: set[str] = set()
        self._restarted: dict[str, float] = {}
        self._starting: set[str] = set()
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def pid(self, name: str) -> int:
        """Of the part's leader, and so of its process group."""
        return self.parts[name].pid

    def log(self, name: str) -> Path:
        return self.parts[name].log

    def kill(self, name: str) -> None:
        """SIGKILL a part and all its children. It comes back by itself if `restart` is on."""
        with self._lock:
            self._signal(name, signal.SIGKILL)
            self.parts[name].kill()

    def freeze(self, name: str) -> None:
        self._signal(name, signal.SIGSTOP)

    def thaw(self, name: str) -> None:
        self._signal(name, signal.SIGCONT)

    def stop(self, *names: str, grace_seconds: float = 60) -> None:
        """End parts gracefully. They stay down until `start`."""
        with self._lock:
            self._watched.difference_update(names)
            for name in names:
                self.parts[name].ask_to_stop()
        deadline = time.monotonic() + grace_seconds
        for name in names:
            self.parts[name].wait_until_stopped(deadline - time.monotonic())

    def start(self, *names: str, wait: bool = True) -> None:
        """Start those that are down, side by side, and wait until all are ready."""
        with self._lock:
            for name in names:
                if not self.parts[name].running:
                    self.parts[name].start()
                self._watched.add(name)
        for name in names if wait else ():
            self._wait_until_ready(self.parts[name])

    def _wait_until_ready(self, part: Part) -> None:
        # The children of a killed part hold its port or its memory for a moment longer.
        for _ in range(2):
            try:
                return part.wait_until_ready()
            except LaunchError:
                if part.running:
                    raise
            time.sleep(PAUSE_BETWEEN_STARTS_SECONDS)
            self.start(part.name, wait=False)
        return part.wait_until_ready()

    def _signal(self, name: str, number: signal.Signals) -> None:
        with self._lock:
            if self.parts[name].running:
                self.parts[name].signal_all(number)

    def _watch(self) -> None:
        while not self._closing.wait(0.1):
            with self._lock:
                for name in self._watched:
                    if not self.parts[name].running:
                        self._revive(name)
            for name in list(self._starting):
                if self.parts[name].ready:
                    self._starting.remove(name)
                    self.on_restart(name)

    def _revive(self, name: str) -> None:
        self.parts[name].kill()
        now = time.monotonic()
        if self.restart and now - self._restarted.get(name, 0) > PAUSE_BETWEEN_STARTS_SECONDS:
            self._restarted[name] = now
            self._starting.add(name)
            self.parts[name].start()

    def _stop_watching(self) -> None:
        self._closing.set()
        self._watcher.join()
