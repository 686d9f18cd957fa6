"""Limits on a process's calls in flight: at one account, at one provider, and in all."""

import math
import threading
import time
from typing import NamedTuple

SLOW_SECONDS = 2


class BulkheadFull(Exception):
    """No slot is to be had, and the holders are slow."""


class _Call(NamedTuple):
    bulkhead: "Bulkhead"
    thread: int
    since: float


class Slots:
    """The calls that all accounts together may have in flight. A server's `Threads` sets it."""

    def __init__(self, count: float = math.inf) -> None:
        self.count = count
        self.changed = threading.Condition()
        self.holders: list[_Call] = []  # oldest first
        self.queue: list[_Call] = []

    def has_slow_call(self) -> bool:
        with self.changed:
            return any(time.monotonic() - call.since >= SLOW_SECONDS for call in self.holders[:1])


PROCESS_SLOTS = Slots()


class Bulkhead:
    """`with bulkhead:` takes one of an account's slots, or raises `BulkheadFull`.

    A burst against a quick account queues in order. Once half of the holders have been in for
    `slow_seconds`, the queue and every newcomer are turned away, which frees their threads.
    """

    def __init__(
        self,
        slots: int,
        slow_seconds: float = SLOW_SECONDS,
        *,
        provider: str = "",
        shared: Slots = PROCESS_SLOTS,
    ) -> None:
        self._slots = slots
        self._slow_seconds = slow_seconds
        self._provider = provider
        self._shared = shared

    def __enter__(self) -> None:
        shared, call = self._shared, _Call(self, threading.get_ident(), time.monotonic())
        with shared.changed:
            shared.queue.append(call)
            try:
                while next((c for c in shared.queue if c.bulkhead._has_room()), None) is not call:
                    shared.changed.wait(self._patience_seconds())
                shared.holders.append(call._replace(since=time.monotonic()))
            finally:
                shared.queue.remove(call)
                shared.changed.notify_all()

    def __exit__(self, *exception: object) -> None:
        shared, thread = self._shared, threading.get_ident()
        with shared.changed:
            shared.holders.remove(next(call for call in self._own() if call.thread == thread))
            shared.changed.notify_all()

    def _own(self) -> list[_Call]:
        return [call for call in self._shared.holders if call.bulkhead is self]

    def _at_provider(self) -> list[_Call]:
        return [call for call in self._shared.holders if call.bulkhead._provider == self._provider]

    def _has_room(self) -> bool:
        if len(self._own()) >= self._slots:
            return False
        # A provider's accounts hang together. They stop once they hold more slots than are free,
        # and the last slot is for a provider that has none.
        held, free = len(self._at_provider()), self._shared.count - len(self._shared.holders)
        return free >= max(held, 2) if held else free > 0

    def _patience_seconds(self) -> float | None:
        if self._has_room():
            return None  # one ahead in the queue is about to take a slot, and will notify
        if own := self._own():
            awaited = own[(len(own) - 1) // 2]
        else:
            # Others' calls are in the way, and the end of any one may make room.
            awaited = (self._at_provider() or self._shared.holders)[-1]
        seconds = awaited.since + self._slow_seconds - time.monotonic()
        if seconds <= 0:
            raise BulkheadFull
        return seconds
