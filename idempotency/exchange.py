"""One keyed request, from its admission to its answer."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from idempotency import finishing, notes
from idempotency.answers import Answer, is_decision, whole
from idempotency.claims import Claim, Stored, brief_wait
from idempotency.fingerprint import fingerprint, keep_body
from idempotency.identity import identify
from idempotency.models import State
from idempotency.policy import Policy
from idempotency.problems import DATABASE_DOWN, KeyProblem, unavailable

logger = logging.getLogger(__name__)


class Answered(BaseException):
    """Leaves the view before its handler runs.

    Not an Exception, which a project's own handler would turn into an error response.
    """

    def __init__(self, respond: Callable[[], HttpResponse]) -> None:
        self.respond = respond


class Stopwatch:
    seconds = 0.0

    def __enter__(self) -> None:
        self.seconds -= time.perf_counter()

    def __exit__(self, *error: object) -> None:
        self.seconds += time.perf_counter()


class Exchange:
    def __init__(self, request: HttpRequest, policy: Policy) -> None:
        # Stays so if authentication, a permission or a throttle turns the request away.
        self.outcome = "denied"
        # The second runs inside the first, over what is not our own time.
        self._clock, self._aside = Stopwatch(), Stopwatch()
        self._request = request
        self._policy = policy
        self._claim: Claim | None = None
        self._view_raised = False
        with self._clock:
            self._bad_body = keep_body(request)

    @property
    def own_seconds(self) -> float:
        return self._clock.seconds - self._aside.seconds

    def admit(self, user: Any) -> None:
        """Return with the key held and its transaction open, or raise `Answered`."""
        with self._clock:
            try:
                self._admit(user)
            except KeyProblem as refusal:
                self.outcome, response = refusal.outcome, refusal.response
                raise Answered(lambda: response) from None
            except DATABASE_DOWN:
                self._database_failed()
                raise Answered(unavailable) from None

    def answer(self, answered: Answered) -> HttpResponse:
        with self._clock:
            try:
                return answered.respond()
            except DATABASE_DOWN:
                self._database_failed()
                return unavailable()

    def view_raised(self) -> None:
        """Undo now: the error page may need the database, which the error may have blocked."""
        if self._claim and self._claim.held and not self._view_raised:
            self._view_raised, self.outcome = True, "not_stored"
            try:
                self._claim.undo()
            except DATABASE_DOWN:
                self._claim.abandon()

    def conclude(self, response: HttpResponseBase) -> HttpResponseBase:
        """Commit the view's writes with the key, or undo them."""
        if not (self._claim and self._claim.held):
            return response
        with self._clock:
            try:
                return self._conclude(self._claim, response)
            except DATABASE_DOWN:
                self._claim.abandon()
                self._database_failed()
                return unavailable()

    def abort(self) -> None:
        self.outcome = "error"
        if self._claim:
            self._claim.abandon()

    def _admit(self, user: Any) -> None:
        identity = identify(self._request, user)
        if self._bad_body:
            raise self._bad_body
        digest = fingerprint(self._request)
        self._claim = claim = Claim(identity, digest, self._policy.retention)
        for pause in brief_wait():
            stored = claim.open()
            if claim.held:
                self._notes = notes.Notes(identity.id)
                setattr(self._request, notes.ATTRIBUTE, self._notes)
                return
            if stored and stored.fingerprint != digest:
                raise KeyProblem(
                    "reused",
                    422,
                    "idempotency_key_reused",
                    "This Idempotency-Key was already used for a different request. "
                    "Send the first request unchanged, or this one under a new key.",
                )
            if stored and (respond := self._response_to_retry(claim, stored)):
                raise Answered(respond)
            with self._aside:
                time.sleep(pause)
        raise KeyProblem(
            "in_progress",
            409,
            "request_in_progress",
            "A request with this Idempotency-Key is still running. Send it again shortly.",
            retry_after=1,
        )

    def _response_to_retry(self, claim: Claim, stored: Stored) -> Callable[[], HttpResponse] | None:
        if stored.answer:
            self.outcome = "replayed"
            return stored.answer.replay
        if stored.state == State.INVALIDATED:
            self.outcome = "replayed"
            return partial(self._present, stored)
        if not stored.running and (
            turn := finishing.take_turn(claim.identity.id, finishing.WHEN_IDLE)
        ):
            self.outcome = "resumed"
            return partial(self._finish, turn)
        return None

    def _conclude(self, claim: Claim, response: HttpResponseBase) -> HttpResponseBase:
        refused = response.status_code >= 400
        # Under ATOMIC_REQUESTS, set_rollback() is how a view makes a dry run.
        dry_run = transaction.get_rollback() and connection.settings_dict["ATOMIC_REQUESTS"]
        took_effect = not (refused or dry_run or self._view_raised)
        if not (took_effect or self._view_raised):
            claim.undo()

        noted, turn = self._notes, None
        self.outcome = "first"
        if took_effect and noted.finisher:
            claim.store_pending(noted)
            turn = finishing.Turn(noted.key_id, noted.finisher, noted.finisher_argument or "{}")
        elif took_effect or (refused and is_decision(response)):
            with self._aside:
                response = whole(response)
            claim.store(noted, Answer.of(response))
        else:
            self.outcome = "not_stored"
        self._aside.seconds += claim.close()  # The on_commit hooks' time is the view's.
        if turn is None:
            return response
        finished = self._finish(turn)
        finished.cookies.update(response.cookies)
        return finished

    def _finish(self, turn: finishing.Turn) -> HttpResponse:
        with self._aside:
            response = finishing.call_finisher(turn)
        return finishing.record(turn, response)

    def _present(self, stored: Stored) -> HttpResponse:
        with self._aside:
            return finishing.present(stored.presenter, stored.presenter_argument)

    def _database_failed(self) -> None:
        logger.exception("The database failed a keyed request")
        self.outcome = "unavailable"
