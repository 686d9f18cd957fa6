"""Talking to whoever runs the check, and letting them interrupt it."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Without a terminal, answers come from a file or a program, at once or never.
PIPE_SECONDS = 5
_SLICE_SECONDS = 0.1
_ANSWERS = {"y": True, "yes": True, "o": True, "oui": True, "n": False, "no": False, "non": False}


class Stop(Exception):
    """The check cannot go on. The message says why, and what to do."""


class Terminal:
    def __init__(self, say: Callable[[str], None], patience_seconds: float) -> None:
        self.say = say
        self._patience_seconds = patience_seconds
        self._is_interrupted = False

    @contextmanager
    def catching_interruptions(self) -> Iterator[None]:
        """The first one waits for the call in flight, whose outcome would otherwise be unknown."""

        def interrupt(*_: object) -> None:
            if self._is_interrupted:
                raise KeyboardInterrupt
            self._is_interrupted = True

        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        handlers = {number: signal.signal(number, interrupt) for number in numbers}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def stop_if_interrupted(self) -> None:
        if self._is_interrupted:
            raise Stop("The check was interrupted. It can be run again.")

    def pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self.stop_if_interrupted()
            time.sleep(min(left, _SLICE_SECONDS))

    def ask(self, question: str, otherwise: str = "Run the check in a terminal.") -> str:
        self.say(question)
        is_a_terminal = bool(sys.stdin and sys.stdin.isatty())
        answer = self._read_line(self._patience_seconds if is_a_terminal else PIPE_SECONDS)
        if answer is None:
            cause = "" if is_a_terminal else ", and there is no terminal to ask at"
            raise Stop(f"The last question got no answer{cause}. {otherwise}")
        return answer

    def confirm(self, question: str, *, may_not_know: bool = False) -> bool | None:
        choices = "yes, no, or skip if you cannot tell" if may_not_know else "yes or no"
        answer = self.ask(f"{question} ({choices})").lower()
        while answer not in _ANSWERS and not (may_not_know and answer in ("s", "skip")):
            answer = self.ask(f"Answer {choices}.").lower()
        return _ANSWERS.get(answer)

    def _read_line(self, seconds: float) -> str | None:
        """A byte at a time: `select` cannot see the answers that a buffer has read ahead."""
        until, line = time.monotonic() + seconds, b""
        while sys.stdin and time.monotonic() < until:
            self.stop_if_interrupted()
            if select.select([sys.stdin], [], [], _SLICE_SECONDS)[0]:
                byte = os.read(sys.stdin.fileno(), 1)
                if byte in (b"", b"\n"):
                    return line.decode(errors="replace").strip() if byte or line else None
                line += byte
        return None
