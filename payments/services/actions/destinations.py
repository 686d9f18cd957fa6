"""Finance's answer to a seller's new destination, while payouts to it wait."""

from django.contrib.auth.models import User
from django.db import transaction

from payments.models import DestinationChange, Operation, Seller
from payments.reasons import WaitingFor
from payments.sentences import Sentence
from payments.services.actions.sellers import change_terms
from payments.services.base import clock
from payments.services.base.errors import Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_seller
from payments.services.intents import operations

Outcome = DestinationChange.Outcome

_NOT_WAITING = Sentence("destination.not_waiting", "This change is no longer waiting.")
_OWN = Sentence(
    "destination.own_change", "You made this change, so another person must approve it."
)


@transaction.atomic
def approve_destination(change: DestinationChange, *, by: User, reason: str) -> None:
    """End the wait now."""
    if change.made_by_id == by.pk:
        raise Refusal("own_request", _OWN())
    _answer(change, Outcome.APPROVED, "staff.approve_destination", by, reason)


@transaction.atomic
def refuse_destination(change: DestinationChange, *, by: User, reason: str) -> None:
    """Put the seller back at its last trusted destination. No payout goes to the refused one."""
    seller = _answer(change, Outcome.REFUSED, "staff.refuse_destination", by, reason)
    terms = {"provider": change.previous_provider, "destination": change.previous_destination}
    change_terms(seller, terms, by.get_username())


def _answer(change: DestinationChange, outcome: str, what: str, by: User, reason: str) -> Seller:
    seller = lock_seller(change.seller_id)
    change.refresh_from_db()
    if not change.waits_at(clock.now()):
        raise Refusal("stale_page", _NOT_WAITING())
    change.outcome, change.answered_by = outcome, by
    change.save(update_fields=["outcome", "answered_by"])
    note(what, subject_id=seller.id, order_id=None, source=by.get_username(), detail=reason)
    operations.release(Operation.objects.filter(payout__seller=seller), WaitingFor.NEW_DESTINATION)
    return seller
