"""Asking a provider how things stand, and applying the answer.

A look-up changes nothing at the provider, so anyone may make one at any time. Each raises
`Unavailable` when it gets no answer that can be trusted.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count

from payments.models import EXTERNAL, Attempt, Operation, Order, Payment, Payout, Refund
from payments.providers.facts import DisputeFact, LinkFact, PaymentFact, PayoutFact, RefundFact
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.registry import rules_of
from payments.providers.requests import numbered_key
from payments.providers.transport import waiting_at_most
from payments.sentences import Said, Sentence, account, joined
from payments.services.apply import (
    Observation,
    apply_fact,
    find_payment,
    news_among,
    payment_of,
    reserve_unread_dispute,
)
from payments.services.base import clock
from payments.services.base.errors import why_unavailable
from payments.services.base.installation import connect_at
from payments.services.sync.first_read import QUICK_SEARCH_ROWS, period_since, with_repayments
from payments.states import UNRESOLVED, PaymentStatus, TransferStatus

# For how long a provider's statement is searched while a person waits for the page.
_SEARCH_SECONDS = 20
# Each takes a call, and a payout that is refused for days spends hundreds.
_SPENT_KEYS_READ = 20

_TRIED_AGAIN = Sentence(
    "payout.earlier_try_pending", "An earlier try (%(id)s) is pending again at the provider."
)
_UNSEEN_PAYMENT = Sentence(
    "refund.unseen_payment", "Refund %(id)s is of a payment that we have not seen yet."
)
_LINK_UNCHECKED = Sentence("check.link", "The payment link at %(provider)s was not checked.")
_PAYMENT_UNCHECKED = Sentence("check.payment", "The payment at %(provider)s was not checked.")
_REFUNDS_UNCHECKED = Sentence(
    "check.refunds",
    "The refunds at %(provider)s were not checked, "
    "so one made in its dashboard may be missing here.",
)
_DISPUTES_UNCHECKED = Sentence(
    "check.disputes", "The disputes at %(provider)s were not checked, so one may be missing here."
)
_PAYOUT_UNCHECKED = Sentence("check.payout", "A payout at %(provider)s was not checked.")


def observe(provider: str, source: str) -> Observation:
    """Call this just before asking the provider."""
    return Observation(*connect_at(provider), source)


def fetch_attempt(attempt: Attempt, source: str, link_id: str = "") -> LinkFact | None:
    seen = observe(attempt.provider, source)
    marker = str(attempt.marker)
    fact = seen.provider.read_link(marker, link_id or attempt.provider_id)
    if fact:
        payments = [replace(paid, marker=paid.marker or marker) for paid in fact.payments]
        apply_fact(
            fact if link_id else replace(fact, marker=marker), with_repayments(payments, seen)
        )
    return fact


def fetch_payment(payment: Payment, source: str) -> PaymentFact | None:
    return fetch_named_payment(payment.provider, payment.provider_id, source, payment.alias)


def fetch_named_payment(
    provider: str, name: str, source: str, alias: str = ""
) -> PaymentFact | None:
    """By a name of the provider's, for a payment of which we may have no row."""
    seen = observe(provider, source)
    fact = seen.provider.read_payment(name, alias)
    if fact:
        apply_fact(fact, with_repayments([fact], seen))
    return fact


def paid_payment(provider: str, name: str, source: str) -> Payment | None:
    """The payment that a refund or dispute is of. News of those can overtake news of it."""
    payment = find_payment(provider, name)
    if name and (payment is None or payment.status == PaymentStatus.AUTHORIZED):
        alias = payment.alias if payment else ""
        with suppress(LookUpNotAllowed):
            if fact := fetch_named_payment(provider, name, source, alias):
                return find_payment(provider, fact.id)
    return payment


def fetch_refunds(payment: Payment, source: str) -> list[RefundFact]:
    seen = observe(payment.provider, source)
    facts = seen.provider.read_refunds(payment.provider_id, payment.alias)
    return _apply_listed(facts, payment, seen)


