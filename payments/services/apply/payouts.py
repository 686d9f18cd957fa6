"""Applying payouts: ours, and those that we find at a provider."""

from collections.abc import Mapping
from datetime import datetime

from payments.models import Case, Operation, Payout, Seller, Transfer
from payments.providers.facts import PayoutFact
from payments.reasons import NEVER_SHOWN, Failure
from payments.services.apply import transfers
from payments.services.apply.observation import Observation
from payments.services.base import clock
from payments.services.base.cases import open_case
from payments.services.base.events import record_event
from payments.services.base.history import note_status
from payments.services.base.locks import lock_name, lock_payout, lock_seller
from payments.services.base.queue import reconsider
from payments.services.base.references import RESERVED_PREFIX
from payments.services.intents.automatic_payouts import supersede
from payments.services.ledger import book_fee
from payments.services.splits import unsent_payouts
from payments.states import TransferStatus


def apply_payout(fact: PayoutFact, seen: Observation) -> None:
    # Two observations of one new object would otherwise both record it.
    lock_name(seen.row_id(Payout, fact.id))
    known = Payout.objects.filter(provider=seen.provider.name, provider_id=fact.id).first()
    payout = lock_payout(known) if known else _ours(fact, seen) or _found(fact, seen)
    if not transfers.is_news(payout, fact, seen):
        return
    change_payout(
        payout,
        fact.status,
        seen.source,
        failure_code=fact.failure_code,
        provider_time=fact.occurred_at,
    )
    if payout.status == TransferStatus.SUCCEEDED:
        book_fee(payout, fact.fee, fact.occurred_at)


def change_payout(
    payout: Payout,
    status: str,
    source: str,
    *,
    failure_code: str = "",
    provider_time: datetime | None = None,
) -> None:
    """Apply a status to a locked payout. PostgreSQL moves the seller's balance with it."""
    was_pending = payout.status == TransferStatus.PENDING
    if not transfers.change_status(
        payout, status, source, failure_code=failure_code, provider_time=provider_time
    ):
        return
    if payout.failure_code == Failure.SUPERSEDED:
        # The shop never asked for it, and has nothing to ask again.
        supersede(payout, source)
        return
    if status == TransferStatus.FAILED and payout.seller:
        unsent = unsent_payouts(payout.seller.id, payout.currency)
        reconsider(Operation.objects.filter(payout__in=unsent))
        if was_pending and _leaves_a_debt(payout, payout.seller):
            transfers.report_failure(Case.Kind.FAILED_PAYOUT, payout)
    if status != TransferStatus.PENDING:
        record_event(status, payout, payout.reversals)


def _leaves_a_debt(payout: Payout, seller: Seller) -> bool:
    """Whether staff would otherwise not know that the seller is still to be paid."""
    if payout.origin == Transfer.Origin.FOUND:
        return False
    on_request = payout.origin == Transfer.Origin.REQUESTED and seller.payouts == "manual"
    return not (on_request and payout.failure_code in (*NEVER_SHOWN, Failure.POSSIBLE_DUPLICATE))


def goes_to(destination: Mapping[str, str], reported: Mapping[str, str]) -> bool:
    """Whether nothing that the provider tells of a destination contradicts ours."""
    return all(reported[key] == value for key, value in destination.items() if key in reported)


def has_terms(payout: Payout, fact: PayoutFact) -> bool:
    # A recipient code is not compared where the account itself is told: a code can be reissued.
    ours = payout.destination
    if payout.recipient and not ours.keys() & fact.destination.keys():
        ours = {"recipient": payout.recipient}
    return transfers.same_amount(payout, fact) and goes_to(ours, fact.destination)


def _ours(fact: PayoutFact, seen: Observation) -> Payout | None:
    payout = Payout.objects.filter(id=Payout.id_for(fact.marker)).first() if fact.marker else None
    if payout is None:
        return None
    payout = lock_payout(payout)
    if payout.provider_id:
        return None
    if payout.provider != seen.provider.name or not has_terms(payout, fact):
        transfers.contest(payout, fact)
        return None
    transfers.adopt(payout, fact.id)
    return payout


def _found(fact: PayoutFact, seen: Observation) -> Payout:
    """Record a payout that we did not ask for, or that a database restore made us forget.

    Where its destination is one seller's, it counts against that seller's balance: that money
    must not be paid a second time under another reference.
    """
    forgotten = fact.marker and not Payout.objects.filter(id=Payout.id_for(fact.marker)).exists()
    payout_id = Payout.id_for(fact.marker) if forgotten else seen.row_id(Payout, fact.id)
    seller = _seller_at(seen.provider.name, fact.destination)
    payout = Payout.objects.create(
        id=payout_id,
        merchant=seller.merchant if seller else None,
        seller=seller,
        reference=f"{RESERVED_PREFIX}found:{payout_id}",
        origin=Transfer.Origin.FOUND,
        provider=seen.provider.name,
        provider_id=fact.id,
        amount=fact.amount,
        currency=fact.currency,
        destination=_account(fact.destination),
        recipient=fact.destination.get("recipient", ""),
        doubt=Transfer.Doubt.FORGOTTEN if forgotten else "",
        surfaced_at=clock.now(),
    )
    note_status(payout, seen.source, fact.id)
    if fact.status != "failed":
        whose = f"is taken from the balance of {seller.reference}" if seller else "is no seller's"
        detail = (
            f"{transfers.describe(payout)} ({fact.id}) matches no request of ours, and {whose}."
        )
        open_case(Case.Kind.UNMATCHED, payout.id, detail, order_id=None, occasion=payout.doubt)
    return payout


def _account(reported: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in reported.items() if k not in ("recipient", "wallet_ending")}


def _seller_at(provider: str, reported: Mapping[str, str]) -> Seller | None:
    sellers = Seller.objects.filter(provider=provider)
    account = _account(reported)
    # A provider that masks the number tells only the bank, which anyone may use.
    if account.keys() - {"bank_code", "type"}:
        sellers = sellers.filter(destination__contains=account)
    elif ending := reported.get("wallet_ending"):
        sellers = sellers.filter(destination__account_number__endswith=ending)
    else:
        return None
    ids = list(sellers.values_list("id", flat=True)[:2])
    return lock_seller(ids[0]) if len(ids) == 1 else None
