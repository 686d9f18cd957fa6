"""What the steps of one check share."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from config.provider_check.assumptions import Assumption, Finding, Report, Verdict
from config.provider_check.plan import Plan
from config.provider_check.terminal import Stop, Terminal
from config.provider_check.witnesses import Witness
from payments.models import Merchant
from payments.providers.interface import LookUpNotAllowed, Provider, Unavailable

T = TypeVar("T")

_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 10


class Waited(NamedTuple, Generic[T]):
    result: T | None
    seconds: float
    trouble: Unavailable | None  # why the last look got no answer


@dataclass(frozen=True, kw_only=True)
class Run:
    provider: Provider
    plan: Plan
    merchant: Merchant
    reference: str  # every reference of this run begins with it
    began_at: datetime
    email: str
    payee: str
    wait_seconds: float  # for the provider
    pay_wait_seconds: float  # for the payer
    terminal: Terminal
    witness: Witness
    report: Report

    def require(self, assumption: Assumption, finding: Finding) -> None:
        """Report an assumption without which no more money may move."""
        self.report.add(assumption, finding)
        if finding.verdict == Verdict.FALSE:
            raise Stop("The check stopped there, before any more money moved.")

    def wait_for(self, look: Callable[[], T | None], seconds: float | None = None) -> Waited[T]:
        """Look, less and less often, until there is something to see."""
        began, limit = time.monotonic(), self.wait_seconds if seconds is None else seconds
        while True:
            result, trouble = None, None
            try:
                result = look()
            except Unavailable as error:
                trouble = error
            waited = time.monotonic() - began
            if result or waited >= limit or isinstance(trouble, LookUpNotAllowed):
                return Waited(result, waited, trouble)
            pause = min(max(waited / 4, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            self.terminal.pause(min(pause, limit - waited))
