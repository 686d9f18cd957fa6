"""Waiting, in a way that Ctrl-C can cut short on every thread."""

import threading
import time
from collections.abc import Iterator


class Interrupted(Exception):
    """The run is over."""


class Stalled(Exception):
    """What was waited for never came."""


class Clock:
    def __init__(self, patience_seconds: float) -> None:
        self.patience_seconds = patience_seconds
        self.over = threading.Event()

    def sleep(self, seconds: float) -> None:
        if self.over.wait(seconds):
            raise Interrupted

    def tries(self, what: str, longest_seconds: float = 2) -> Iterator[int]:
        """Count tries, with growing pauses between them, until patience runs out."""
        deadline, number = time.monotonic() + self.patience_seconds, 0
        self.sleep(0)
        while time.monotonic() < deadline:
            yield number
            self.sleep(min(0.2 * 1.4 ** min(number, 20), longest_seconds))
            number += 1
        raise Stalled(f"Waited {self.patience_seconds:g} s for {what}.")
