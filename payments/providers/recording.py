"""Letting a caller see the HTTP exchanges that its own calls make."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True, repr=False)
class Exchange:
    """As it was on the wire, secrets included."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes
    status: int | None = None  # None if no whole reply came
    reply_headers: Mapping[str, str] = field(default_factory=dict)
    reply_body: bytes = b""


Listener = Callable[[Exchange], None]

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


def tell_listeners(exchange: Exchange) -> None:
    for listener in _listeners.get():
        listener(exchange)
