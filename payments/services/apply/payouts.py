"""Applying payouts: ours, and those that we find at a provider."""

from datetime import datetime

from payments.models import Case, Operation, Payout, RunLine, Seller, Transfer
from payments.providers.facts import PayoutFact
from payments.reasons import NEVER_SHOWN, Failure
from payments.sentences import Sentence, label
from payments.services.apply import found, refund_payouts, transfers
from payments.services.apply.automatic_payouts import count_as_paid, supersede
from payments.services.apply.observation import Observation
from payments.services.base import clock
from payments.services.base.cases import open_case
from payments.services.base.events import record_event
from payments.services.base.history import note_status
from payments.services.base.locks import lock_name, lock_payout
from payments.services.base.queue import reconsider
from payments.services.base.references import RESERVED_PREFIX
from payments.services.intents import operations, outgoing
from payments.services.ledger import book_fee
from payments.services.splits import forget_shortfall, unsent_payouts
from payments.states import OperationStatus, TransferStatus

_FOUND_FOR_SELLER = Sentence(
    "payout.found_for_seller",
    "%(payout)s (%(id)s) matches no request of ours, and is taken from the balance of %(seller)s.",
)
_FOUND = Sentence(
    "payout.found", "%(payout)s (%(id)s) matches no request of ours, and is no seller's."
)


def apply_payout(fact: PayoutFact, seen: Observation) -> None:
    # Two observations of one new object would otherwise both record it.
    lock_name(seen.row_id(Payout, fact.id))
    known = Payout.objects.filter(provider=seen.provider.name, provider_id=fact.id).first()
    is_unclaimed = known is None or known.origin == Transfer.Origin.FOUND
    if is_unclaimed and (refund := refund_payouts.refund_behind(fact, seen)):
        if known:
            merge_found_payout(known, refund.id, seen.source)
        refund_payouts.apply_to_refund(refund, fact, seen)
        return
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
        if was_pending and payout.origin == Transfer.Origin.AUTOMATIC:
            forget_shortfall(payout)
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


def merge_found_payout(twin: Payout, into_id: str, source: str) -> None:
    """A look-up booked it as nobody's request, and it is another row's money. Book it only once."""
    change_payout(lock_payout(twin), TransferStatus.FAILED, source, failure_code=Failure.MERGED)
    transfers.forget_twin(twin, into_id, source)


def _ours(fact: PayoutFact, seen: Observation) -> Payout | None:
    payout = Payout.objects.filter(id=Payout.id_for(fact.marker)).first() if fact.marker else None
    if payout is None:
        return None
    payout = lock_payout(payout)
    if payout.provider_id:
        return None
    same_money = payout.provider == seen.provider.name and transfers.same_amount(payout, fact)
    if same_money and transfers.has_terms(payout, fact):
        transfers.adopt(payout, fact)
        return payout
    if not transfers.is_unsent(payout):
        transfers.contest(payout, fact)
        return None
    # We sent it before a restore, on the terms of that time.
    if same_money:
        payout.destination = payout.destination | found.account_in(fact.destination)
        payout.recipient = fact.destination.get("recipient", "")
        payout.save(update_fields=["destination", "recipient"])
        transfers.adopt(payout, fact)
        return payout
    if not payout.follows_balance or not payout.seller:
        transfers.contest(payout, fact)
        return None
    original = _found(fact, seen, payout.seller)
    found.note_forgotten(original.id, fact.occurred_at)
    found.give_payout(original, payout.seller, origin=payout.origin, order_id=payout.order_id)
    if payout.run_id:
        _give_to_run(original, payout, seen.source)
    else:
        count_as_paid(original)
        supersede_unsent(payout, seen.source)
    return original


def _give_to_run(original: Payout, unsent: Payout, source: str) -> None:
    """The run has paid this seller. What it has earned since waits for the next one."""
    original.run_id = unsent.run_id
    original.save(update_fields=["run"])
    line = RunLine.objects.filter(run=unsent.run_id, seller=unsent.seller_id)
    line.update(amount=original.amount, reason=RunLine.Reason.ALREADY_SENT)
    cause = label("failure", Failure.PAID_MEANWHILE)
    operations.end(unsent.operations.all(), OperationStatus.DROPPED, cause)
    change_payout(unsent, TransferStatus.FAILED, source, failure_code=Failure.PAID_MEANWHILE)


def supersede_unsent(payout: Payout, source: str) -> None:
    cause = label("failure", Failure.SUPERSEDED)
    operations.end(payout.operations.all(), OperationStatus.DROPPED, cause)
    change_payout(payout, TransferStatus.FAILED, source, failure_code=Failure.SUPERSEDED)


def _found(fact: PayoutFact, seen: Observation, seller: Seller | None = None) -> Payout:
    """Record a payout that we did not ask for, or that a database restore made us forget.

    Where its seller can be told, it counts against that seller's balance: that money must
    not be paid a second time under another reference.
    """
    forgotten = fact.marker and not Payout.objects.filter(id=Payout.id_for(fact.marker)).exists()
    payout_id = Payout.id_for(fact.marker) if forgotten else seen.row_id(Payout, fact.id)
    seller = seller or found.seller_paid_by(fact, seen.provider.name)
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
        destination=found.account_in(fact.destination),
        recipient=fact.destination.get("recipient", ""),
        doubt=Transfer.Doubt.FORGOTTEN if forgotten else "",
        surfaced_at=clock.now(),
    )
    note_status(payout, seen.source, fact.id)
    if fact.status != "failed":
        names = {"payout": transfers.describe(payout), "id": fact.id}
        detail = _FOUND_FOR_SELLER(**names, seller=seller.reference) if seller else _FOUND(**names)
        open_case(Case.Kind.UNMATCHED, payout.id, detail, order_id=None, occasion=payout.doubt)
    # Another system on the account may use markers like ours, but it pays no seller of ours.
    if forgotten and (seller or fact.seller_prefix):
        found.note_forgotten(payout.id, fact.occurred_at)
    if forgotten and seller:
        _supersede_predecessor(payout, seller, seen.source)
        payout.refresh_from_db()
    return payout


def _supersede_predecessor(successor: Payout, seller: Seller, source: str) -> None:
    """An automatic payout that is unsent in the backup may have been superseded by this one."""
    unsent = unsent_payouts(seller.id, successor.currency)
    for payout in unsent.filter(origin=Transfer.Origin.AUTOMATIC):
        if outgoing.payout_id(seller.merchant, outgoing.retry_reference(payout.id)) == successor.id:
            supersede_unsent(lock_payout(payout), source)