def search_refunds(payment: Payment, source: str, most_rows: int | None = None) -> None:
    """As `fetch_refunds`; at a provider with no such look-up, by its lists since the payment."""
    seen = observe(payment.provider, source)
    _apply_listed(listed_refunds(payment, seen, most_rows), payment, seen)


def listed_refunds(
    payment: Payment, seen: Observation, most_rows: int | None = None
) -> list[RefundFact]:
    """What `search_refunds` reads. This alone applies nothing."""
    start, end = period_since(payment.occurred_at or payment.created_at, seen)
    return seen.provider.search_refunds(payment.provider_id, payment.alias, start, end, most_rows)


def fetch_repayments(payment: Payment, source: str, *, refunds: bool = True) -> None:
    """Learn of the refunds and disputes of a payment, by as few calls as its provider allows."""
    rules = rules_of(payment.provider)
    fact = fetch_payment(payment, source)
    touched = bool(fact and fact.touched)
    if rules.reports_disputes and (touched or not rules.marks_disputes):
        with suppress(LookUpNotAllowed):
            fetch_disputes(payment, source)
    if refunds and (touched or not rules.marks_refunds):
        with suppress(LookUpNotAllowed):
            search_refunds(payment, source, QUICK_SEARCH_ROWS)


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
            raise Unavailable(_UNSEEN_PAYMENT(id=refund_id))
        if not fact.currency:
            fact = seen.provider.read_refund(refund_id, payment.currency)
    if fact:
        apply_fact(fact, seen)
    return fact


def fetch_disputes(payment: Payment, source: str) -> list[DisputeFact]:
    seen = observe(payment.provider, source)
    facts = seen.provider.read_disputes(payment.provider_id, payment.alias)
    for fact in facts:
        apply_fact(fact, seen)
    return facts


def fetch_dispute(payment: Payment, name: str, amount: int, source: str) -> bool:
    """Read a dispute that was announced, and reserve its money even if it cannot be read.

    False while the provider may yet show it.
    """
    seen = observe(payment.provider, source)
    try:
        if any(name in ("", fact.id) for fact in fetch_disputes(payment, source)):
            return True
        is_final = not seen.provider.rules.reports_disputes
    except LookUpNotAllowed:
        is_final = True
    except Unavailable:
        if name:
            reserve_unread_dispute(payment, name, amount, seen)
        raise
    # One without a name is reserved only where no later read could record it a second time.
    if name or is_final:
        reserve_unread_dispute(payment, name or f"of:{payment.provider_id}", amount, seen)
    return is_final


def fetch_payouts(
    provider: str, marker: str, payout_id: str, source: str, payment_ids: Sequence[str] = ()
) -> list[PayoutFact]:
    seen = observe(provider, source)
    if marker and not payout_id and seen.provider.rules.finds_payouts_by_key:
        facts = list(_tries_by_key(marker, seen))
    else:
        facts = seen.provider.read_payouts(marker, payout_id, payment_ids)
    # A failed try that came first would make the news of the one that paid look old.
    for fact in sorted(facts, key=lambda fact: fact.lacks_funds):
        apply_fact(fact, seen)
    if marker and not payout_id:
        _require_spent_tries_ended(marker, facts)
    return facts


def _tries_by_key(marker: str, seen: Observation) -> Iterator[PayoutFact]:
    """An earlier key can revive, and a restore can forget later ones.

    Each key follows a try that failed for lack of funds.
    """
    call = Operation.objects.filter(id=marker).first()
    present = call.key_number if call else 0
    for number in count(max(present - _SPENT_KEYS_READ, 0)):
        tries = seen.provider.read_payouts(numbered_key(marker, number))
        yield from tries
        is_spent = any(each.lacks_funds and each.key_number == number for each in tries)
        if number >= present and not is_spent:
            return


