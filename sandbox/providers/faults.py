"""Faults that are armed, calls that they hold, and a count of those that fired."""

import itertools
import random
import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from .provider import Provider
from .wire import Json, Operation

Kind = Literal[
    "refuse",
    "rate_limit",
    "error",
    "unavailable",
    "garbage",
    "drop",
    "hang",
    "hold",
    "drip",
    "unknown_status",
    "mismatch",
    "conflict",
]
Then = Literal["reply", "error", "drop"]

# These change what the provider decides, so they cannot touch a call that it already answered.
DECISIONS = ("refuse", "mismatch")


@dataclass
class Fault:
    kind: Kind
    provider: str | None = None
    operation: Operation | None = None
    when: Literal["before", "after"] = "before"
    times: int | None = 1
    contains: str | None = None
    probability: float = 1
    seed: int = 0
    seconds: float = 1
    then: Then = "reply"
    status: int = 500
    code: str | None = None
    amount: int | None = None
    currency: str | None = None

    def matches(self, provider: Provider, operation: str, text: str, repeat: bool) -> bool:
        return (
            self.times != 0
            and self.provider in (None, provider.name)
            and self.operation in (None, operation)
            and (self.contains or "") in text
            and not (repeat and self.kind in DECISIONS)
            and (self.kind != "conflict" or provider.locks_keys)
            and (self.kind != "mismatch" or operation in ("start", "capture", "refund", "payout"))
        )


@dataclass
class Pause:
    call: Json
    fault: Fault
    then: Then | Literal["abandon"]
    over: threading.Event = field(default_factory=threading.Event)


class Faults:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._ids = itertools.count(1)
        self._armed: dict[int, tuple[Fault, random.Random]] = {}
        self._paused: dict[int, Pause] = {}
        # Changed and read under the store's lock.
        self.fired: Counter[str] = Counter()

    def arm(self, fault: Fault) -> int:
        with self._changed:
            id = next(self._ids)
            self._armed[id] = (fault, random.Random(fault.seed))
            return id

    def armed(self) -> list[Json]:
        with self._changed:
            return [{"id": id, **vars(fault)} for id, (fault, _) in self._armed.items()]

    def take(self, provider: Provider, operation: str, text: str, repeat: bool) -> Fault | None:
        with self._changed:
            for id, (fault, dice) in self._armed.items():
                if fault.matches(provider, operation, text, repeat) and (
                    dice.random() < fault.probability
                ):
                    if fault.times is not None:
                        fault.times -= 1
                    if fault.times == 0:
                        del self._armed[id]
                    self.fired[fault.kind] += 1
                    return fault
            return None

    def pause(self, call: Json, fault: Fault) -> Pause:
        """Register at the moment the fault is taken, so that a heal just after still finds it."""
        pause = Pause(call, fault, fault.then)
        with self._changed:
            self._paused[call["id"]] = pause
        return pause

    def wait(self, pause: Pause) -> None:
        with self._changed:
            pause.call["when"] = pause.fault.when
            self._changed.notify_all()
        pause.over.wait(pause.fault.seconds if pause.fault.kind == "hang" else None)
        with self._changed:
            self._paused.pop(pause.call["id"], None)

    def held(self, count: int = 0, timeout: float = 0) -> list[Json]:
        def calls() -> list[Json]:
            holds = (pause for pause in self._paused.values() if pause.fault.kind == "hold")
            return [pause.call for pause in holds if "when" in pause.call]

        with self._changed:
            self._changed.wait_for(lambda: len(calls()) >= count, timeout)
            return calls()

    def release(self, id: int | None, then: Then | Literal["abandon"] | None) -> int:
        with self._changed:
            ids = [held for held in self._paused if id in (None, held)]
            for held in ids:
                pause = self._paused.pop(held)
                pause.then = then or pause.then
                pause.over.set()
            return len(ids)

    def disarm(self, id: int | None = None) -> None:
        with self._changed:
            self._armed = {
                key: armed for key, armed in self._armed.items() if id not in (None, key)
            }
