"""A world's one clock, and its one source of random ids."""

import random
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from unittest.mock import patch

START = datetime(2030, 1, 7, 9, tzinfo=UTC).timestamp()
# Longer than PostgreSQL's clock can run ahead: that gains a microsecond each time it is read.
_TICK_SECONDS = 0.005
# A process may always oversleep, and a loop that polls the database then ends sooner.
_SHORTEST_SLEEP_SECONDS = 1


class Clock:
    def __init__(self) -> None:
        self.microseconds = int(START) * 10**6

    def now(self) -> float:
        return self.microseconds / 10**6

    def advance(self, seconds: float) -> None:
        self.microseconds += round(seconds * 10**6)

    def tick(self) -> float:
        """A moment later than all before it."""
        self.advance(_TICK_SECONDS)
        return self.now()

    def sleep(self, seconds: float) -> None:
        self.advance(max(seconds, _SHORTEST_SLEEP_SECONDS))

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        """Put the whole process on this clock, and make its random ids the same on every run."""
        dice = random.Random(0)
        with (
            patch.multiple("time", time=self.now, monotonic=self.now, sleep=self.sleep),
            patch("secrets.token_bytes", lambda count=32: dice.randbytes(count)),
            patch("uuid.uuid4", lambda: uuid.UUID(bytes=dice.randbytes(16), version=4)),
        ):
            yield
