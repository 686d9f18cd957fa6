"""The app's settings. All are optional."""

from collections.abc import Callable

from django.conf import settings
from django.utils.module_loading import import_string

Observer = Callable[[str, float], None]


def lease_seconds() -> float:
    return float(getattr(settings, "IDEMPOTENCY_LEASE_SECONDS", 60))


def sweep_seconds() -> float:
    return float(getattr(settings, "IDEMPOTENCY_SWEEP_SECONDS", 10))


def wait_seconds() -> float:
    return float(getattr(settings, "IDEMPOTENCY_WAIT_SECONDS", 5))


def stops_waiting() -> bool:
    path = getattr(settings, "IDEMPOTENCY_STOP_WAITING", None)
    return bool(path and import_string(path)())


def observer() -> Observer | None:
    path = getattr(settings, "IDEMPOTENCY_OBSERVER", None)
    return import_string(path) if path else None
