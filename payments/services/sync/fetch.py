"""Asking a provider how things stand, and applying the answer.

A look-up changes nothing at the provider, so anyone may make one at any time. Each raises
`Unavailable` when it gets no answer that can be trusted.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

from django.db.models import Q

from payments.models import Attempt, Operation, Order, Payment, Payout, Refund
from payments.providers.facts import DisputeFact, LinkFact, PaymentFact, PayoutFact, RefundFact
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.services.apply import (
    GIVEN_UP,
    WITHDRAWN,
    Observation,
    apply_fact,
    find_attempt,
    find_payment,
    news_among,
    payment_of,
)
from payments.services.base import clock
from payments.services.base.installation import connect, is_paused
from payments.services.intents import outgoing
from payments.states import PaymentStatus, TransferStatus

_REPLACED_WITHIN = timedelta(days=31)


def observe(provider: str, source: str) -> Observation:
    """Call this just before asking the provider."""
    return Observation(connect(provider), clock.now(), source)


def fetch_attempt(attempt: Attempt, source: str, link_id: str = "") -> LinkFact | None:
    seen = observe(attempt.provider, source)
    marker = str(attempt.marker)
    fact = seen.provider.read_link(marker, link_id or attempt.provider_id)
    if fact:
        payments = [replace(paid, marker=paid.marker or marker) for paid in fact.payments]
        apply_fact(
            fact if link_id else replace(fact, marker=marker), with_returned_surplus(payments, seen)
        )
    return fact


def fetch_payment(provider: str, name: str, source: str) -> PaymentFact | None:
    known = find_payment(provider, name)
    seen = observe(provider, source)
    fact = seen.provider.read_payment(name, known.alias if known else "")
    if fact:
        apply_fact(fact, with_returned_surplus([fact], seen))
    return fact


def paid_payment(provider: str, name: str, source: str) -> Payment | None:
    """The payment that a refund or dispute is of. News of those can overtake news of it."""
    payment = find_payment(provider, name)
    if name and (payment is None or payment.status == PaymentStatus.AUTHORIZED):
        with suppress(LookUpNotAllowed):
            if fact := fetch_payment(provider, name, source):
                return find_payment(provider, fact.id)
    return payment


def fetch_refunds(payment: Payment, source: str) -> list[RefundFact]:
    seen = observe(payment.provider, source)
    facts = seen.provider.read_refunds(payment.provider_id, payment.alias)
    return _apply_listed(facts, payment, seen)


def search_refunds(payment: Payment, source: str) -> None:
    """As `fetch_refunds`; at a provider with no such look-up, by its lists since the payment."""
    seen, margin = observe(payment.provider, source), timedelta(minutes=5)
    start, end = (payment.occurred_at or payment.created_at) - margin, seen.at + margin
    facts = seen.provider.search_refunds(payment.provider_id, payment.alias, start, end)
    _apply_listed(facts, payment, seen)


def _apply_listed(facts: list[RefundFact], payment: Payment, seen: Observation) -> list[RefundFact]:
    """A stale row would undo a failure, so a refund that we know changes only once it is read."""
    latest: dict[str, RefundFact | None] = {fact.id: fact for fact in facts}
    for fact in news_among(facts, payment, seen):
        if payment.refunds.filter(provider_id=fact.id).exists():
            with suppress(LookUpNotAllowed):
                latest[fact.id] = fetch_refund(payment.provider, fact.id, seen.source)
                continue
        apply_fact(fact, seen)
    return [fact for fact in latest.values() if fact]


def fetch_refund(provider: str, refund_id: str, source: str) -> RefundFact | None:
    seen = observe(provider, source)
    known = Refund.objects.filter(provider=provider, provider_id=refund_id).first()
    fact = seen.provider.read_refund(refund_id, known.currency if known else "")
    if fact and not known:
        payment = paid_payment(provider, fact.payment_id, source) or payment_of(fact, provider)
        if payment is None:
            raise Unavailable(f"Refund {refund_id} is of a payment that we have not seen yet.")
        if not fact.currency:
            fact = seen.provider.read_refund(refund_id, payment.currency)
    if fact:
        apply_fact(fact, seen)
    return fact


def fetch_disputes(payment: Payment, source: str) -> list[DisputeFact]:
    seen = observe(payment.provider, source)
    facts = seen.provider.read_disputes(payment.provider_id)
    for fact in facts:
        apply_fact(fact, seen)
    return facts


def fetch_payouts(provider: str, marker: str, payout_id: str, source: str) -> list[PayoutFact]:
    seen = observe(provider, source)
    facts = seen.provider.read_payouts(marker, payout_id)
    for fact in facts:
        apply_fact(fact, seen)
    return facts


def fetch_transfer(transfer: Refund | Payout, source: str) -> None:
    if isinstance(transfer, Payout):
        fetch_payouts(transfer.provider, transfer.marker, transfer.provider_id, source)
    elif transfer.provider_id:
        fetch_refund(transfer.provider, transfer.provider_id, source)
    else:
        fetch_refunds(transfer.payment, source)


def fetch_operation(operation: Operation, source: str) -> None:
    """Look for what an operation did, if it did anything."""
    if operation.attempt:
        fetch_attempt(operation.attempt, source)
    elif operation.payment:
        fetch_payment(operation.provider, operation.payment.provider_id, source)
    elif transfer := operation.refund or operation.payout:
        fetch_transfer(transfer, source)
        if operation.payout:
            _fetch_those_replaced(operation.payout, source)


def _fetch_those_replaced(payout: Payout, source: str) -> None:
    """Those that a person gave up on may have gone out after all, and then this one must not."""
    tries = Q(id__in=[earlier.id for earlier in payout.earlier_tries()])
    terms = Q(amount=payout.amount, currency=payout.currency, provider=payout.provider)
    lately = Q(created_at__gte=payout.created_at - _REPLACED_WITHIN)
    given_up = Payout.objects.filter(seller=payout.seller_id, failure_code__in=GIVEN_UP)
    for earlier in given_up.filter(tries | terms & lately):
        try:
            fetch_transfer(earlier, source)
        except Unavailable:
            # One is withdrawn so as to be paid elsewhere, when its provider never answers.
            if earlier.failure_code != WITHDRAWN or earlier.provider == payout.provider:
                raise


def fetch_latest_attempts(order: Order, source: str) -> None:
    """What the customer's return does. The answer comes from the provider, never the URL."""
    for attempt in order.attempts.filter(due_at__isnull=False).order_by("-number")[:2]:
        with suppress(Unavailable):
            fetch_attempt(attempt, source)


