"""Set-ups under which keys would not protect, caught at start-up."""

from typing import Any

from django.conf import settings
from django.core.checks import Error
from django.db import connection
from django.utils.module_loading import import_string

from idempotency import conf

MIDDLEWARE = "idempotency.middleware.IdempotencyMiddleware"


def check_setup(**kwargs: Any) -> list[Error]:
    errors = []
    if connection.vendor != "postgresql":
        errors.append(
            Error(
                "Request keys rest on PostgreSQL's locks.",
                hint="Use PostgreSQL as the default database.",
                id="idempotency.E001",
            )
        )
    stack = list(settings.MIDDLEWARE)
    later = stack[stack.index(MIDDLEWARE) + 1 :] if MIDDLEWARE in stack else []
    errors.extend(
        Error(
            f"{path} would be skipped when an answer is replayed.",
            hint=f"Put {MIDDLEWARE} last in MIDDLEWARE.",
            id="idempotency.E002",
        )
        for path in later
        if hasattr(import_string(path), "process_view")
    )
    if min(conf.lease_seconds(), conf.sweep_seconds()) <= 0 or conf.wait_seconds() < 0:
        errors.append(
            Error(
                "An IDEMPOTENCY_…_SECONDS setting is out of range.",
                hint="The lease and the sweep must be above zero, and the wait not below it.",
                id="idempotency.E003",
            )
        )
    return errors
