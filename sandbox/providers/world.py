"""The four fakes with what they share, and the passing of time."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NoReturn

from .faults import Faults
from .flutterwave import Flutterwave
from .outbox import Outbox
from .paystack import Paystack
from .provider import Provider
from .store import Store
from .stripe import Stripe
from .wave import Wave

FAKES: tuple[Callable[..., Provider], ...] = (Stripe, Paystack, Flutterwave, Wave)


class World:
    def __init__(self, folder: Path, url: str, service_url: str, env: Mapping[str, str]) -> None:
        self.store = Store(folder)
        self.faults = Faults()
        self.outbox = Outbox(self.store, service_url, self.faults.fired)
        fakes = [fake(self.store, self.outbox, url, env) for fake in FAKES]
        self.providers = {fake.name: fake for fake in fakes}

    def meet_deadlines(self) -> None:
        for record in self.store.find([("due_at <= ?", self.store.now())], order="due_at"):
            self.providers[record.provider].fall_due(record)

    def run(self) -> NoReturn:
        while True:
            self.outbox.wake.wait(0.1)
            self.outbox.wake.clear()
            with self.store.transaction():
                self.meet_deadlines()
            self.outbox.send_due()
