"""Applying refunds: ours, and those made in a provider's dashboard."""

from datetime import datetime

from django.db import transaction
from django.db.models import Sum, Value
from django.db.models.functions import Greatest

from idempotency.subjects import invalidate
from payments.models import Case, Payment, Refund, Transfer
from payments.providers.facts import RefundFact
from payments.services.apply import transfers
from payments.services.apply.observation import Observation, find_payment
from payments.services.base.cases import close_cases, open_case
from payments.services.base.events import record_event
from payments.services.base.history import move, note_status
from payments.services.base.locks import lock_payment
from payments.services.base.references import RESERVED_PREFIX
from payments.services.intents import operations
from payments.services.splits import reallocate, refundable, restate_shares
from payments.states import OperationStatus, OrderStatus, TransferStatus


def apply_refund(fact: RefundFact, seen: Observation) -> None:
    payment = payment_of(fact, seen.provider.name)
    if payment is None:
        detail = f"Refund {fact.id} at {seen.provider.name} is of a payment that we cannot find."
        open_case(Case.Kind.UNMATCHED, seen.row_id(Refund, fact.id), detail, order_id=None)
        return
    payment = lock_payment(payment)
    refund = (
        payment.refunds.filter(provider_id=fact.id).first()
        or _ours(payment, fact, seen)
        or _found(payment, fact, seen)
    )
    if transfers.is_news(refund, fact, seen):
        change_refund(
            refund,
            fact.status,
            seen.source,
            failure_code=fact.failure_code,
            may_revive=fact.may_revive and fact.status == "failed",
            provider_time=fact.occurred_at,
        )


def news_among(facts: list[RefundFact], payment: Payment, seen: Observation) -> list[RefundFact]:
    """The listed refunds that differ from our rows. The rest are marked as seen, all at once.

    Each refund lists all the earlier ones, so applying each would queue n² turns on one order.
    """
    if not facts:
        return []
    with transaction.atomic():
        refunds = lock_payment(payment).refunds
        ours = set(refunds.values_list("provider_id", "status", "amount", "currency"))
        news = [
            f for f in facts if f.attention or (f.id, f.status, f.amount, f.currency) not in ours
        ]
        same = refunds.filter(provider_id__in=[fact.id for fact in facts if fact not in news])
        same.update(seen_at=Greatest("seen_at", Value(seen.at)))
    return news


def payment_of(fact: RefundFact, provider: str) -> Payment | None:
    if payment := find_payment(provider, fact.payment_id):
        return payment
    # Flutterwave can name a transaction that it has never told us of.
    refunds = Refund.objects.filter(provider=provider)
    known = refunds.filter(provider_id=fact.id).first()
    if known is None and fact.marker:
        known = refunds.filter(id=Refund.id_for(fact.marker)).first()
    return known.payment if known else None


def change_refund(
    refund: Refund,
    status: str,
    source: str,
    *,
    failure_code: str = "",
    may_revive: bool = False,
    provider_time: datetime | None = None,
) -> None:
    """Apply a status to a refund whose payment is locked."""
    if not transfers.change_status(
        refund,
        status,
        source,
        failure_code=failure_code,
        may_revive=may_revive,
        provider_time=provider_time,
    ):
        return
    restate_order(refund.payment, source)
    if status != TransferStatus.PENDING:
        record_event(status, refund, refund.reversals)