def _require_spent_tries_ended(marker: str, facts: list[PayoutFact]) -> None:
    """One that is pending again may yet pay, or may be an old row. Only a later read can tell."""
    pending = {fact.id for fact in facts if fact.status == "pending"}
    if pending and (call := Operation.objects.filter(id=marker, status__in=UNRESOLVED).first()):
        for name in pending.intersection(call.unfunded_tries):
            # With a time to wait, not even a resend goes ahead.
            raise Unavailable(_TRIED_AGAIN(id=name), clock.back_off(0).total_seconds())


def fetch_transfer(transfer: Refund | Payout, source: str) -> None:
    if isinstance(transfer, Payout) or transfer.by_payout:
        # Not only the kept one: before a restore, another may have been the one that it drew on.
        paid = Payment.objects.filter(provider=transfer.provider, status=PaymentStatus.SUCCEEDED)
        paid = paid.filter(order=transfer.order_id) if transfer.order_id else paid.none()
        payment_ids = list(paid.values_list("provider_id", flat=True))
        fetch_payouts(transfer.provider, transfer.marker, transfer.provider_id, source, payment_ids)
    elif transfer.provider_id:
        fetch_refund(transfer.provider, transfer.provider_id, source)
    else:
        fetch_refunds(transfer.payment, source)


def fetch_operation(operation: Operation, source: str) -> None:
    """Look for what an operation did, if it did anything."""
    if operation.attempt:
        fetch_attempt(operation.attempt, source)
    elif operation.payment:
        fetch_payment(operation.payment, source)
    elif transfer := operation.refund or operation.payout:
        fetch_transfer(transfer, source)


def fetch_latest_attempts(order: Order, source: str) -> None:
    """What the customer's return does. The answer comes from the provider, never the URL."""
    watched = order.attempts.filter(due_at__isnull=False)
    for attempt in sorted(watched, key=lambda attempt: -attempt.place)[:2]:
        with suppress(Unavailable):
            fetch_attempt(attempt, source)


def check_transfer(transfer: Refund | Payout, source: str) -> None:
    """As `fetch_transfer`, for a person: where only a statement shows a refund, that is read."""
    try:
        fetch_transfer(transfer, source)
    except LookUpNotAllowed:
        if isinstance(transfer, Payout) or transfer.by_payout:
            raise
        _check_refunds(transfer.payment, source)


def _check_refunds(payment: Payment, source: str) -> None:
    with waiting_at_most(_SEARCH_SECONDS):
        search_refunds(payment, source)


def fetch_order(order: Order, source: str) -> list[Said]:
    """Look up everything about an order. Returns what could not be checked, and why."""
    unchecked: list[Said] = []

    def attempt_to(check: Callable[[], object], otherwise: Sentence, provider: str) -> None:
        try:
            check()
        except Unavailable as error:
            what = otherwise(provider=account(provider))
            unchecked.append(joined([what, why_unavailable(error)]))

    for attempt in order.attempts.all():
        attempt_to(partial(fetch_attempt, attempt, source), _LINK_UNCHECKED, attempt.provider)
    for payment in order.payments.exclude(provider=EXTERNAL):
        at = payment.provider
        attempt_to(partial(fetch_payment, payment, source), _PAYMENT_UNCHECKED, at)
        attempt_to(partial(_check_refunds, payment, source), _REFUNDS_UNCHECKED, at)
        attempt_to(partial(fetch_disputes, payment, source), _DISPUTES_UNCHECKED, at)
    for refund in order.refunds.filter(status=TransferStatus.PENDING).exclude(provider_id=""):
        attempt_to(partial(check_transfer, refund, source), _REFUNDS_UNCHECKED, refund.provider)
    by_payout = order.refunds.filter(destination__isnull=False)
    payouts: list[Refund | Payout] = [*order.payouts.all(), *by_payout]
    for payout in payouts:
        attempt_to(partial(check_transfer, payout, source), _PAYOUT_UNCHECKED, payout.provider)
    return list(dict.fromkeys(unchecked))
