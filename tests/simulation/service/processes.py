"""Running the service's code as its processes would, and killing or freezing them."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from unittest.mock import patch

from django.db import connection

from payments.providers.interface import Unavailable
from payments.services.base.errors import Invalid, Refusal
from tests.simulation.audit.evidence import Run
from tests.simulation.plan import Interruption
from tests.simulation.service import database, records
from tests.simulation.story import Chronicle

# Each frozen call holds one of the adapter's few slots.
_MOST_FROZEN = 2
_WRITES = ("INSERT", "UPDATE", "DELETE")


class Killed(BaseException):
    """Like `kill -9`, it is caught by nothing in the service."""


class Answer(NamedTuple):
    value: Any = None
    refusal: str = ""  # its code; or killed, or error
    committed: bool = False


@dataclass
class Process:
    number: int
    run: Run
    may_freeze: bool
    is_dead: bool = False
    has_committed: bool = False
    frozen_at: float | None = None  # if it has frozen since its last commit


class Processes:
    def __init__(self, chronicle: Chronicle, play_steps: Callable[[int], None]) -> None:
        self.current: Process | None = None
        self.interruption: Interruption | None = None
        self.has_new_events = False
        self._chronicle, self._clock = chronicle, chronicle.clock
        self._play_steps = play_steps
        self._frozen: list[Process] = []
        self._events_read = 0
        self._database_time = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Come between the service and its database, and hear the errors that it only logs."""
        commit, after_commit = connection.commit, connection.run_and_clear_commit_hooks

        def interruptible_commit() -> None:
            try:
                self.reach("before a commit")
            except Killed:
                connection.rollback()
                raise
            commit()

        def interruptible_after_commit() -> None:
            wake_ups, connection.run_on_commit = connection.run_on_commit, []
            if self.current:
                self.current.has_committed, self.current.frozen_at = True, None
            self.reach("after a commit")
            connection.run_on_commit = wake_ups
            after_commit()

        with (
            connection.execute_wrapper(self._execute),
            patch.object(connection, "commit", interruptible_commit),
            patch.object(connection, "run_and_clear_commit_hooks", interruptible_after_commit),
            patch.object(logging.root, "handlers", [_LoggedErrors(self._note_error)]),
        ):
            yield

    def run(self, name: str, work: Callable[[], Any], *, may_freeze: bool = True) -> Answer:
        runs = self._chronicle.evidence.runs
        runs.append(run := Run(name, self._clock.tick()))
        process = self.current = Process(len(runs) - 1, run, may_freeze)
        value, refusal = None, ""
        try:
            value = work()
        except Refusal as error:
            refusal = error.code
        except Invalid:
            refusal = "invalid_request"
        except Unavailable:
            refusal = "provider_unavailable"
        except Killed:
            refusal = "killed"
        except Exception as error:
            refusal = "error"
            self._note_error(error)
        self.current = None
        self.collect_events()
        run.ended_at, run.completed = self._clock.tick(), not refusal
        return Answer(value, refusal, process.has_committed)

    def reach(self, point: str) -> None:
        """The current process is at a point where it may be killed or frozen."""
        process, due = self.current, self.interruption
        if process and process.is_dead:
            raise Killed
        if process is None or due is None or due.point != point:
            return
        if due.kind == "freeze" and not (process.may_freeze and len(self._frozen) < _MOST_FROZEN):
            return
        self.interruption = due._replace(nth=due.nth - 1) if due.nth > 1 else None
        if self.interruption:
            return
        process.run.interrupted = True
        if due.kind == "crash":
            process.is_dead = True
            self._chronicle.fault("crash", f"The process ({process.run.name}) is killed {point}.")
            raise Killed
        self._freeze(process, due)

    def collect_events(self) -> None:
        if self.has_new_events:
            self.has_new_events = False
            for event in records.events_after(self._events_read):
                self._events_read += 1
                self._chronicle.event(*event)

    def start_afresh(self) -> None:
        """On a restored database. No process of the old one may go on."""
        for process in self._frozen:
            process.is_dead = True
        self._events_read = len(records.events_after(0))

    def _freeze(self, process: Process, due: Interruption) -> None:
        """No transaction is open, so others can use the one connection meanwhile."""
        self.collect_events()
        self._chronicle.fault("freeze", f"The process ({process.run.name}) freezes {due.point}.")
        process.frozen_at = process.frozen_at or self._clock.tick()
        self.current = None
        self._frozen.append(process)
        self._play_steps(due.steps)
        self.current, self.interruption = self._frozen.pop(), None
        if process.is_dead:
            raise Killed
        self._chronicle.tell("The frozen process wakes.")

    def _execute(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if self.current and self.current.is_dead:
            raise Killed
        # PostgreSQL takes an isolation level only before a transaction's first query.
        if self._database_time != self._clock.microseconds and not sql.startswith("SET TRANS"):
            self._database_time = self._clock.microseconds
            database.set_clock(self._database_time)
        self.has_new_events |= sql.startswith('INSERT INTO "payments_event"')
        if connection.in_atomic_block or not sql.lstrip().startswith(_WRITES):
            return execute(sql, *rest)
        self.reach("before a commit")
        result = execute(sql, *rest)
        self.reach("after a commit")
        return result

    def _note_error(self, error: BaseException) -> None:
        place = traceback.extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__} in {place.name}: {str(error).partition(chr(10))[0]}"
        self._chronicle.evidence.errors.append((self._clock.tick(), text))


class _LoggedErrors(logging.Handler):
    def __init__(self, note: Callable[[BaseException], None]) -> None:
        super().__init__()
        self._note = note

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info:
            self._note(record.exc_info[1])
