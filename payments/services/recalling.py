"""After a database restore, a surplus that we returned must not pay for its order."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from payments.models import Refund
from payments.providers.facts import PaymentFact
from payments.providers.interface import LookUpNotAllowed
from payments.services import outgoing
from payments.services.accounts import is_paused
from payments.services.settling.sighting import Sighting, find_attempt, find_payment


def recall_surplus(facts: Sequence[PaymentFact], seen: Sighting) -> Sighting:
    """The sighting, with those of these payments whose refund bears the marker of a surplus.

    It costs each new payment a call, so it is done only under the pause that a restore begins with.
    """
    if not facts or not is_paused():
        return seen
    return replace(seen, returned=frozenset(f.id for f in facts if _was_returned(f, seen)))


def _was_returned(fact: PaymentFact, seen: Sighting) -> bool:
    attempt = find_attempt(seen.provider.name, fact.marker)
    if attempt is None or fact.status != "succeeded" or find_payment(attempt.provider, fact.id):
        return False
    reference = outgoing.surplus_reference(seen.row_id("pay", fact.id))
    ours = outgoing.refund_id(attempt.order.merchant, reference)
    with suppress(LookUpNotAllowed):
        refunds = seen.provider.read_refunds(fact.id, fact.alias)
        return any(refund.marker and Refund.id_for(refund.marker) == ours for refund in refunds)
    return False
