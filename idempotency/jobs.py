"""The once-only guarantee for a Celery task or a cron job."""

import hashlib
import inspect
import json
import time
from collections.abc import Callable
from contextvars import ContextVar
from datetime import date, timedelta
from decimal import Decimal
from functools import wraps
from typing import Literal, ParamSpec, TypeVar, cast
from uuid import UUID

from idempotency.answers import Answer
from idempotency.claims import Claim, brief_wait
from idempotency.derivation import derive
from idempotency.identity import Identity
from idempotency.models import Source
from idempotency.notes import Notes
from idempotency.policy import DEFAULT_RETENTION

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_running: ContextVar[UUID] = ContextVar("running_job")


class JobInProgress(Exception):
    """The same job is running elsewhere. That run may yet fail, so try again later."""


def once(
    name: str,
    *,
    source: Literal["queue", "cron"] = "queue",
    retention: timedelta = DEFAULT_RETENTION,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Commit the job's writes once for each set of arguments; a repeat returns the first result.

    The result must be JSON. A cron job takes its period, such as the date, as an argument.
    """
    if source not in (Source.QUEUE, Source.CRON):
        raise ValueError(f"A job's source is 'queue' or 'cron', not {source!r}.")

    def decorate(job: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        signature = inspect.signature(job)

        @wraps(job)
        def run_once(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            text = json.dumps(bound.arguments, sort_keys=True, default=_as_text)
            digest = hashlib.sha256(text.encode()).digest()
            claim = Claim(Identity.of(source, "job", name, digest.hex()), digest, retention)
            for pause in brief_wait():
                stored = claim.open()
                if claim.held:
                    return cast(Result, json.loads(_run(claim, lambda: job(*args, **kwargs))))
                if stored and stored.answer:
                    return cast(Result, json.loads(stored.answer.body))
                time.sleep(pause)
            raise JobInProgress(f"{name} is already running with these arguments.")

        return run_once

    return decorate


def job_key(purpose: str) -> str:
    """Inside a job: a key for an outside effect, the same on every try of that job."""
    key_id = _running.get(None)
    if key_id is None:
        raise RuntimeError("job_key() works only inside a job decorated with once().")
    return str(derive(key_id, purpose))


def _run(claim: Claim, job: Callable[[], object]) -> bytes:
    token = _running.set(claim.identity.id)
    try:
        result = json.dumps(job()).encode()
        answer = Answer(200, [("Content-Type", "application/json")], result)
        claim.store(Notes(claim.identity.id), answer)
    except BaseException:
        claim.abandon()
        raise
    finally:
        _running.reset(token)
    claim.close()
    return result


def _as_text(argument: object) -> str:
    if isinstance(argument, date):
        return argument.isoformat()
    if isinstance(argument, UUID | Decimal):
        return str(argument)
    raise TypeError(
        f"A once-only job cannot be keyed by {type(argument).__name__} values. "
        "Pass JSON values, dates, decimals or UUIDs."
    )
