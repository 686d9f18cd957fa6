"""Running a pending key's finisher, for the first request, a retry, the sweeper or an operator."""

import json
import logging
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.functions import Now
from django.http import HttpResponse

from idempotency import conf
from idempotency.answers import REPLAYED, Answer, read_whole, says_not_yet
from idempotency.finishers import FINISHERS, Run
from idempotency.models import RequestKey, State
from idempotency.problems import problem, unavailable
from idempotency.subjects import PRESENTERS

logger = logging.getLogger(__name__)

LAST_CHANCE_LEASES = 10

# Who may start a run.
WHEN_IDLE = "(running_until IS NULL OR running_until <= statement_timestamp())"
WHEN_DUE = "due_at <= statement_timestamp()"
AT_ONCE = "true"

TAKE_TURN = """
UPDATE idempotency_requestkey
SET runs = runs + 1,
    running_until = statement_timestamp() + %(lease)s,
    due_at = statement_timestamp() + %(lease)s
WHERE id = %(id)s AND state = 'pending' AND {when}
RETURNING finisher, finisher_argument::text, runs, statement_timestamp() - created_at
"""
# However long the key was pending, its retention starts only now.
KEEP_ANSWER = """
UPDATE idempotency_requestkey
SET state = 'done', status = %s, headers = %s, body = %s, running_until = NULL, due_at = NULL,
    expires_at = statement_timestamp() + (expires_at - created_at)
WHERE id = %s AND state = 'pending'
"""


@dataclass(frozen=True)
class Turn:
    """One run of a key's finisher."""

    key_id: UUID
    finisher: str
    argument: str
    number: int = 1
    age_seconds: float = 0


def take_turn(key_id: UUID, when: str) -> Turn | None:
    values: dict[str, Any] = {"id": key_id, "lease": timedelta(seconds=conf.lease_seconds())}
    with connection.cursor() as cursor:
        cursor.execute(TAKE_TURN.format(when=when), values)
        row = cursor.fetchone()
    if row is None:
        return None
    name, argument, number, age = row
    return Turn(key_id, name, argument, number, age.total_seconds())


def call_finisher(turn: Turn) -> HttpResponse:
    last_chance = turn.age_seconds > LAST_CHANCE_LEASES * conf.lease_seconds()
    try:
        function = FINISHERS.find(turn.finisher)
        response = function(json.loads(turn.argument), Run(turn.age_seconds, last_chance))
        read_whole(response)
        unfinished = says_not_yet(response)
    except Exception:
        logger.exception("Finisher %s failed for key %s", turn.finisher, turn.key_id)
        response, unfinished = unavailable(), True
    if unfinished and last_chance:
        logger.error("Gave up on finisher %s for key %s", turn.finisher, turn.key_id)
        return problem(
            409,
            "request_abandoned",
            "The request could not be finished, and may have taken effect in part. "
            "Look at the present state before you send it again under a new key.",
        )
    return response


def record(turn: Turn, response: HttpResponse) -> HttpResponse:
    """Keep what the finisher said. Returns the key's answer, which may be another run's."""
    keys = RequestKey.objects.using(DEFAULT_DB_ALIAS)
    if says_not_yet(response):
        # A run that overstayed its lease must not end the lease of the run after it.
        ours = keys.pending().filter(id=turn.key_id, runs=turn.number)
        kept = ours.update(running_until=None, due_at=Now() + _back_off(turn.number))
    else:
        answer = Answer.of(response)
        values: list[Any] = [answer.status, json.dumps(answer.headers), answer.body, turn.key_id]
        with connection.cursor() as cursor:
            cursor.execute(KEEP_ANSWER, values)
            kept = cursor.rowcount
    key = None if kept else keys.filter(id=turn.key_id).first()
    if key is None or key.state == State.PENDING:
        return response
    if key.state == State.INVALIDATED:
        return present(key.presenter, key.presenter_argument or {})
    return Answer(key.status or 0, key.headers or [], bytes(key.body or b"")).replay()


def present(presenter: str, argument: dict[str, Any]) -> HttpResponse:
    response = PRESENTERS.find(presenter)(argument)
    read_whole(response)
    response[REPLAYED] = "true"
    return response


def _back_off(runs: int) -> timedelta:
    doubled = conf.sweep_seconds() * 2 ** min(runs - 1, 20)
    return timedelta(seconds=min(doubled, conf.lease_seconds()))
