"""A server's threads, shared out so that waiting for providers never takes them all.

Of 16, calls in flight can hold 12. Jobs that may call a provider can hold 14, which leaves them two
for those that call none after all, or are turned away. The last two are for the other jobs alone.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from payments.providers.bulkhead import PROCESS_SLOTS, SLOW_SECONDS, Slots

# One for each purpose above, and a second call, so that a provider that hangs stops no other.
FEWEST_THREADS = 4

_own = threading.local()


class _Caller(NamedTuple):
    job: Callable[[], Any]
    future: Future[Any]
    since: float


class Threads(ThreadPoolExecutor):
    """`submit` is for a job that calls no provider, and `submit_caller` for one that may."""

    def __init__(self, count: int, slots: Slots = PROCESS_SLOTS) -> None:
        count = max(count, FEWEST_THREADS)
        super().__init__(count, initializer=setattr, initargs=(_own, "threads", self))
        kept = max(1, count // 8)
        self._places, slots.count = count - kept, count - 2 * kept
        self._slots = slots
        self._line: deque[_Caller] = deque()
        self._line_lock = threading.Lock()

    def submit_caller(self, job: Callable[[], Any]) -> Future[Any]:
        """It waits in line for its place without a thread, so a burst need not be refused."""
        caller = _Caller(job, Future(), time.monotonic())
        with self._line_lock:
            if self._places:
                self.submit(self._run, caller)
                self._places -= 1
            else:
                self._line.append(caller)
        return caller.future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._line_lock:
            while self._line:
                self._line.pop().future.cancel()
        super().shutdown(wait, cancel_futures=cancel_futures)

    def are_short(self) -> bool:
        with self._line_lock:
            if not self._line:
                return False
            waited_seconds = time.monotonic() - self._line[0].since
        return waited_seconds >= SLOW_SECONDS or self._slots.has_slow_call()

    def _run(self, caller: _Caller) -> None:
        try:
            if caller.future.set_running_or_notify_cancel():
                caller.future.set_result(caller.job())
        except BaseException as error:
            caller.future.set_exception(error)
        with self._line_lock:
            if self._line:
                self.submit(self._run, self._line.popleft())
            else:
                self._places += 1


def threads_are_short() -> bool:
    """Whether this thread should stop waiting for another's call, because a job needs its place."""
    threads: Threads | None = getattr(_own, "threads", None)
    return threads is not None and threads.are_short()
