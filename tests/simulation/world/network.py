"""The way from the real adapters to the fakes. It takes the place of the socket, and no more."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple
from unittest.mock import patch

import httpx

from payments.providers.transport import CallTimes, Transport
from sandbox.providers import wire
from tests.simulation.audit.evidence import HOUR, Call, Send, Unfunded
from tests.simulation.service import records
from tests.simulation.service.processes import Processes
from tests.simulation.story import Chronicle
from tests.simulation.world.providers import Providers

_ROUND_TRIP_SECONDS = 0.02
_LONGEST_STALL = 2 * HOUR
_KEY = re.compile(r"([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})(?:-(\d+))?")
_NO_FUNDS = re.compile(rb"insufficient|not enough", re.IGNORECASE)
_READS_LISTS = ("reconcile", "catch_up")
_ANSWERS = {
    "accepted": "accepted",
    "refused": "refused",
    "no_funds": "refused for lack of funds",
    "turned_away": "turned away",
    "stored_error": "answered with its stored error",
    "unknown": "no verdict comes back",
}


class Outgoing(NamedTuple):
    """What a call that sends money is for."""

    transfer: str
    key_number: int = 0
    is_a_payout: bool = False  # to its provider; some refunds are
    repays: str = ""  # the payment, if it is such a refund
    run: str = ""


@dataclass
class Stalled:
    """A send that its sender has stopped waiting for, and that may still arrive."""

    call: wire.Call
    outgoing: Outgoing
    arrives_by: float


class Network:
    def __init__(self, chronicle: Chronicle, providers: Providers, processes: Processes) -> None:
        self.unreachable: set[str] = set()
        self.stalls_next: list[str] = []  # operations
        self._stalled: list[Stalled] = []
        self._chronicle, self._clock = chronicle, chronicle.clock
        self._providers, self._processes = providers, processes

    @contextmanager
    def connected(self) -> Iterator[None]:
        with patch.object(Transport, "perform", lambda _, *exchange: self._perform(*exchange)):
            yield

    def deliver_stalled(self, due_by: float = float("inf")) -> bool:
        due = [each for each in self._stalled if each.arrives_by <= due_by]
        for stalled in due:
            self._stalled.remove(stalled)
            self._chronicle.tell(f"The stalled send of {stalled.outgoing.transfer} arrives.")
            self._deliver(stalled.call, stalled.outgoing)
        return bool(due)

    def _perform(self, request: httpx.Request, times: CallTimes) -> httpx.Response:
        url, processes = request.url, self._processes
        call = wire.Call(
            request.method, url.path, url.query.decode(), dict(request.headers), request.content
        )
        provider = call.path.split("/")[1]
        operation, _ = self._providers[provider].route(call)
        outgoing = _outgoing_in(call, operation)
        send_by = min(times.send_by, self._clock.now() + times.allowed_seconds)
        processes.reach("before a call")
        if outgoing:
            processes.reach("before a send")
        if provider in self.unreachable or self._clock.now() >= send_by:
            self._chronicle.faults["not_sent"] += 1
            self._note_call(provider, operation, call, wire.DROPPED)
            raise httpx.ConnectTimeout("The request did not leave")

        times.bytes_left = True
        reply = self._send(provider, operation, call, outgoing) if outgoing else self._serve(call)
        self._note_call(provider, operation, call, reply)
        self._clock.advance(_ROUND_TRIP_SECONDS)
        processes.reach("after a call")
        if outgoing:
            processes.reach("after a send")
        if not reply.status:
            raise httpx.ReadTimeout("No reply came")
        return httpx.Response(reply.status, headers=reply.headers, content=reply.content())

    def _send(
        self, provider: str, operation: str, call: wire.Call, outgoing: Outgoing
    ) -> wire.Reply:
        self._processes.collect_events()
        process, at = self._processes.current, self._clock.tick()
        if operation in self.stalls_next:
            self.stalls_next.remove(operation)
            self._stalled.append(Stalled(call, outgoing, at + _LONGEST_STALL))
            self._chronicle.fault("stall")
            reply = wire.DROPPED
        else:
            reply = self._deliver(call, outgoing)
        transfer, number = outgoing.transfer, outgoing.key_number
        decided_at, answer = process.frozen_at or at, _answer(reply, outgoing)
        send = Send(
            transfer, process.number, provider, at, decided_at, answer, number, outgoing.run
        )
        self._chronicle.evidence.sends.append(send)
        key = f" under key {number}" if number else ""
        self._chronicle.tell(f"  {transfer} is sent to {provider}{key}: {_ANSWERS[answer]}.", at)
        return reply

    def _deliver(self, call: wire.Call, outgoing: Outgoing) -> wire.Reply:
        shortfalls = self._providers.shortfalls
        reply = self._serve(call, outgoing.transfer, outgoing.repays)
        if self._providers.shortfalls > shortfalls or _answer(reply, outgoing) == "no_funds":
            refusal = Unfunded(self._clock.tick(), outgoing.transfer, outgoing.key_number)
            self._chronicle.evidence.unfunded.append(refusal)
            self._chronicle.fault("refused_for_lack_of_funds")
        return reply

    def _serve(self, call: wire.Call, transfer: str = "", repays: str = "") -> wire.Reply:
        return self._providers.change(lambda: self._providers.site.serve(call), transfer, repays)

    def _note_call(self, provider: str, operation: str, call: wire.Call, reply: wire.Reply) -> None:
        evidence, process = self._chronicle.evidence, self._processes.current
        failed = not isinstance(reply.body, dict) and reply.content() != b""
        failed |= reply.status in (0, 401, 409, 429) or reply.status >= 500
        body = reply.content().decode(errors="replace") if reply.status == 200 else ""
        shown = [name for name in (*evidence.movements, *evidence.reversed_links) if name in body]
        # Wave's statement shows everything, but is read for one payment's refund alone.
        if call.path == "/wave/v1/transactions" and not process.run.name.endswith(_READS_LISTS):
            shown = []
        entry = Call(self._clock.tick(), process.number, provider, operation, failed, tuple(shown))
        evidence.calls.append(entry)


def _outgoing_in(call: wire.Call, operation: str) -> Outgoing | None:
    """Our id of a refund or a payout is its key at the provider."""
    if operation not in ("refund", "payout"):
        return None
    key, number = _KEY.search(call.key or call.raw_body.decode()).groups("0")
    digits = key.replace("-", "")
    if operation == "refund":
        return Outgoing(f"ref_{digits}")
    repays, run = records.behind_payout(key)
    return Outgoing(f"{'ref' if repays else 'out'}_{digits}", int(number), True, repays, run)


def _answer(reply: wire.Reply, outgoing: Outgoing) -> str:
    if reply.status == 429 or b"currently processing" in reply.content():
        return "turned_away"
    if reply.status >= 500 and reply.headers.get("Idempotent-Replayed"):
        return "stored_error"
    if reply.status == 200 and not reply.content().startswith(b"<"):
        return "accepted"
    if reply.status not in (400, 402, 404, 422):
        return "unknown"
    return "no_funds" if outgoing.is_a_payout and _NO_FUNDS.search(reply.content()) else "refused"
