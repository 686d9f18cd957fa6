"""Applying settlements and fees that a provider lists. Each is booked once, by its id there."""

from datetime import datetime

from django.db import transaction

from payments.models import BalanceReading, BalanceWatch, Movement
from payments.providers.facts import MovementFact
from payments.sentences import Sentence
from payments.services.apply.observation import Observation
from payments.services.base.history import note
from payments.services.base.locks import lock_name
from payments.services.ledger import book_movement
from payments.states import TRANSITIONS

Status = Movement.Status

Sentence("line.movement.unconfirmed", "Listed by the provider, and not confirmed")
Sentence("line.movement.pending", "On its way to the bank")
Sentence("line.movement.succeeded", "Confirmed by the provider")
Sentence("line.movement.failed", "Failed, and back in the provider's balance")


@transaction.atomic
def apply_movement(fact: MovementFact, seen: Observation) -> None:
    movement_id = seen.row_id(Movement, fact.id)
    lock_name(movement_id)
    known = Movement.objects.filter(id=movement_id).first()
    if known and not _is_news(known, fact, seen):
        return
    movement = known or _record(movement_id, fact, seen)
    if movement is None:
        return
    if known and known.kind == Movement.Kind.UNKNOWN:
        # Nothing of it was booked, so it starts again on what is now known.
        known.kind, known.amount, known.status = fact.kind, fact.amount, Status.UNCONFIRMED
    for status, moved_at in _steps(movement, fact, is_new=not known):
        book_movement(movement, status, moved_at and min(moved_at, seen.at))
    movement.seen_at, movement.description = seen.at, fact.description
    movement.save()
    what = f"movement.{movement.status}"
    note(what, subject_id=movement.id, order_id=None, source=seen.source)


def _is_news(movement: Movement, fact: MovementFact, seen: Observation) -> bool:
    if seen.at < movement.seen_at:
        return False
    is_understood_now = movement.kind == Movement.Kind.UNKNOWN and fact.kind != movement.kind
    return is_understood_now or fact.status in TRANSITIONS["movement"][movement.status]


def _record(movement_id: str, fact: MovementFact, seen: Observation) -> Movement | None:
    """Unsaved. None for one that the opening balance includes whole."""
    opened_at = _opened_at(seen.provider.name, fact.currency)
    is_old = fact.occurred_at < opened_at
    came_back = fact.returned_at is not None and fact.returned_at >= opened_at
    if is_old and not came_back:
        return None
    return Movement(
        id=movement_id,
        provider=seen.provider.name,
        provider_id=fact.id,
        kind=fact.kind,
        status=Status.SUCCEEDED if is_old else Status.UNCONFIRMED,
        amount=fact.amount,
        currency=fact.currency,
        occurred_at=fact.occurred_at,
        is_in_opening=is_old,
    )


def _opened_at(provider: str, currency: str) -> datetime:
    """A movement from before this that we have not booked is part of the opening balance."""
    reading = BalanceReading.objects.filter(provider=provider, currency=currency).first()
    if reading and reading.opening_read_at:
        # Providers cut off fractions, so a movement just after the reading can seem older than it.
        return reading.opening_read_at.replace(microsecond=0)
    return BalanceWatch.objects.get(provider=provider).since


def _steps(
    movement: Movement, fact: MovementFact, *, is_new: bool
) -> list[tuple[str, datetime | None]]:
    """Each status that it has passed through, and when. A month can end between two of them."""
    has_left = movement.status in (Status.PENDING, Status.SUCCEEDED)
    # One that we have known as not having left did so at a time that nobody tells.
    left_at = fact.occurred_at if is_new else None
    ended_at = {"succeeded": fact.arrived_at, "failed": fact.returned_at}.get(fact.status)
    if ended_at is None:
        return [(fact.status, left_at)]
    ending = (fact.status, max(ended_at, fact.occurred_at))
    return [ending] if has_left else [(Status.PENDING, left_at), ending]
