"""Reading what has gone back of a payment, before that payment first counts for its order."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from payments.providers.facts import DisputeFact, PaymentFact, RefundFact
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.registry import enabled_providers
from payments.services.apply import Observation, find_attempt, find_payment, siblings_call
from payments.services.base import clock
from payments.services.base.installation import connect
from payments.services.base.signs import may_be_forgotten
from payments.states import PaymentStatus

# Where refunds show only in a statement, a routine look reads no more of it than this.
QUICK_SEARCH_ROWS = 500
_CLOCK_MARGIN = timedelta(minutes=5)


def period_since(moment: datetime, seen: Observation) -> tuple[datetime, datetime]:
    return moment - _CLOCK_MARGIN, seen.at + _CLOCK_MARGIN


def with_repayments(facts: Sequence[PaymentFact], seen: Observation) -> Observation:
    """The observation, with the refunds and disputes of those of these payments that are new.

    Where one carries another account's marker, that account is asked whose payment it is.
    """
    repayments: dict[str, list[RefundFact | DisputeFact]] = {}
    for fact in facts:
        must_know = fact.touched or _is_from_before_a_restore(fact, seen)
        if (must_know or _is_late(fact, seen)) and _is_about_to_count(fact, seen):
            try:
                repayments[fact.id] = _read(fact, seen)
            except Unavailable:
                # A list that is down must not hold up a payment that shows no sign of a refund.
                if must_know:
                    raise
    own = frozenset(fact.id for fact in facts if _a_sibling_denies(fact, seen))
    return replace(seen, repayments=repayments, own_payments=own)


def _a_sibling_denies(fact: PaymentFact, seen: Observation) -> bool:
    """Whether its marker is another account's, which does not have this payment."""
    call = siblings_call(fact.marker, seen.provider.name)
    if call is None or call.provider not in enabled_providers():
        return False
    if any(find_payment(name, fact.id) for name in (call.provider, seen.provider.name)):
        return False
    theirs = connect(call.provider).read_payment(fact.id, fact.alias)
    return theirs is None or theirs.id != fact.id


def _is_from_before_a_restore(fact: PaymentFact, seen: Observation) -> bool:
    """If so, it may be a surplus that we have returned, which must not pay for its order."""
    unmarked = not seen.provider.rules.marks_refunds
    return unmarked and may_be_forgotten(fact.occurred_at or seen.at)


def _is_late(fact: PaymentFact, seen: Observation) -> bool:
    """Whether someone has had the time to refund or dispute it."""
    return fact.occurred_at is not None and seen.at - fact.occurred_at > clock.leases(1)


def _is_about_to_count(fact: PaymentFact, seen: Observation) -> bool:
    if fact.status != "succeeded":
        return False
    if known := find_payment(seen.provider.name, fact.id):
        return known.status == PaymentStatus.AUTHORIZED
    return bool(fact.order_id or find_attempt(seen.provider.name, fact.marker))


def _read(fact: PaymentFact, seen: Observation) -> list[RefundFact | DisputeFact]:
    provider, rules = seen.provider, seen.provider.rules
    found: list[RefundFact | DisputeFact] = []
    if rules.reports_disputes and (fact.touched or not rules.marks_disputes):
        with suppress(LookUpNotAllowed):
            found += provider.read_disputes(fact.id, fact.alias)
    if fact.touched or not rules.marks_refunds:
        start, end = period_since(fact.occurred_at or seen.at, seen)
        with suppress(LookUpNotAllowed):
            found += provider.search_refunds(fact.id, fact.alias, start, end, QUICK_SEARCH_ROWS)
    return found
