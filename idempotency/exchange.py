"""One keyed request, from its admission to its answer."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, transaction
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.utils.encoding import escape_uri_path

from idempotency import finishing, notes, problems, streams
from idempotency.answers import Answer, is_decision, is_failure
from idempotency.callers import ANONYMOUS, caller_of, later_names
from idempotency.claims import Claim, Stored, brief_wait
from idempotency.codings import readable
from idempotency.fingerprint import fingerprint, keep_body, lenient_fingerprint
from idempotency.identity import identify, key_of
from idempotency.inputs import Inputs
from idempotency.models import State
from idempotency.policy import DEFAULT_RETENTION, Policy
from idempotency.problems import DATABASE_DOWN, KeyProblem, unavailable

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

WRITES_LOST = (
    "A database error undid what this view had written, because a request with an Idempotency-Key "
    "runs in a transaction. Put transaction.atomic() around the statement that may fail."
)
NOT_KEPT = (
    "Its answer was not kept: the stream was cut, a body was too large, or it replaced the session."
)
NOT_ADMITTED = (
    "%s %s was not protected by its Idempotency-Key: it answered before the checks of DRF or "
    "Ninja had ended, as a dispatch() of its own may. A repeat would run it again."
)
NEEDS_AUTOCOMMIT = (
    "A request with an Idempotency-Key runs in a transaction, which commits with its key. "
    "A view that must commit on its own needs Policy(exempt=True)."
)


class Answered(BaseException):
    """Leaves the view before its handler runs. Call `respond` outside the view's transactions.

    Not an Exception, which a project's own handler would turn into an error response.
    """

    def __init__(self, respond: Callable[[], HttpResponseBase]) -> None:
        self.respond = respond


class Stopwatch:
    seconds = 0.0

    def __enter__(self) -> None:
        self.seconds -= time.perf_counter()

    def __exit__(self, *error: object) -> None:
        self.seconds += time.perf_counter()


class Exchange:
    """With no policy the view never opted in, so its first request must go as without a key."""

    def __init__(self, request: HttpRequest, policy: Policy | None, *, timed: bool) -> None:
        # Stays so if authentication, a permission or a throttle turns the request away.
        self.outcome = "denied"
        # The second runs inside the first, over what is not our own time.
        self._clock, self._aside = Stopwatch(), Stopwatch()
        self._timed, self._committed_at = timed, 0.0
        self._request = request
        self._policy = policy
        self._claim: Claim | None = None
        self._view_raised = False
        self._pauses = brief_wait()
        with self._clock:
            self._bad_body = keep_body(request)
            self.inputs = Inputs(request)

    @property
    def own_seconds(self) -> float:
        return self._clock.seconds - self._aside.seconds

    def admit(self, user: Any, authenticated: Any) -> bool:
        """Return with the key held and its transaction open, or raise `Answered`."""
        refusal = self._attempt(partial(self._admit, user, authenticated))
        if refusal is not None:
            raise Answered(lambda: refusal)
        return bool(self._claim and self._claim.is_outermost)

    def view_raised(self, error: Exception) -> HttpResponseBase | None:
        """Settle the work now: the error page may need the database, which may be blocked."""
        claim = self._claim
        if not (claim and claim.held) or self._view_raised:
            return None
        self._view_raised, self.outcome = True, "not_stored"
        # Without a key the view would have gone on, so what it wrote so far is half of its work.
        if stopped_by_us := _is_refused_in_a_transaction(error):
            error.add_note(NEEDS_AUTOCOMMIT)
        try:
            if self._policy:
                claim.undo()
            elif not claim.statements.recover():
                self._lose_writes(claim)
            elif stopped_by_us:
                claim.abandon()
        except DATABASE_DOWN:
            claim.abandon()
            if isinstance(error, DATABASE_DOWN):
                return self._database_failed()
        return None

    def conclude(self, response: HttpResponseBase) -> HttpResponseBase:
        """End the key's transaction, with the key in it unless the request may be tried again."""
        if not (self._claim and self._claim.held):
            if self.outcome == "denied" and 200 <= response.status_code < 300:
                logger.error(
                    NOT_ADMITTED, self._request.method, escape_uri_path(self._request.path)
                )
            return response
        return self._attempt(partial(self._conclude, self._claim, response))

    def abort(self) -> None:
        self.outcome = "error"
        if self._claim:
            self._claim.abandon()

    def _attempt(self, step: Callable[[], Result]) -> Result | HttpResponseBase:
        """The step's result, or else the answer to its refusal or to a database that is down."""
        with self._clock:
            try:
                return step()
            except KeyProblem as refusal:
                self.outcome = refusal.outcome
                return refusal.response
            except DATABASE_DOWN:
                if self._claim:
                    self._claim.abandon()
                return self._database_failed()

    def _admit(self, user: Any, authenticated: Any) -> None:
        request, policy = self._request, self._policy
        read_by_checks = set(self.inputs.read)
        key = key_of(request)
        caller = caller_of(request, key, user, authenticated)
        if policy and caller.name == ANONYMOUS:
            raise problems.caller_unknown()
        if not policy:
            digest, comparable = lenient_fingerprint(request, self._bad_body)
        elif self._bad_body:
            raise self._bad_body
        else:
            digest, comparable = fingerprint(request), True
        # An answer is kept only if a repeat could be told from another's request.
        self._keeps_answer = comparable and caller.name != ANONYMOUS
        unvouched = () if caller.authenticated else read_by_checks
        self.inputs.start_again_from([*caller.proof, *unvouched])

        identity = identify(request, caller, key)
        retention = policy.retention if policy else DEFAULT_RETENTION
        self._claim = claim = Claim(identity, digest, retention, undoable=policy is not None)
        while (stored := claim.open()) is None and not claim.held:
            self._wait()
        if stored:
            raise Answered(partial(self._attempt, partial(self._repeat, claim, stored)))
        if self._timed and claim.is_outermost:
            transaction.on_commit(self._note_commit)
        self._authenticated = authenticated
        self._session_key = None if caller.authenticated else _session_key(request)
        self._notes = notes.Notes(identity.id)
        setattr(request, notes.ATTRIBUTE, self._notes)

    def _wait(self) -> None:
        pause = next(self._pauses, 0)
        if not pause:
            raise problems.in_progress()
        with self._aside:
            time.sleep(pause)

    def _repeat(self, claim: Claim, stored: Stored) -> HttpResponseBase:
        if stored.fingerprint != claim.fingerprint:
            raise problems.key_reused()
        if changed := self.inputs.first_change(claim.identity.key, stored.inputs):
            raise problems.already_processed(f"Its answer is withheld: the {changed} has changed.")
        if stored.caller == ANONYMOUS:
            reason = "Its answer is withheld, because its caller had no session or credential."
            raise problems.already_processed(reason, stored.status)
        while (response := self._response_to_retry(stored)) is None:
            self._wait()
            stored = claim.look() or stored
        return readable(response, self._request)

    def _response_to_retry(self, stored: Stored) -> HttpResponseBase | None:
        if stored.answer:
            self.outcome = "replayed"
            return stored.answer.replay()
        if stored.state == State.INVALIDATED:
            self.outcome = "replayed"
            with self._aside:
                return finishing.present(stored.presenter, stored.presenter_argument)
        if stored.running:
            return None
        if stored.state == State.DONE:
            raise problems.already_processed(NOT_KEPT, stored.status)
        if turn := finishing.take_turn(stored.id, finishing.WHEN_IDLE):
            self.outcome = "resumed"
            return self._finish(turn)
        return None

    def _conclude(self, claim: Claim, response: HttpResponseBase) -> HttpResponseBase:
        refused = response.status_code >= 400
        self.outcome = "not_stored"
        if self._policy:
            took_effect = not (refused or self._view_raised or _was_rolled_back(claim))
            if not (took_effect or self._view_raised):
                claim.undo()
        elif claim.statements.recover():
            took_effect = not (refused or _was_rolled_back(claim))
        elif refused:
            self._lose_writes(claim)
            return response
        else:
            raise transaction.TransactionManagementError(WRITES_LOST)

        noted, turn = self._notes, None
        noted.inputs = self.inputs.digests(claim.identity.key, response)
        session = getattr(self._request, "session", None)
        noted.gave_cookie = bool(response.cookies or (session is not None and session.modified))
        # Running the view again would write those a second time.
        left_writes = not self._policy and is_failure(response) and claim.statements.wrote
        if took_effect and noted.finisher:
            self.outcome = "first"
            claim.store_pending(noted)
            turn = finishing.Turn(noted.key_id, noted.finisher, noted.finisher_argument or "{}")
        elif took_effect or left_writes or (refused and is_decision(response)):
            self.outcome = "first"
            self._store(claim, response)
        if self.outcome == "first" and self._session_key:
            self._follow_session(claim, response.status_code)
        claim.close()
        if self._committed_at:  # The on_commit hooks' time is the view's.
            self._aside.seconds += time.perf_counter() - self._committed_at
        if turn is None:
            return response
        finished = self._finish(turn)
        finished.cookies.update(response.cookies)
        return finished

    def _store(self, claim: Claim, response: HttpResponseBase) -> None:
        if not self._keeps_answer:
            claim.store_status(self._notes, response.status_code, still_sending=False)
        elif not self._policy and streams.is_open_ended(response):
            claim.store_status(self._notes, response.status_code, still_sending=True)
            streams.keep_as_sent(cast(StreamingHttpResponse, response), claim.identity.id)
        else:
            with self._aside:
                answer = Answer.of(response)
            claim.store(self._notes, answer)

    def _follow_session(self, claim: Claim, status: int) -> None:
        """Signing in or out changes the caller's name, under which a repeat would run again."""
        session, who = self._request.session, claim.identity
        if session.session_key == self._session_key:
            return
        # Such a session gets its key only after us, so a repeat that brings it has a third name.
        starts_another = not (session.session_key or session.is_empty())
        for name in sorted(later_names(self._request, who.key, self._authenticated) - {who.caller}):
            claim.store_as_used_by(name, status, gave_cookie=starts_another)

    def _lose_writes(self, claim: Claim) -> None:
        claim.abandon()
        if claim.statements.wrote:
            logger.error(WRITES_LOST)

    def _note_commit(self) -> None:
        self._committed_at = time.perf_counter()

    def _finish(self, turn: finishing.Turn) -> HttpResponseBase:
        with self._aside:
            response = finishing.call_finisher(turn)
        return finishing.record(turn, response)

    def _database_failed(self) -> HttpResponseBase:
        logger.exception("The database failed a keyed request")
        self.outcome = "unavailable"
        return unavailable()


def _session_key(request: HttpRequest) -> str | None:
    return getattr(getattr(request, "session", None), "session_key", None)


def _is_refused_in_a_transaction(error: Exception) -> bool:
    """Django has no class for the first of these errors."""
    if isinstance(error, RuntimeError):
        return "durable atomic block" in str(error)
    return isinstance(error, transaction.TransactionManagementError) and "forbidden" in str(error)


def _was_rolled_back(claim: Claim) -> bool:
    """Under ATOMIC_REQUESTS, set_rollback() is how a view makes a dry run."""
    if not settings.DATABASES[DEFAULT_DB_ALIAS].get("ATOMIC_REQUESTS"):
        return False
    return claim.statements.were_undone or transaction.get_rollback()
