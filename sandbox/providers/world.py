"""Every account's fake, what they share, and the passing of time."""

from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from .catalogue import accounts_in, fake_of
from .faults import Faults
from .outbox import Outbox
from .store import Store


class World:
    def __init__(self, folder: Path, url: str, service_url: str, env: Mapping[str, str]) -> None:
        accounts = accounts_in(env)
        self.store = Store(folder)
        self.faults = Faults()
        self.outbox = Outbox(self.store, service_url, self.faults.fired)
        # The store may also hold accounts that are no longer named. They wait there, untouched.
        self.providers = {
            name: fake_of(name)(name, self.store, self.outbox, url, env) for name in accounts
        }

    def meet_deadlines(self) -> None:
        for record in self.store.find([("due_at <= ?", self.store.now())], order="due_at"):
            if fake := self.providers.get(record.provider):
                fake.fall_due(record)

    def run(self) -> NoReturn:
        while True:
            self.outbox.wake.wait(0.1)
            self.outbox.wake.clear()
            with self.store.transaction():
                self.meet_deadlines()
            self.outbox.send_due()
