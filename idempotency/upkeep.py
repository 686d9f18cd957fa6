"""The use-cases that the sweeper, the `keys` command and a back-office share."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Q

from idempotency import finishing
from idempotency.models import RequestKey, RequestKeyQuerySet
from idempotency.redaction import redact

SWEEP_BATCH = 500
PURGE_BATCH = 1000

# One short transaction a batch, skipping locked rows: the purge never makes a request wait long.
PURGE = """
DELETE FROM idempotency_requestkey WHERE id = ANY(ARRAY(
    SELECT id FROM idempotency_requestkey
    WHERE expires_at <= statement_timestamp() AND state <> 'pending'
    ORDER BY expires_at LIMIT %s FOR UPDATE SKIP LOCKED
))
"""


def stuck_keys() -> RequestKeyQuerySet:
    """Keys pending for longer than the lease, oldest first."""
    return RequestKey.objects.stuck().order_by("created_at")


def due_keys() -> list[tuple[UUID, str]]:
    """The id and queue of the keys whose finisher should run now, longest due first."""
    due = RequestKey.objects.due().order_by("due_at")
    return list(due.values_list("id", "queue")[:SWEEP_BATCH])


def find_keys(text: str) -> RequestKeyQuerySet:
    """By the key as a client sent it, which several callers may share, or by a row's id."""
    match = Q(key=text)
    with suppress(ValueError):
        match |= Q(id=UUID(text))
    return RequestKey.objects.filter(match).order_by("created_at")


def finish_due_key(key_id: UUID) -> bool:
    """Run the key's finisher if it is still due. Returns whether it ran."""
    return _finish(key_id, finishing.WHEN_DUE)


def retry_key(key_id: UUID) -> RequestKey:
    """Run a pending key's finisher now, and return the key as it then is.

    Any other key is left alone. Call it with no transaction open: the finisher calls outside.
    """
    _finish(key_id, finishing.AT_ONCE)
    return RequestKey.objects.get(id=key_id)


def purge_keys(batch_size: int = PURGE_BATCH) -> int:
    """Delete expired keys, never a pending one. Returns how many."""
    purged = 0
    while True:
        with connection.cursor() as cursor:
            cursor.execute(PURGE, [batch_size])
            deleted: int = cursor.rowcount
        purged += deleted
        if deleted < batch_size:
            return purged


def describe(key: RequestKey) -> dict[str, Any]:
    """What staff may see of a key. Headers are left out: a redirect's address can be a secret."""
    return {
        "id": str(key.id),
        "key": key.key,
        "source": key.source,
        "caller": key.caller,
        "endpoint": key.endpoint,
        "subject": key.subject,
        "state": key.state,
        "created_at": key.created_at.isoformat(),
        "expires_at": key.expires_at.isoformat(),
        "finisher": key.finisher,
        "finisher_argument": redact(key.finisher_argument),
        "runs": key.runs,
        "due_at": key.due_at and key.due_at.isoformat(),
        "status": key.status,
        "body": redact(key.body),
    }


def _finish(key_id: UUID, when: str) -> bool:
    turn = finishing.take_turn(key_id, when)
    if turn:
        finishing.record(turn, finishing.call_finisher(turn))
    return turn is not None
