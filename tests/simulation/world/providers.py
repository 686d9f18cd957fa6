"""The four fakes in this process, and a record of every change to their books."""

import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from sandbox.providers.provider import Provider
from sandbox.providers.server import Site
from sandbox.providers.store import Record
from sandbox.providers.wire import ErrorReply
from sandbox.providers.world import World as Fakes
from tests.simulation.audit.evidence import LEAST_PAYOUT, Movement, State
from tests.simulation.story import Chronicle
from tests.support.nowhere import NOWHERE

NAMES = ("stripe", "paystack", "flutterwave", "wave")


class Providers:
    def __init__(self, chronicle: Chronicle) -> None:
        self._chronicle = chronicle
        # They keep their books in memory, and have no client: `Post` carries their webhooks.
        memory = sqlite3.connect(":memory:", isolation_level=None)
        with patch("sqlite3.connect", lambda *_, **__: memory), patch("httpx.Client", dict):
            self.fakes = Fakes(Path(), NOWHERE, NOWHERE, os.environ)
        self.close = memory.close
        self.site = Site(self.fakes)
        self.controls, self.store = self.site.controls, self.fakes.store
        self.order_of_link: dict[str, str] = {}
        self._saved: dict[tuple[str, str], None] = {}
        self._save, self.store.save = self.store.save, self._note_saved
        for fake in self.fakes.providers.values():
            fake.can_afford = _with_minimum(fake.can_afford)

    def __getitem__(self, name: str) -> Provider:
        return self.fakes.providers[name]

    def change(self, change: Callable[[], Any], transfer: str = "") -> Any:
        """Make a change, and note what it does to the books. None if the fake refuses it."""
        self.catch_up()
        try:
            return change()
        except ErrorReply:
            return None
        finally:
            self._note_changes(transfer)

    def catch_up(self) -> None:
        """Let whatever has fallen due happen."""
        self.fakes.meet_deadlines()
        self._note_changes()

    def switch(self, provider: str | None = None, **switches: object) -> None:
        self.controls.configure(provider, **switches)
        for name in [provider] if provider else NAMES:
            for switch, value in switches.items():
                self._chronicle.setting(name, switch, value)

    def _note_saved(self, record: Record) -> Record:
        if record.kind in ("charge", "refund", "payout", "dispute"):
            self._saved[record.kind, record.id] = None
        return self._save(record)

    def _note_changes(self, transfer: str = "") -> None:
        movements = self._chronicle.evidence.movements
        saved, self._saved = self._saved, {}
        for kind, name in saved:
            record = self.store.latest(id=name, kind=kind)
            if record is None or not _moves_money(record):
                continue
            row = self[record.provider].describe(record)
            state = State(self._chronicle.clock.tick(), row["status"], row["amount"], row["fee"])
            if name not in movements:
                movements[name] = self._movement(record, state, transfer)
            elif movements[name].last[1:] != state[1:]:
                movements[name].states.append(state)

    def _movement(self, record: Record, state: State, transfer: str) -> Movement:
        movement = Movement(record.id, record.provider, record.kind, [state], record.listed_at)
        if record.kind == "charge":
            movement.order = self.order_of_link.get(record.parent, "")
            movement.names = (record.id, record.parent, record.reference)
            self._chronicle.names[record.id] = f"the payment at {record.provider}"
        elif record.kind == "payout":
            movement.transfer, movement.destination = transfer, record.data["destination"]
            movement.marker = (record.marker or "").replace("-", "")
        else:
            movement.transfer, movement.charge = transfer, record.parent
        return movement


def _moves_money(record: Record) -> bool:
    if record.kind == "charge":
        return record.status == "succeeded"
    # Paystack may show a lost dispute as a refund too, but takes the money once.
    return not record.data.get("echo_of")


def _with_minimum(can_afford: Callable[[int, str], bool]) -> Callable[[int, str], bool]:
    return lambda amount, currency: amount >= LEAST_PAYOUT and can_afford(amount, currency)
