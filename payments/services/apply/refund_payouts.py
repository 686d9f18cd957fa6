"""Applying a provider's payout that is, for us, a refund: it repays a customer."""

from django.db.models import Q

from payments.models import Payment, Refund, Seller
from payments.providers.facts import PayoutFact
from payments.providers.owners import payment_prefix_for
from payments.services.apply import found, transfers
from payments.services.apply.observation import Observation
from payments.services.apply.refunds import change_refund, record_found_refund
from payments.services.base.locks import lock_payment
from payments.services.ledger import book_fee
from payments.states import TransferStatus


def refund_behind(fact: PayoutFact, seen: Observation) -> Refund | None:
    """The refund that this payout is, if it is one, with its payment locked."""
    refunds = Refund.objects.filter(provider=seen.provider.name, destination__isnull=False)
    # The second half is the partial index's own condition.
    if known := refunds.filter(Q(provider_id=fact.id) & ~Q(provider_id="")).first():
        return _locked(known)
    if not fact.marker:
        return None
    if ours := refunds.filter(id=Refund.id_for(fact.marker), provider_id="").first():
        ours = _locked(ours)
        if not ours.provider_id and transfers.has_terms(ours, fact):
            transfers.adopt(ours, fact)
            return ours
        transfers.contest(ours, fact)
    if payment := _payment_named_by(fact, seen.provider.name):
        return record_found_refund(
            lock_payment(payment),
            fact,
            seen,
            destination=found.account_in(fact.destination),
            recipient=fact.destination.get("recipient", ""),
        )
    return None


def apply_to_refund(refund: Refund, fact: PayoutFact, seen: Observation) -> None:
    if not transfers.is_news(refund, fact, seen):
        return
    change_refund(
        refund,
        fact.status,
        seen.source,
        failure_code=fact.failure_code,
        provider_time=fact.occurred_at,
    )
    if refund.status == TransferStatus.SUCCEEDED:
        book_fee(refund, fact.fee, fact.occurred_at)


def _locked(refund: Refund) -> Refund:
    return lock_payment(refund.payment).refunds.get(id=refund.id)


def _payment_named_by(fact: PayoutFact, provider: str) -> Payment | None:
    """After a restore, only the tag that we sent with it tells which payment it repaid."""
    if not fact.seller_prefix:
        return None
    named = found.starting_with(payment_prefix_for(fact.seller_prefix))
    payment = Payment.objects.filter(named, provider=provider).first()
    # Among millions of payments, one may by chance have a seller's tag.
    if payment is None or Seller.objects.filter(found.starting_with(fact.seller_prefix)).exists():
        return None
    return payment
