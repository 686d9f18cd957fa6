"""Asking a provider how things stand, and settling the answer.

A look-up changes nothing at the provider, so anyone may make one at any time. Each raises
`Unavailable` when it gets no answer that can be trusted.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from django.db.models import Q

from payments.models import Attempt, Operation, Order, Payment, Payout, Refund
from payments.providers.facts import DisputeFact, LinkFact, PaymentFact, PayoutFact, RefundFact
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.services import clock
from payments.services.accounts import connect
from payments.services.recalling import recall_surplus
from payments.services.settling import Sighting, settle
from payments.services.settling.refunds import news_among, payment_of
from payments.services.settling.sighting import find_payment
from payments.services.settling.transfers import GIVEN_UP, WITHDRAWN
from payments.states import PaymentStatus, TransferStatus

_REPLACED_WITHIN = timedelta(days=31)


def sighting(provider: str, source: str) -> Sighting:
    """Call this just before asking the provider."""
    return Sighting(connect(provider), clock.now(), source)


def check_attempt(attempt: Attempt, source: str, link_id: str = "") -> LinkFact | None:
    seen = sighting(attempt.provider, source)
    marker = str(attempt.marker)
    fact = seen.provider.read_link(marker, link_id or attempt.provider_id)
    if fact:
        payments = [replace(paid, marker=paid.marker or marker) for paid in fact.payments]
        settle(fact if link_id else replace(fact, marker=marker), recall_surplus(payments, seen))
    return fact


def check_payment(provider: str, name: str, source: str) -> PaymentFact | None:
    known = find_payment(provider, name)
    seen = sighting(provider, source)
    fact = seen.provider.read_payment(name, known.alias if known else "")
    if fact:
        settle(fact, recall_surplus([fact], seen))
    return fact


def paid_payment(provider: str, name: str, source: str) -> Payment | None:
    """The payment that a refund or dispute is of. News of those can overtake news of it."""
    payment = find_payment(provider, name)
    if name and (payment is None or payment.status == PaymentStatus.AUTHORIZED):
        with suppress(LookUpNotAllowed):
            if fact := check_payment(provider, name, source):
                return find_payment(provider, fact.id)
    return payment


def check_refunds(payment: Payment, source: str) -> list[RefundFact]:
    seen = sighting(payment.provider, source)
    facts = seen.provider.read_refunds(payment.provider_id, payment.alias)
    return _settle_listed(facts, payment, seen)


def search_refunds(payment: Payment, source: str) -> None:
    """As `check_refunds`; at a provider with no such look-up, by its lists since the payment."""
    seen, margin = sighting(payment.provider, source), timedelta(minutes=5)
    start, end = (payment.occurred_at or payment.created_at) - margin, seen.at + margin
    facts = seen.provider.search_refunds(payment.provider_id, payment.alias, start, end)
    _settle_listed(facts, payment, seen)


def _settle_listed(facts: list[RefundFact], payment: Payment, seen: Sighting) -> list[RefundFact]:
    """A stale row would undo a failure, so a refund that we know changes only once it is read."""
    latest: dict[str, RefundFact | None] = {fact.id: fact for fact in facts}
    for fact in news_among(facts, payment, seen):
        if payment.refunds.filter(provider_id=fact.id).exists():
            with suppress(LookUpNotAllowed):
                latest[fact.id] = check_refund(payment.provider, fact.id, seen.source)
                continue
        settle(fact, seen)
    return [fact for fact in latest.values() if fact]


def check_refund(provider: str, refund_id: str, source: str) -> RefundFact | None:
    seen = sighting(provider, source)
    known = Refund.objects.filter(provider=provider, provider_id=refund_id).first()
    fact = seen.provider.read_refund(refund_id, known.currency if known else "")
    if fact and not known:
        payment = paid_payment(provider, fact.payment_id, source) or payment_of(fact, provider)
        if payment is None:
            raise Unavailable(f"Refund {refund_id} is of a payment that we have not seen yet.")
        if not fact.currency:
            fact = seen.provider.read_refund(refund_id, payment.currency)
    if fact:
        settle(fact, seen)
    return fact


def check_disputes(payment: Payment, source: str) -> list[DisputeFact]:
    seen = sighting(payment.provider, source)
    facts = seen.provider.read_disputes(payment.provider_id)
    for fact in facts:
        settle(fact, seen)
    return facts


def check_payouts(provider: str, marker: str, payout_id: str, source: str) -> list[PayoutFact]:
    seen = sighting(provider, source)
    facts = seen.provider.read_payouts(marker, payout_id)
    for fact in facts:
        settle(fact, seen)
    return facts


def check_transfer(transfer: Refund | Payout, source: str) -> None:
    if isinstance(transfer, Payout):
        check_payouts(transfer.provider, transfer.marker, transfer.provider_id, source)
    elif transfer.provider_id:
        check_refund(transfer.provider, transfer.provider_id, source)
    else:
        check_refunds(transfer.payment, source)


def check_operation(operation: Operation, source: str) -> None:
    """Look for what an operation did, if it did anything."""
    if operation.attempt:
        check_attempt(operation.attempt, source)
    elif operation.payment:
        check_payment(operation.provider, operation.payment.provider_id, source)
    elif transfer := operation.refund or operation.payout:
        check_transfer(transfer, source)
        if operation.payout:
            _check_those_replaced(operation.payout, source)


def _check_those_replaced(payout: Payout, source: str) -> None:
    """Those that a person gave up on may have gone out after all, and then this one must not."""
    tries = Q(id__in=[earlier.id for earlier in payout.earlier_tries()])
    terms = Q(amount=payout.amount, currency=payout.currency, provider=payout.provider)
    lately = Q(created_at__gte=payout.created_at - _REPLACED_WITHIN)
    given_up = Payout.objects.filter(seller=payout.seller_id, failure_code__in=GIVEN_UP)
    for earlier in given_up.filter(tries | terms & lately):
        try:
            check_transfer(earlier, source)
        except Unavailable:
            # One is withdrawn so as to be paid elsewhere, when its provider never answers.
            if earlier.failure_code != WITHDRAWN or earlier.provider == payout.provider:
                raise


def check_latest_attempts(order: Order, source: str) -> None:
    """What the customer's return does. The answer comes from the provider, never the URL."""
    for attempt in order.attempts.filter(due_at__isnull=False).order_by("-number")[:2]:
        with suppress(Unavailable):
            check_attempt(attempt, source)


def check_order(order: Order, source: str) -> list[str]:
    """Look up everything about an order. Returns what went wrong, if anything did."""
    failures: dict[str, None] = {}

    def attempt_to(check: Callable[[], object]) -> None:
        try:
            check()
        except LookUpNotAllowed:
            pass
        except Unavailable as error:
            failures[str(error)] = None

    for attempt in order.attempts.all():
        attempt_to(partial(check_attempt, attempt, source))
    for payment in order.payments.all():
        attempt_to(partial(check_payment, payment.provider, payment.provider_id, source))
        attempt_to(partial(check_refunds, payment, source))
        attempt_to(partial(check_disputes, payment, source))
    pending = order.refunds.filter(status=TransferStatus.PENDING).exclude(provider_id="")
    transfers: list[Refund | Payout] = [*pending, *order.payouts.all()]
    for transfer in transfers:
        attempt_to(partial(check_transfer, transfer, source))
    return list(failures)
