"""The ids that every log line carries while a request, an order or an operation is handled."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

log_ids: ContextVar[Mapping[str, str]] = ContextVar("log_ids", default=MappingProxyType({}))


@contextmanager
def logging_ids(**ids: object) -> Iterator[None]:
    known = {name: str(value) for name, value in ids.items() if value}
    token = log_ids.set({**log_ids.get(), **known})
    try:
        yield
    finally:
        log_ids.reset(token)
