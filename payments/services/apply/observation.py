"""Who saw a fact, and when; and how a provider's names lead to our rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from idempotency.derivation import derive
from payments.models import Attempt, Movement, Order, Payment
from payments.models.base import Watched
from payments.providers.facts import DisputeFact, RefundFact
from payments.providers.interface import Provider
from payments.services.base.locks import locking
from payments.services.base.rows import one_or_none

_FOUND = UUID("5d0e4a5e-7c56-4f0b-9b53-6f1c0a8f3d21")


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
    name = {"marker": marker} if marker else {"provider_id": link_id}
    return one_or_none(Attempt.objects.all(), provider=provider, **name)


def lock_attempt(provider: str, marker: str, link_id: str) -> Attempt | None:
    """As `find_attempt`, once its order is locked."""
    name = {"attempts__marker": marker} if marker else {"attempts__provider_id": link_id}
    orders = Order.objects.filter(attempts__provider=provider, **name)
    if (marker or link_id) and locking(orders).values_list("id"):
        return find_attempt(provider, marker, link_id)
    return None


def find_payment(provider: str, name: str) -> Payment | None:
    """By the provider's id or its alias."""
    if not name:
        return None
    return Payment.objects.filter(Q(provider_id=name) | Q(alias=name), provider=provider).first()
