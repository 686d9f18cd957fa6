"""Repeating a send on purpose, to learn whether a resend is as harmless as the rules say.

This is the one send that `decide` does not permit. So it is only for a check's own money, only
where PayOnce would resend by itself, and only once.
"""

import time
from dataclasses import replace

from django.db import transaction

from payments.models import Attempt, Case, Merchant, Operation, Payout, Refund
from payments.providers.facts import LinkFact, PayoutFact, RefundFact
from payments.providers.outcomes import Accepted, Outcome
from payments.providers.registry import SHARE_OF_LEASE, rules_of
from payments.providers.requests import CloseLink, StartPayment
from payments.sentences import Sentence, account, label
from payments.services.apply import Observation, apply_fact
from payments.services.base import clock
from payments.services.base.cases import close_cases
from payments.services.base.errors import Refusal
from payments.services.base.history import note
from payments.services.base.installation import is_paused
from payments.services.base.signs import is_recovering
from payments.services.dispatch import send_operation
from payments.services.intents import operations
from payments.services.sync import observe
from payments.states import OperationStatus

# Stored. No shop has a key of this merchant, so none hears of a check's money.
CHECK_MERCHANT = "PayOnce provider check"

CHECK_ENDED = Sentence("provider_check.ended", "The check of the provider has ended.")
FAILURE_TOLD = Sentence(
    "provider_check.failure_told", "It was a check of the provider, so no seller is owed it."
)
_NEVER_RESENT = Sentence(
    "provider_check.never_resent", "PayOnce never resends this call at %(provider)s."
)
_NOT_REPEATABLE = Sentence(
    "provider_check.not_repeatable",
    "Only a check's own call is repeated, if it was sent just once, lately, and accepted.",
)
_HELD = Sentence("provider_check.held", "A pause or a recovery holds outgoing money.")
_PAID_TWICE = Sentence(
    "provider_check.paid_twice",
    "A check of the provider repeated %(id)s on purpose, and the provider paid it again.",
)


def check_merchant() -> Merchant:
    return Merchant.objects.get_or_create(name=CHECK_MERCHANT)[0]


def repeat_send(operation: Operation, *, by: str) -> Outcome:
    """Send the stored request again. A second link is closed, and a second transfer booked."""
    seen = observe(operation.provider, "reply")
    deadline = time.monotonic() + clock.leases(SHARE_OF_LEASE).total_seconds()
    _claim(operation, by)
    outcome = seen.provider.send(operation.request, deadline)
    fact = outcome.fact if isinstance(outcome, Accepted) else None
    transfer = operation.refund or operation.payout
    if isinstance(fact, RefundFact | PayoutFact) and transfer and fact.id != transfer.provider_id:
        book_second_transfer(transfer, fact, seen, by=by)
    elif isinstance(fact, LinkFact) and operation.attempt and operation.kind == StartPayment.kind:
        _close_if_second(operation.attempt, fact)
    return outcome


def book_second_transfer(
    first: Refund | Payout, fact: RefundFact | PayoutFact, seen: Observation, *, by: str
) -> None:
    """As any money that we did not ask for, except that we know where it came from."""
    if isinstance(fact, RefundFact) and isinstance(first, Refund):
        fact = replace(fact, payment_id=first.payment.provider_id)
    with transaction.atomic():
        apply_fact(fact, seen)
        second = type(first).objects.get(provider=first.provider, provider_id=fact.id)
        resolution = _PAID_TWICE(id=first.id)
        close_cases(second.id, Case.Kind.UNMATCHED, resolution=resolution, by=by)
        if isinstance(first, Refund):  # the two may come to more than was paid
            close_cases(first.payment_id, Case.Kind.WRONG_AMOUNT, resolution=resolution, by=by)


@transaction.atomic(durable=True)
def _claim(operation: Operation, by: str) -> None:
    """The history has the repeat before the provider does."""
    resend = rules_of(operation.provider).resend_of(operation.kind)
    if resend is None:
        raise Refusal("never_resent", _NEVER_RESENT(provider=account(operation.provider)))
    if operation.kind in operations.MOVES_MONEY and (is_paused() or is_recovering()):
        raise Refusal("money_held", _HELD())
    once = Operation.objects.filter(id=operation.id, status=OperationStatus.ACCEPTED, sends=1)
    if resend.window:
        once = once.filter(first_sent_at__gt=clock.now() - resend.window)
    owner = operation.payout or operation.order
    if not (owner and owner.merchant == check_merchant() and once.update(sends=2)):
        raise Refusal("not_repeatable", _NOT_REPEATABLE())
    note(
        "staff.repeat_send",
        subject_id=operation.subject_id,
        order_id=operation.order_id,
        source=by,
        detail=label("call", operation.kind),
    )


def _close_if_second(attempt: Attempt, link: LinkFact) -> None:
    is_the_first = (link.id, link.url) == (attempt.provider_id, attempt.url)
    if not is_the_first and rules_of(attempt.provider).closes_links:
        key = attempt.order.merchant.derive("close second", attempt.order.reference, attempt.number)
        request = CloseLink(key=str(key), link_id=link.id, url=link.url)
        closing = operations.queue(request, attempt, head_start=clock.back_off(0))
        send_operation(closing.id, eager=True)
