"""The four fakes in this process, and a record of every change to their books."""

import os
import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from sandbox.providers.provider import Provider
from sandbox.providers.server import Site
from sandbox.providers.store import Record
from sandbox.providers.wire import ErrorReply
from sandbox.providers.world import World as Fakes
from tests.simulation.audit.evidence import Movement, State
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
        self.shortfalls = 0  # how many payouts the accounts could not cover
        self._balances: dict[str, int | None] = dict.fromkeys(NAMES)
        self._saved: dict[tuple[str, str], None] = {}
        self._save, self.store.save = self.store.save, self._note_saved
        for fake in self.fakes.providers.values():
            fake.can_afford = partial(self._note_shortfall, fake.can_afford)

    def __getitem__(self, name: str) -> Provider:
        return self.fakes.providers[name]

    def change(self, change: Callable[[], Any], transfer: str = "", repays: str = "") -> Any:
        """Make a change, and note what it does to the books. None if the fake refuses it."""
        self.catch_up()
        try:
            return change()
        except ErrorReply:
            return None
        finally:
            self._note_changes(transfer, repays)

    def catch_up(self) -> None:
        """Let whatever has fallen due happen."""
        self.fakes.meet_deadlines()
        self._note_changes()

    def switch(self, provider: str | None = None, **switches: object) -> None:
        self.controls.configure(provider, **switches)
        for name in [provider] if provider else NAMES:
            for switch, value in switches.items():
                self._chronicle.setting(name, switch, value)

    def set_balance(self, provider: str, amount: int | None) -> None:
        """With None, the account has enough for anything."""
        self.controls.set_balance(provider, "XOF", amount)
        self._note_balance(provider)

    def top_up(self, provider: str, amount: int) -> None:
        self.controls.top_up(provider, "XOF", amount)
        self._note_balance(provider)

    def _note_balance(self, provider: str) -> None:
        balance = self.store.setting(f"balances {provider}", {}).get("XOF")
        if balance != self._balances[provider]:
            self._balances[provider] = balance
            self._chronicle.setting(provider, "balance", balance)

    def _note_shortfall(self, can_afford: Callable[..., bool], *cost: object) -> bool:
        is_covered = can_afford(*cost)
        self.shortfalls += not is_covered
        return is_covered

    def _note_saved(self, record: Record) -> Record:
        if record.kind in ("charge", "refund", "payout", "dispute"):
            self._saved[record.kind, record.id] = None
        return self._save(record)

    def _note_changes(self, transfer: str = "", repays: str = "") -> None:
        movements = self._chronicle.evidence.movements
        saved, self._saved = self._saved, {}
        for kind, name in saved:
            record = self.store.latest(id=name, kind=kind)
            if record is None or not _moves_money(record):
                continue
            row = self[record.provider].describe(record)
            state = State(self._chronicle.clock.tick(), row["status"], row["amount"], row["fee"])
            if name not in movements:
                movements[name] = self._movement(record, state, transfer, repays)
            elif movements[name].last[1:] != state[1:]:
                movements[name].states.append(state)
            if kind == "payout":
                self._note_balance(record.provider)

    def _movement(self, record: Record, state: State, transfer: str, repays: str) -> Movement:
        movement = Movement(record.id, record.provider, record.kind, [state], record.listed_at)
        if record.kind == "charge":
            movement.order = self.order_of_link.get(record.parent, "")
            movement.names = (record.id, record.parent, record.reference)
            self._chronicle.names[record.id] = f"the payment at {record.provider}"
        elif record.kind == "payout":
            movement.transfer, movement.destination = transfer, record.data["destination"]
            movement.marker = (record.marker or "").replace("-", "")
            if repays:
                charges = self._chronicle.evidence.movements.values()
                movement.kind = "refund"
                movement.charge = next(m.id for m in charges if repays in m.names)
        else:
            movement.transfer, movement.charge = transfer, record.parent
        return movement


def _moves_money(record: Record) -> bool:
    if record.kind == "charge":
        return record.status == "succeeded"
    # Flutterwave lists each try that lacked funds as a failed transfer.
    if record.status == "failed" and "Insufficient funds" in (record.data.get("code") or ""):
        return False
    # Paystack may show a lost dispute as a refund too, but takes the money once.
    return not record.data.get("echo_of")
