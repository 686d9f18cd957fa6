"""Webhooks: written with the change that causes them, and delivered off the request thread."""

import json
import random
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import httpx

from .store import Store, conditions
from .wire import Json

# Enough for twenty copies of one event to arrive together. Each account has its own, so that a
# receiver which is slow for one delays no other.
THREADS = 24


@dataclass(frozen=True)
class Settings:
    copies: int = 1
    delay_seconds: float = 0
    shuffle_seconds: float = 0
    loss: float = 0
    seed: int = 0
    hold: bool = False
    service_url: str | None = None


@dataclass(frozen=True)
class Policy:
    sign: Callable[[bytes], dict[str, str]]
    tries: int = 20
    timeout_seconds: float = 30
    only_200: bool = False


class Outbox:
    def __init__(self, store: Store, service_url: str, fired: Counter[str]) -> None:
        self.store = store
        self.wake = threading.Event()
        self._service_url = service_url
        self._fired = fired
        self._policies: dict[str, Policy] = {}
        self._pools: dict[str, ThreadPoolExecutor] = {}
        self._dice = random.Random(self.settings.seed)
        # No keep-alive: reusing a connection that the receiver just closed would cost a retry.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self._http = httpx.Client(limits=limits, trust_env=False)
        with store.transaction():
            store.run("UPDATE deliveries SET state = 'due' WHERE state = 'sending'")

    @property
    def settings(self) -> Settings:
        return Settings(**self.store.setting("webhooks", {}))

    def configure(self, changes: Json) -> None:
        self.store.set("webhooks", {**self.store.setting("webhooks", {}), **changes})
        if "seed" in changes:
            self._dice.seed(changes["seed"])

    def register(self, provider: str, policy: Policy) -> None:
        self._policies[provider] = policy
        self._pools[provider] = ThreadPoolExecutor(THREADS)

    def emit(self, provider: str, type: str, subject: str, payload: Json) -> None:
        settings, body = self.settings, json.dumps(payload)
        for copy in range(max(settings.copies, 1)):
            delay = settings.delay_seconds + self._dice.random() * settings.shuffle_seconds
            if not settings.copies or self._dice.random() < settings.loss:
                state = "lost"
                self._fired["webhook_lost"] += 1
            else:
                state = "held" if settings.hold else "due"
                if copy:
                    self._fired["webhook_duplicated"] += 1
                if delay:
                    self._fired["webhook_delayed"] += 1
            self._insert(provider, type, subject, body, state, time.time() + delay)
        self.wake.set()

    def copy(self, row: Json, new_event_id: bool) -> int:
        """A new delivery of the row's event, for the caller to `deliver`."""
        body, payload = row["body"], json.loads(row["body"])
        if new_event_id and "type" in payload:
            prefix = payload["id"].partition("_")[0]
            body = json.dumps({**payload, "id": f"{prefix}_{secrets.token_hex(12)}"})
        return self._insert(row["provider"], row["type"], row["subject"], body, "sending", 0)

    def _insert(self, *values: Any) -> int:
        sql = "INSERT INTO deliveries (provider, type, subject, body, state, due_at)"
        return self.store.run(f"{sql} VALUES (?, ?, ?, ?, ?, ?)", *values).lastrowid or 0

    def rows(self, **equal: Any) -> list[Json]:
        sql, values = conditions((), equal)
        rows = self.store.run(f"SELECT * FROM deliveries WHERE {sql} ORDER BY id", *values)
        return [
            {**row, "headers": json.loads(row["headers"])}
            for row in rows
            if row["provider"] in self._policies
        ]

    def send_due(self) -> None:
        with self.store.transaction():
            due = self.store.run(
                "SELECT id, provider FROM deliveries WHERE state = 'due' AND due_at <= ? "
                "AND provider IN (SELECT value FROM json_each(?)) ORDER BY due_at LIMIT 1000",
                time.time(),
                json.dumps(list(self._policies)),  # not those of an account that was removed
            ).fetchall()
            for id, _ in due:
                self.store.run("UPDATE deliveries SET state = 'sending' WHERE id = ?", id)
        for id, provider in due:
            self._pools[provider].submit(self.deliver, id)

    def deliver(self, id: int) -> None:
        with self.store.transaction():
            row = self.store.run("SELECT * FROM deliveries WHERE id = ?", id).fetchone()
            if row is None:  # Wiped while it waited for a thread.
                return
            policy, body = self._policies[row["provider"]], row["body"].encode()
            headers = {"Content-Type": "application/json", **policy.sign(body)}
            service_url = (self.settings.service_url or self._service_url).rstrip("/")
        try:
            status = self._http.post(
                f"{service_url}/webhooks/{row['provider']}",
                content=body,
                headers=headers,
                timeout=policy.timeout_seconds,
            ).status_code
        except httpx.HTTPError:
            status = 0
        attempts = row["attempts"] + 1
        if status == 200 or (200 < status < 300 and not policy.only_200):
            state = "delivered"
        else:
            state = "due" if attempts < policy.tries else "abandoned"
        with self.store.transaction():
            self.store.run(
                "UPDATE deliveries SET state = ?, status = ?, attempts = ?, headers = ?, "
                "due_at = ? WHERE id = ?",
                *(state, status, attempts, json.dumps(headers)),
                *(time.time() + min(2 ** (attempts - 1), 30), id),
            )
