"""A limit on how many of a process's threads one slow dependency can hold."""

import threading
import time
from collections import deque


class BulkheadFull(Exception):
    """Every slot is taken, and the holders are slow."""


class Bulkhead:
    """`with bulkhead:` takes one of the slots, or raises `BulkheadFull`.

    A burst against a quick dependency queues in order. Once half of the holders have been in for
    `slow_seconds`, the queue and every newcomer are turned away, which frees their threads.
    """

    def __init__(self, slots: int, slow_seconds: float = 2) -> None:
        self._slots = slots
        self._slow_seconds = slow_seconds
        self._changed = threading.Condition()
        self._holders: list[tuple[float, int]] = []  # (entered at, thread), oldest first
        self._queue: deque[int] = deque()

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            self._queue.append(thread)
            try:
                while self._queue[0] != thread or len(self._holders) >= self._slots:
                    self._changed.wait(self._patience_seconds())
                self._holders.append((time.monotonic(), thread))
            finally:
                self._queue.remove(thread)
                self._changed.notify_all()

    def __exit__(self, *exception: object) -> None:
        thread = threading.get_ident()
        with self._changed:
            self._holders.remove(next(held for held in self._holders if held[1] == thread))
            self._changed.notify_all()

    def _patience_seconds(self) -> float | None:
        if len(self._holders) < self._slots:
            return None  # the head of the queue is about to take the free slot, and will notify
        entered_at, _ = self._holders[(self._slots - 1) // 2]
        seconds = entered_at + self._slow_seconds - time.monotonic()
        if seconds <= 0:
            raise BulkheadFull
        return seconds
