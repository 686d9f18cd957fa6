"""One API call from arrival to reply: the log, the key, and any fault on the way."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_plus

from .faults import Fault, Faults, Pause
from .provider import Provider
from .store import Store
from .wire import DROPPED, Call, ErrorReply, Json, Operation, Reply


@dataclass
class Job:
    provider: Provider
    call: Call
    operation: Operation
    handler: Callable[[], Json | Reply]
    # Whether the reply came from this call's own work, and not from its key.
    acted: bool = False


class Gateway:
    def __init__(self, store: Store, faults: Faults) -> None:
        self.store = store
        self.faults = faults
        self._running_keys: set[str | None] = set()

    def serve(self, provider: Provider, call: Call) -> Reply:
        route = provider.route(call)
        operation = route[0] if route else None
        with self._logging_a_crash(provider, call, operation), self.store.transaction():
            provider.parse(call)
            entry = self._log(provider, call, operation)
            try:
                provider.authenticate(call)
                if route is None:
                    raise ErrorReply(404, provider.trouble("no_route"))
                job = Job(provider, call, *route)
                if self._locks_key(job) and call.key in self._running_keys:
                    raise ErrorReply(409, provider.trouble("conflict"))
            except ErrorReply as refusal:
                return self._logged(entry, refusal.reply)
            text = f"{call.path}?{unquote_plus(call.raw_query)} {call.key or ''} "
            text += f"{call.raw_body.decode(errors='replace')} {call.body}"
            repeat = provider.is_repeat(call, job.operation)
            fault = self.faults.take(provider, job.operation, text, repeat)
            if fault is None:
                return self._logged(entry, self._act(job))
            self.store.run("UPDATE calls SET fault = ? WHERE id = ?", fault.kind, entry["id"])
            if fault.kind not in ("hang", "hold"):
                return self._logged(entry, self._suffer(job, fault))
            pause = self.faults.pause(entry, fault)
            early_reply = self._act(job) if fault.when == "after" else None
            locked = early_reply is None and not repeat and self._locks_key(job)
            if locked:
                self._running_keys.add(call.key)
        self.faults.wait(pause)
        with self.store.transaction():
            if locked:
                self._running_keys.discard(call.key)
            return self._logged(entry, self._resume(job, pause, early_reply))

    @contextmanager
    def _logging_a_crash(
        self, provider: Provider, call: Call, operation: Operation | None
    ) -> Iterator[None]:
        """The rollback takes the call out of the log, as if it had never come."""
        try:
            yield
        except Exception:
            with self.store.transaction():
                self._logged(self._log(provider, call, operation), Reply(500))
            raise

    def _locks_key(self, job: Job) -> bool:
        return job.provider.locks_keys and job.provider.honours_key(job.call)

    def _act(self, job: Job) -> Reply:
        if replay := job.provider.recall(job.call):
            return replay
        job.acted = True
        self.store.savepoint()
        try:
            result = job.handler()
            reply = result if isinstance(result, Reply) else Reply(200, result)
        except ErrorReply as refusal:
            if not refusal.remembered:
                # A bad `expand` is noticed only once the object exists.
                self.store.undo_since_savepoint()
                return refusal.reply
            reply = refusal.reply
        job.provider.remember(job.call, reply)
        return reply

    def _resume(self, job: Job, pause: Pause, early_reply: Reply | None) -> Reply:
        if pause.then == "abandon":
            return DROPPED
        reply = early_reply or self._act(job)
        if pause.then == "error":
            # The key keeps the true reply, which another caller may have been given meanwhile.
            return job.provider.server_error(job.call, pause.fault.status, first=False)
        return DROPPED if pause.then == "drop" else reply

    def _suffer(self, job: Job, fault: Fault) -> Reply:
        provider, call = job.provider, job.call
        match fault.kind:
            case "refuse":
                can_fail = job.operation in {"refund", "payout"} - set(provider.statusless)
                if fault.when == "after" and can_fail:
                    call.refuse, call.refusal_code = True, fault.code
                    return self._act(job)
                reply = provider.refusal(job.operation, fault.code).reply
                provider.remember(call, reply)
                return reply
            case "mismatch":
                call.other_amount, call.other_currency = fault.amount, fault.currency
                return self._act(job)
            case "drip":
                reply = self._act(job)
                reply.drip_seconds = fault.seconds
                return reply
            case "unknown_status":
                reply = self._act(job)
                if reply.status < 300:
                    reply.body = _with_unknown_statuses(reply.body, provider.status_fields)
                return reply
        if fault.when == "after":
            self._act(job)
        match fault.kind:
            case "rate_limit":
                headers = provider.rate_limit_headers(fault.seconds)
                return Reply(429, provider.trouble("rate_limit"), headers)
            case "error":
                first = job.acted or provider.recall(call) is None
                return provider.server_error(call, fault.status, first=first)
            case "unavailable":
                return Reply(503, provider.trouble("unavailable"))
            case "conflict":
                return Reply(409, provider.trouble("conflict"))
            case "garbage":
                return Reply(200, b"<html><h1>Service \xff\xfe", {"Content-Type": "text/html"})
        return DROPPED

    def _log(self, provider: Provider, call: Call, operation: Operation | None) -> Json:
        entry = {
            "provider": provider.name,
            "operation": operation,
            "method": call.method,
            "path": call.path,
            "key": call.key,
        }
        cursor = self.store.run(
            "INSERT INTO calls (provider, operation, method, path, key, query, body, at) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *entry.values(),
            *(json.dumps(call.query), json.dumps(call.body), time.time()),
        )
        return {"id": cursor.lastrowid, **entry, "query": call.query, "body": call.body}

    def _logged(self, entry: Json, reply: Reply) -> Reply:
        self.store.run("UPDATE calls SET status = ? WHERE id = ?", reply.status, entry["id"])
        return reply


def _with_unknown_statuses(value: Any, fields: tuple[str, ...]) -> Any:
    if isinstance(value, list):
        return [_with_unknown_statuses(item, fields) for item in value]
    if not isinstance(value, dict):
        return value
    # An envelope's own status describes the call, which did succeed.
    envelope = "data" in value and "message" in value
    return {
        name: "quarantined"
        if name in fields and not envelope
        else _with_unknown_statuses(item, fields)
        for name, item in value.items()
    }
