"""Creating and changing sellers."""

import json
from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Least

from payments.models import DestinationChange, Merchant, Operation, Seller
from payments.providers.destinations import BadDestination
from payments.reasons import WaitingFor
from payments.sentences import Sentence
from payments.services.base import clock, references
from payments.services.base.destinations import fault_in_destination
from payments.services.base.errors import Invalid
from payments.services.base.events import record_event
from payments.services.base.history import note
from payments.services.base.installation import is_paused, require_enabled
from payments.services.base.locks import lock_seller
from payments.services.base.staff import staff_named
from payments.services.intents import operations

_NEEDS_DESTINATION = Sentence(
    "seller.needs_destination", "A change of provider needs a destination at the new one."
)


def id_of_seller(merchant: Merchant, reference: str) -> str:
    return f"sel_{merchant.derive('seller', reference).hex}"


def create_seller(
    merchant: Merchant,
    *,
    reference: str,
    name: str,
    provider: str,
    destination: Mapping[str, str],
    payouts: str = Seller.Payouts.MANUAL,
) -> tuple[Seller, bool]:
    """The seller with this reference, and whether it is new."""
    seller_id = id_of_seller(merchant, reference)
    earlier = Seller.objects.filter(id=seller_id).first()
    terms = {"name": name, "provider": provider, "destination": destination, "payouts": payouts}
    # Before today's checks, which may refuse what an older release accepted.
    if earlier and earlier.request_digest == references.digest(terms):
        return earlier, False
    terms["destination"] = _clean(provider, destination, is_new=earlier is None)
    digest = references.digest(terms)
    seller, created = Seller.objects.get_or_create(
        id=seller_id,
        defaults={"merchant": merchant, "reference": reference, "request_digest": digest, **terms},
    )
    spellings = require_enabled(provider).former_spellings(destination)
    former = [references.digest({**terms, "destination": each}) for each in spellings]
    if seller.request_digest not in former:
        references.require_same_request(seller, digest)
    return seller, created


@transaction.atomic(savepoint=False)
def update_seller(
    seller_id: str,
    source: str,
    *,
    name: str | None = None,
    provider: str | None = None,
    destination: Mapping[str, str] | None = None,
    payouts: str | None = None,
) -> Seller:
    """Change a seller. A requested payout keeps its destination, and an automatic one follows."""
    seller = lock_seller(seller_id)
    if destination is not None:
        destination = _as_stored(seller, provider or seller.provider, destination)
        if (provider or seller.provider, destination) != (seller.provider, seller.destination):
            _start_wait(seller, provider or seller.provider, destination, source)
    elif provider not in (None, seller.provider):
        raise Invalid("destination", _NEEDS_DESTINATION())
    wanted = {"name": name, "provider": provider, "destination": destination, "payouts": payouts}
    return change_terms(seller, wanted, source)


def change_terms(seller: Seller, wanted: Mapping[str, object], source: str) -> Seller:
    """Give a locked seller these terms, where they are not None. They are checked already."""
    changes = {
        field: [getattr(seller, field), value]
        for field, value in wanted.items()
        if value not in (None, getattr(seller, field))
    }
    if not changes:
        return seller
    for field, (_, value) in changes.items():
        setattr(seller, field, value)
    seller.save(update_fields=changes)
    detail = json.dumps(changes, ensure_ascii=False)
    note("seller.updated", subject_id=seller.id, order_id=None, source=source, detail=detail)
    record_event("updated", seller, clock.now().isoformat())
    if seller.payouts in (Seller.Payouts.MANUAL, Seller.Payouts.SCHEDULED):
        seller.balances.update(automatic=Least("automatic", 0), due_for=None)
    elif "provider" in changes:
        # The new provider's minimum may be lower.
        shares = seller.splits.filter(order__currency=OuterRef("currency"), automatic=True)
        latest = Subquery(shares.order_by("-id").values("order")[:1])
        seller.balances.filter(automatic__gt=0, due_for=None).update(due_for=latest)
    calls = Operation.objects.filter(payout__seller=seller)
    if seller.payouts == Seller.Payouts.PAUSED:
        operations.hold(calls, WaitingFor.PAUSE)
    elif not is_paused():
        operations.release(calls, WaitingFor.PAUSE)
    return seller


def _as_stored(seller: Seller, provider: str, typed: Mapping[str, str]) -> dict[str, str]:
    """The seller's own destination may be stored in a spelling that predates today's checks."""
    stored: dict[str, str] = seller.destination
    if (provider, typed) == (seller.provider, stored):
        return stored
    clean = _clean(provider, typed, is_new=True)
    spellings = require_enabled(provider).former_spellings(typed)
    return stored if provider == seller.provider and stored in spellings else clean


def _start_wait(seller: Seller, provider: str, destination: Mapping[str, str], source: str) -> None:
    """Record the move that this locked seller is about to make. The row is also staff's email."""
    now, changes = clock.now(), seller.destination_changes.order_by("id")
    change = DestinationChange(
        seller=seller,
        provider=provider,
        destination=destination,
        previous_provider=seller.provider,
        previous_destination=seller.destination,
        source=source,
        made_by_id=staff_named(source),
        created_at=now,
        clears_at=now + timedelta(hours=settings.PAYONCE_DESTINATION_WAIT_HOURS),
    )
    if (last := changes.last()) and last.waits_at(now):
        change.previous_provider = last.previous_provider
        change.previous_destination = last.previous_destination
        last.outcome = DestinationChange.Outcome.REPLACED
        last.save(update_fields=["outcome"])
    answered = changes.filter(destination=destination, answered_by__isnull=False).last()
    if change.is_a_return:
        change.clears_at = now
    elif answered and answered.outcome == DestinationChange.Outcome.REFUSED:
        change.clears_at = None
    change.save()


def _clean(provider: str, destination: Mapping[str, str], *, is_new: bool) -> dict[str, str]:
    adapter = require_enabled(provider)
    try:
        clean = adapter.clean_destination(destination)
        if is_new:
            adapter.check_payable(clean)
        return clean
    except BadDestination as error:
        raise Invalid("destination", fault_in_destination(adapter.rules, error)) from error
    except ValueError as error:  # as an adapter that was written for 0.1.0 raises
        raise Invalid("destination", str(error)) from error
