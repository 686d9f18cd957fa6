"""Applying the state of a payment link."""

from dataclasses import replace

from payments.models import Attempt, Case
from payments.providers.facts import LinkFact
from payments.providers.requests import CloseLink, StartPayment
from payments.sentences import Sentence, account, quoted
from payments.services.apply.observation import Observation, find_payment, lock_attempt
from payments.services.apply.payments import apply_payment
from payments.services.base import clock
from payments.services.base.cases import open_case
from payments.services.base.history import move, note
from payments.services.intents import attempts, operations
from payments.states import AttemptStatus

_OBSERVED = (
    *("provider_id", "url", "client_secret", "seen_at", "failure_code"),
    *("processing_since", "clearing", "due_at", "polls"),
)

_ATTENTION = Sentence(
    "link.attention", "The payment link at %(provider)s needs attention: %(news)s", plain="%(news)s"
)


def apply_link(fact: LinkFact, seen: Observation) -> Attempt | None:
    """Call it while `recording`. Returns the link's attempt as it is now, if it is ours."""
    attempt = lock_attempt(seen.provider.name, fact.marker, fact.id)
    # Applying a payment reads the attempt anew. With none, `_apply` saves it.
    if attempt and _learn_link(attempt, fact, seen) and fact.payments:
        attempt.save()
    marker = str(attempt.marker) if attempt else fact.marker
    for payment in fact.payments:
        apply_payment(replace(payment, marker=payment.marker or marker), seen)
    if any(
        paid.touched and not find_payment(seen.provider.name, paid.id) for paid in fact.payments
    ):
        # Its payment does not count yet, so the customer must not be asked to pay again.
        fact = replace(fact, status="processing")
    if attempt and fact.attention:
        detail = _ATTENTION(provider=account(attempt.provider), news=quoted(fact.attention))
        open_case(Case.Kind.ATTENTION, attempt.id, detail, order_id=attempt.order_id)
    if attempt and fact.payments:
        attempt = Attempt.objects.get(id=attempt.id)
    if attempt and fact.id in ("", attempt.provider_id):
        _apply(attempt, fact, seen)
    return attempt


def _learn_link(attempt: Attempt, fact: LinkFact, seen: Observation) -> bool:
    """Take the link if it is new, however late it comes: it is what we watch and close."""
    if attempt.has_link or not (fact.url or fact.client_secret):
        return False
    attempt.provider_id, attempt.url, attempt.client_secret = fact.id, fact.url, fact.client_secret
    attempt.due_at, attempt.polls = seen.at + clock.back_off(0), 0
    operations.accept(attempt, StartPayment.kind)
    if attempt.status == AttemptStatus.CLOSED and fact.status != "closed":
        attempts.ask_to_close(attempt)
    return True


def _apply(attempt: Attempt, fact: LinkFact, seen: Observation) -> None:
    if fact.status == "closed":
        operations.accept(attempt, CloseLink.kind)
    # Some providers describe a link even when our start never reached them.
    if not seen.is_news_for(attempt) or not attempt.has_link:
        return
    attempt.seen_at = seen.at
    if fact.decline_code and fact.decline_code != attempt.failure_code:
        attempt.failure_code = fact.decline_code
        note(
            "attempt.declined",
            subject_id=attempt.id,
            order_id=attempt.order_id,
            source=seen.source,
            detail=fact.decline_code,
        )
    _note_progress(attempt, fact, seen)
    if fact.status == "closed" and attempt.status != AttemptStatus.SUCCEEDED:
        attempt.ending = attempt.ending or Attempt.Ending.EXPIRED
    # A link that we left may read as open for ever. Only a checkout makes it live again.
    is_left = attempt.status == AttemptStatus.CLOSED
    if is_left or not move(attempt, fact.status, seen.source, changed=[*_OBSERVED, "ending"]):
        attempt.save(update_fields=_OBSERVED)


def _note_progress(attempt: Attempt, fact: LinkFact, seen: Observation) -> None:
    """A customer can be in mid-payment even on a link that we left."""
    if attempt.status == AttemptStatus.SUCCEEDED:
        return
    attempt.clearing = fact.clearing
    if fact.status == "processing":
        if attempt.processing_since is None or attempt.status in ("starting", "open"):
            # The outcome is near, so the back-off starts again.
            attempt.processing_since, attempt.polls = seen.at, 0
            attempt.due_at = seen.at + clock.back_off(0)
    # The reply to our own closing says nothing of a try that outlives its link.
    elif attempt.status == AttemptStatus.CLOSED or not attempt.ending:
        attempt.processing_since = None
