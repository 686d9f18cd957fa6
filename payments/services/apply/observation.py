"""Who saw a fact, and when; and how a provider's names lead to our rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from idempotency.derivation import derive
from payments.models import Attempt, Movement, Order, Payment
from payments.models.base import Watched
from payments.models.rows import row_where
from payments.providers.facts import DisputeFact, RefundFact
from payments.providers.interface import Provider
from payments.services.base.locks import lock_order_found_by

_FOUND = UUID("5d0e4a5e-7c56-4f0b-9b53-6f1c0a8f3d21")
_BY_MARKER = "provider = %s AND marker = %s"
_BY_LINK = "provider = %s AND provider_id = %s"


@dataclass(frozen=True)
class Observation:
    provider: Provider
    at: datetime  # the database's time just before the call
    source: str
    # By the provider's id of a payment that does not count yet, the refunds and disputes of it.
    repayments: Mapping[str, Sequence[RefundFact | DisputeFact]] = field(default_factory=dict)
    # The ids of payments that carry another account's marker, and that this other account lacks.
    own_payments: frozenset[str] = frozenset()

    def is_news_for(self, row: Watched) -> bool:
        """A slow reply must not undo what a later, quicker one has told us."""
        return row.seen_at is None or row.seen_at <= self.at

    def row_id(self, model: type[Watched] | type[Movement], provider_id: str) -> str:
        """Our id for something that we know only by the provider's."""
        prefix = model.id_prefix
        return f"{prefix}_{derive(_FOUND, prefix, self.provider.name, provider_id).hex}"


def find_attempt(provider: str, marker: str, link_id: str = "") -> Attempt | None:
    if not (marker or link_id):
        return None
    return row_where(Attempt, _BY_MARKER if marker else _BY_LINK, provider, marker or link_id)


def lock_attempt(provider: str, marker: str, link_id: str) -> Attempt | None:
    """As `find_attempt`. Its order is locked, and has all its attempts loaded."""
    if not (marker or link_id):
        return None
    order_id = f"(SELECT order_id FROM payments_attempt WHERE {_BY_MARKER if marker else _BY_LINK})"
    if (order := lock_order_found_by(order_id, provider, marker or link_id)) is None:
        return None
    order.load_attempts()
    return attempt_named(order, provider, marker, link_id)


def attempt_named(order: Order, provider: str, marker: str, link_id: str = "") -> Attempt | None:
    """As `find_attempt`, among one order's."""
    there = (attempt for attempt in order.all_attempts() if attempt.provider == provider)
    if marker:
        return next((attempt for attempt in there if attempt.marker == UUID(marker)), None)
    return next((attempt for attempt in there if link_id and attempt.provider_id == link_id), None)


def find_payment(provider: str, name: str) -> Payment | None:
    """By the provider's id or its alias."""
    if not name:
        return None
    return Payment.objects.filter(Q(provider_id=name) | Q(alias=name), provider=provider).first()
