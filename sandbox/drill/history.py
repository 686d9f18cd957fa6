"""What the clients did and were told."""

import json
import time
from dataclasses import dataclass, field
from typing import Any

from sandbox.drill.script import OrderPlan

Row = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    replayed: bool = False
    retry_after: float | None = None
    at: float = field(default_factory=time.time)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_final(self) -> bool:
        return self.status < 500 and self.retry_after is None

    @property
    def data(self) -> Row:
        try:
            return dict(json.loads(self.body))
        except ValueError:
            return {}

    @property
    def code(self) -> str:
        return "" if self.ok else str(self.data.get("code", ""))

    def __str__(self) -> str:
        words = (str(self.status), self.code, "(replayed)" if self.replayed else "")
        return " ".join(filter(None, words))


@dataclass
class Request:
    """One key, and every final answer that it got."""

    key: str
    path: str
    body: Row
    sent_at: float = field(default_factory=time.time)
    answers: list[Answer] = field(default_factory=list)

    @property
    def refused(self) -> bool:
        """If not, it may have taken effect, even with no answer."""
        return bool(self.answers) and not any(answer.ok for answer in self.answers)


@dataclass(frozen=True)
class Share:
    """What a seller gets if the order is paid, by the drill's own arithmetic."""

    seller: str
    net: int
    automatic: bool


@dataclass
class Story:
    """One order, from its shop's and its customer's side."""

    plan: OrderPlan
    order_id: str = ""
    share: Share | None = None
    requests: list[Request] = field(default_factory=list)
    pages: set[str] = field(default_factory=set)  # on which the customer pressed a button
    timeline: list[tuple[float, str]] = field(default_factory=list)
    complaints: list[tuple[str, str]] = field(default_factory=list)  # (rule, detail)

    def note(self, text: str) -> None:
        self.timeline.append((time.time(), text))

    def sent(self, ending: str) -> list[Request]:
        return [request for request in self.requests if request.path.endswith(ending)]


@dataclass
class Outage:
    """A part of the stack was dead or frozen."""

    kind: str
    part: str
    began: float = field(default_factory=time.time)
    ended: float = float("inf")


def page_of(url: str) -> str:
    """The name of a payment page, from its URL or from a client secret."""
    return url.rpartition("/")[2].partition("_secret_")[0]
