"""Giving found money an owner: an order, a seller, or the request that a restore made us forget.

Ids and markers derive from references, so a request that is made again leads to the money that it
moved the first time. Each `give_…` runs under the locks of its row.
"""

from collections.abc import Mapping
from datetime import datetime

from django.db.models import Q

from payments.models import Case, Dispute, Finding, Order, Payment, Payout, Refund, Seller, Transfer
from payments.models.rows import is_true
from payments.providers.facts import Fee, PaymentFact, PayoutFact
from payments.sentences import Sentence, label
from payments.services.apply.assignments import overtake_assignment
from payments.services.apply.repayments import restate_payment
from payments.services.base import clock
from payments.services.base.cases import close_cases
from payments.services.base.events import record_event
from payments.services.base.locks import lock_seller
from payments.services.intents import attempts, outgoing
from payments.services.ledger import (
    book_fee,
    book_payout,
    reverse_outflow,
    reverse_payment,
    unmatched_since,
)
from payments.services.splits import claw_back, parts_of_refund, refundable, unnamed_repayments
from payments.states import AttemptStatus, PaymentStatus, TransferStatus

# How many of an order's attempts a restore may have made us forget.
_FORGOTTEN_ATTEMPTS = 25

# Not an EXISTS: where another system's payments, which have no marker, are many, PostgreSQL would
# expect to meet one with a marker at once, and read the whole table for every new order.
NO_PAYMENT_AWAITS_ITS_ORDER = """coalesce(
    (SELECT marker FROM payments_payment WHERE role = 'unmatched' ORDER BY marker DESC LIMIT 1), ''
) = ''"""

_MATCHED = Sentence("found.matched", "Matched to %(order)s.")
_RETURNED_SURPLUS = Sentence("found.returned_surplus", "It returned a surplus.")
_REQUESTED = Sentence("found.requested", "It is %(kind)s %(reference)s.")


def note_forgotten(subject_id: str, occurred_at: datetime | None) -> None:
    """Keep the evidence that we made a call of which we have no record. Recovery reads it."""
    finding = Finding(subject_id=subject_id, occurred_at=occurred_at or clock.now())
    Finding.objects.bulk_create([finding], ignore_conflicts=True)


# Payments


def order_named_by(fact: PaymentFact) -> Order | None:
    """Anyone can write an order's id on a payment, so its marker must be that order's too."""
    order = Order.objects.filter(id=fact.order_id).first() if fact.order_id else None
    return order if order and fact.marker in _attempt_numbers(order) else None


def payments_made_for(order: Order) -> list[Payment]:
    """Those that belong to no order so far, oldest first."""
    if is_true(NO_PAYMENT_AWAITS_ITS_ORDER):
        return []
    ours = Payment.objects.filter(role=Payment.Role.UNMATCHED, marker__in=_attempt_numbers(order))
    return list(ours.exclude(status=PaymentStatus.CANCELED).order_by("occurred_at"))


def restore_attempt(order: Order, payment: Payment) -> None:
    """Unless its number has since gone to a link at another provider."""
    number = _attempt_numbers(order).get(payment.marker)
    if number and not order.attempts.filter(number=number).exists():
        status = AttemptStatus.SUCCEEDED
        attempts.add_attempt(order, number, payment.provider, "hosted", status=status)


def _attempt_numbers(order: Order) -> dict[str, int]:
    numbers = range(1, attempts.next_number(order) + _FORGOTTEN_ATTEMPTS)
    return {str(attempts.marker_for(order, number)): number for number in numbers}