def fetch_order(order: Order, source: str) -> list[str]:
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
        attempt_to(partial(fetch_attempt, attempt, source))
    for payment in order.payments.all():
        attempt_to(partial(fetch_payment, payment.provider, payment.provider_id, source))
        attempt_to(partial(fetch_refunds, payment, source))
        attempt_to(partial(fetch_disputes, payment, source))
    pending = order.refunds.filter(status=TransferStatus.PENDING).exclude(provider_id="")
    transfers: list[Refund | Payout] = [*pending, *order.payouts.all()]
    for transfer in transfers:
        attempt_to(partial(fetch_transfer, transfer, source))
    return list(failures)


def with_returned_surplus(facts: Sequence[PaymentFact], seen: Observation) -> Observation:
    """The observation, with those of these payments whose refund bears the marker of a surplus.

    After a database restore, a surplus that we returned must not pay for its order.
    It costs each new payment a call, so it is done only under the pause that a restore begins with.
    """
    if not facts or not is_paused():
        return seen
    return replace(seen, returned=frozenset(f.id for f in facts if _was_returned(f, seen)))


def _was_returned(fact: PaymentFact, seen: Observation) -> bool:
    attempt = find_attempt(seen.provider.name, fact.marker)
    if attempt is None or fact.status != "succeeded" or find_payment(attempt.provider, fact.id):
        return False
    ours = outgoing.surplus_refund_id(attempt.order.merchant, seen.row_id(Payment, fact.id))
    with suppress(LookUpNotAllowed):
        refunds = seen.provider.read_refunds(fact.id, fact.alias)
        return any(refund.marker and Refund.id_for(refund.marker) == ours for refund in refunds)
    return False