def restate_order(payment: Payment, source: str) -> None:
    """Bring a locked payment's order up to date with the money that has gone back."""
    repaid = payment.refunds.filter(status=TransferStatus.SUCCEEDED, currency=payment.currency)
    refunded = repaid.aggregate(total=Sum("amount", default=0))["total"]
    if refunded > payment.amount:
        detail = f"More than was paid has been refunded on {payment.provider_id}."
        open_case(
            Case.Kind.WRONG_AMOUNT, payment.id, detail, order_id=payment.order_id, occasion=refunded
        )
    order = payment.order
    if order is None or payment.role != Payment.Role.KEPT:
        if refunded == payment.amount:
            kinds = (Case.Kind.SURPLUS, Case.Kind.WRONG_AMOUNT, Case.Kind.UNMATCHED)
            close_cases(payment.id, *kinds, resolution="The payment went back to the customer.")
        return
    order.amount_refunded = refunded
    partly = OrderStatus.PARTIALLY_REFUNDED if refunded else OrderStatus.PAID
    if not move(order, OrderStatus.REFUNDED if refunded >= payment.amount else partly, source):
        order.save(update_fields=["amount_refunded"])
    reallocate(payment)
    restate_shares(order)
    invalidate(order.id)


def make_room(payment: Payment, amount: int, source: str) -> None:
    """Money went back without us: fail our unsent refunds that would now repay too much."""
    for refund in payment.refunds.filter(status=TransferStatus.PENDING).order_by("-created_at"):
        unsent = refund.operations.filter(status=OperationStatus.QUEUED)
        if refundable(payment) < amount and unsent.exists():
            operations.end(unsent, OperationStatus.DROPPED)
            change_refund(refund, "failed", source, failure_code="amount_exceeds_refundable")


def _ours(payment: Payment, fact: RefundFact, seen: Observation) -> Refund | None:
    waiting = Refund.objects.filter(provider=payment.provider, provider_id="").exclude(
        origin=Transfer.Origin.EXTERNAL
    )
    if fact.marker:
        refund = waiting.filter(id=Refund.id_for(fact.marker)).first()
    elif not seen.provider.rules.partial_refunds:
        # Such a provider keeps no marker, but a payment can have only the one refund.
        mine = waiting.filter(payment=payment)
        refund = mine.filter(status=TransferStatus.PENDING).first() or (
            mine.filter(failure_code__in=transfers.GIVEN_UP).first()
        )
    else:
        return None
    if refund is None:
        return None
    if refund.payment_id != payment.id or not transfers.same_amount(refund, fact):
        transfers.contest(refund, fact)
        return None
    refund.payment = payment
    transfers.adopt(refund, fact.id)
    return refund


def _found(payment: Payment, fact: RefundFact, seen: Observation) -> Refund:
    """Record a refund that we did not ask for, or that a database restore made us forget."""
    forgotten = fact.marker and not Refund.objects.filter(id=Refund.id_for(fact.marker)).exists()
    in_kind = fact.currency == payment.currency
    if in_kind and fact.status != "failed":
        make_room(payment, fact.amount, seen.source)
    left = refundable(payment)
    refund_id = Refund.id_for(fact.marker) if forgotten else seen.row_id(Refund, fact.id)
    refund = payment.refunds.create(
        id=refund_id,
        merchant=payment.order.merchant if payment.order else None,
        order=payment.order,
        reference=f"{RESERVED_PREFIX}found:{refund_id}",
        origin=Transfer.Origin.FOUND,
        provider=payment.provider,
        provider_id=fact.id,
        amount=fact.amount,
        currency=fact.currency,
    )
    note_status(refund, seen.source, fact.id)
    close_cases(
        seen.row_id(Refund, fact.id),
        Case.Kind.UNMATCHED,
        resolution="Its payment is found.",
    )
    restate_order(payment, seen.source)
    doubt = ""
    if fact.marker or not in_kind:
        doubt = "matches no request that we have on record."
    elif fact.amount > left and fact.status != "failed":
        doubt = "was made at the provider, and is more than was left to refund."
    elif fact.amount < left and refund.clawbacks.exists():
        doubt = "was made at the provider, so it is taken from each share in proportion."
    if doubt:
        detail = f"{transfers.describe(refund)} {doubt}"
        occasion = transfers.FORGOTTEN if forgotten else "found"
        open_case(
            Case.Kind.UNMATCHED, refund.id, detail, order_id=refund.order_id, occasion=occasion
        )
    return refund