def give_payment(payment: Payment, order: Order, as_of: datetime | None) -> bool:
    """Take it out of `unmatched`, to be booked anew. True if we had returned it as a surplus."""
    overtake_assignment(payment)
    reverse_payment(payment, as_of)
    payment.order = order
    restore_attempt(order, payment)
    close_cases(payment.id, Case.Kind.UNMATCHED, resolution=_MATCHED(order=order.reference))
    payment.refunds.update(order=order, merchant=order.merchant)
    refund_id = outgoing.surplus_refund_id(order.merchant, payment.id)
    close_cases(refund_id, Case.Kind.UNMATCHED, resolution=_RETURNED_SURPLUS())
    reference, origin = outgoing.surplus_reference(payment.id), Transfer.Origin.AUTOMATIC
    return bool(payment.refunds.filter(id=refund_id).update(reference=reference, origin=origin))


# Refunds


def give_refund(
    refund: Refund, named: dict[str, int] | None, source: str, **fields: object
) -> None:
    """Give a found refund back its request, and the shares that the request names."""
    payment = refund.payment
    provisional = unnamed_repayments(payment)
    _assign(refund, fields)
    rebook: list[Refund | Dispute] = []
    if named is not None and refund.reserved and payment.order:
        # Other forgotten refunds were divided by guess too, and must not crowd this one out.
        for row in provisional:
            row.clawbacks.all().delete()
        left = refundable(payment) + sum(row.amount for row in provisional)
        claw_back(refund, parts_of_refund(payment, payment.order, refund.amount, left, named))
        rebook = [refund, *provisional]
    restate_payment(payment, source, also_rebook=rebook)


# Payouts


def seller_paid_by(fact: PayoutFact, provider: str) -> Seller | None:
    """The seller that it names or, failing that, the only one with its destination, locked."""
    ids = _sellers_named(fact.seller_prefix) if fact.marker and fact.seller_prefix else []
    ids = ids or _sellers_at(provider, fact.destination)
    return lock_seller(ids[0]) if len(ids) == 1 else None


def account_in(reported: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in reported.items() if k not in ("recipient", "wallet_ending")}


def starting_with(prefix: str) -> Q:
    """The rows whose id starts so, as a range that the primary key's index serves."""
    return Q(id__range=(prefix, prefix + "f" * 32))


def _sellers_named(prefix: str) -> list[str]:
    sellers = Seller.objects.filter(starting_with(prefix))
    return list(sellers.values_list("id", flat=True)[:2])


def _sellers_at(provider: str, reported: Mapping[str, str]) -> list[str]:
    sellers = Seller.objects.filter(provider=provider)
    account = account_in(reported)
    # A provider that masks the number tells only the bank, which anyone may use.
    if account.keys() - {"bank_code", "type"}:
        sellers = sellers.filter(destination__contains=account)
    elif ending := reported.get("wallet_ending"):
        sellers = sellers.filter(destination__account_number__endswith=ending)
    else:
        return []
    return list(sellers.values_list("id", flat=True)[:2])


def give_payout(payout: Payout, seller: Seller, **fields: object) -> None:
    """Give a found payout back its seller and its request."""
    if payout.origin != Transfer.Origin.FOUND or payout.seller_id not in (None, seller.id):
        return
    overtake_assignment(payout)
    rebook = payout.seller_id is None and payout.status == TransferStatus.SUCCEEDED
    fee, occasion = Fee(payout.fee, payout.fee_currency), payout.reversals
    as_of = unmatched_since(payout) if rebook else None
    if rebook:
        reverse_outflow(payout, as_of=as_of)
    _assign(payout, {"seller": seller, "merchant": seller.merchant, "name": seller.name, **fields})
    if rebook:
        book_payout(payout, None, as_of)
        book_fee(payout, fee, None, as_of)
    if payout.status != TransferStatus.PENDING:
        record_event(payout.status, payout, occasion)


def _assign(transfer: Refund | Payout, fields: Mapping[str, object]) -> None:
    for name, value in fields.items():
        setattr(transfer, name, value)
    transfer.save()
    kind = label("kind", str(transfer._meta.model_name))
    resolution = _REQUESTED(kind=kind, reference=transfer.reference)
    close_cases(transfer.id, Case.Kind.UNMATCHED, resolution=resolution)
