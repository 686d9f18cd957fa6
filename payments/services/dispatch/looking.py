"""The look-ups that come before a decision, so that the position is as true as we can make it."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q

from payments.models import CatchUp, Operation, Payment, Payout, Recovery, Refund, Transfer
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.registry import rules_of
from payments.providers.requests import SendPayout
from payments.reasons import Failure
from payments.services.base import clock
from payments.services.intents import operations
from payments.services.intents.funds import draws_on_balance
from payments.services.sync import (
    fetch_operation,
    fetch_payment,
    fetch_repayments,
    fetch_transfer,
    fresh_funds,
    search_refunds,
)
from payments.states import OperationStatus, PaymentStatus

_SOURCE = "look-up"
# How long a payout that a person gave up on is looked for. Reconciliation looks as far back.
_MAY_TURN_UP_WITHIN = timedelta(days=31)


@dataclass(frozen=True)
class Look:
    began_at: datetime | None = None  # None unless every look-up that was needed has answered
    kept_is_unreadable: bool = False


def look_before_deciding(operation: Operation) -> Look:
    """Raises `Unavailable` if a look-up that a send needs gets no answer."""
    began_at = clock.now()
    unknown = operation.status == OperationStatus.UNKNOWN
    moves_money = operation.kind in operations.MOVES_MONEY
    # Money is looked for even before its first send: a restore may have made us forget that.
    if unknown or moves_money:
        _search(operation)
    if unknown and moves_money and not rules_of(operation.provider).resend_of(operation.kind):
        return Look()  # nothing in its position could let it be sent again
    kept_is_unreadable = False
    if moves_money and operations.unresolved(Operation.objects.filter(id=operation.id)).exists():
        if operation.refund:
            _read_payment_position(operation.refund, is_resend=unknown)
            kept_is_unreadable = not _read_kept_payment(operation.refund)
        elif operation.payout:
            _read_doubtful_payouts(operation.payout)
            _read_source_of_share(operation.payout, is_first_try=operation.tries == 1)
        if not unknown and draws_on_balance(operation):
            fresh_funds(operation.provider, operation.parameters["currency"])
    return Look(began_at, kept_is_unreadable)


def kept_payment_of(refund: Refund) -> Payment | None:
    """For the automatic refund of a surplus, the payment that pays its order."""
    if refund.origin != Transfer.Origin.AUTOMATIC:
        return None
    payments = Payment.objects.filter(order_id=refund.order_id, status=PaymentStatus.SUCCEEDED)
    return payments.filter(role=Payment.Role.KEPT).first()


def _search(operation: Operation) -> None:
    """For a refund this lists all those of its payment, the doubtful ones included."""
    try:
        fetch_operation(operation, _SOURCE)
    except LookUpNotAllowed:
        return
    except Unavailable as error:
        # A safe resend needs no search, and may get through where the search did not.
        is_resend = operation.status == OperationStatus.UNKNOWN and not error.retry_after_seconds
        if not is_resend or _may_have_a_forgotten_key(operation):
            raise


def _may_have_a_forgotten_key(operation: Operation) -> bool:
    """A resend is safe only under the last key that was used, and a restore can forget that one."""
    keeps_its_key = operation.kind in rules_of(operation.provider).resend_after_no_funds
    if operation.kind != SendPayout.kind or keeps_its_key:
        return False
    # Lists that were not read cannot say that a restart was no restore.
    catch_ups = CatchUp.objects.filter(provider=operation.provider)
    unread = catch_ups.filter(Q(is_waived=True) | ~Q(not_checked={})).values("recovery")
    recoveries = Recovery.objects.filter(Q(ended_at=None) | Q(ended_at__gt=operation.created_at))
    return recoveries.filter(Q(is_restore=True) | Q(id__in=unread)).exists()


def _read_payment_position(refund: Refund, *, is_resend: bool) -> None:
    # A resend is how a lost reply is recovered while the provider's look-ups are down.
    with suppress(Unavailable) if is_resend else nullcontext():
        fetch_repayments(refund.payment, _SOURCE, refunds=False)
        # A provider's cap on refunds does not count its payouts, so only we can stop an excess.
        by_payout = refund.payment.refunds.filter(destination__isnull=False)
        for given_up in by_payout.filter(doubt=Transfer.Doubt.GIVEN_UP, reserved=False):
            fetch_transfer(given_up, _SOURCE)
        if refund.by_payout:
            with suppress(LookUpNotAllowed):
                search_refunds(refund.payment, _SOURCE)


def _read_kept_payment(refund: Refund) -> bool:
    """False if its provider cannot vouch for it."""
    if (kept := kept_payment_of(refund)) and not kept.is_external:
        fact = fetch_payment(kept, _SOURCE)
        if fact is None or fact.status != "succeeded":
            return False
        fetch_repayments(kept, _SOURCE, refunds=False)
        try:
            search_refunds(kept, _SOURCE)
        except LookUpNotAllowed:
            return False
    return True


def _read_doubtful_payouts(payout: Payout) -> None:
    """Those that we released without the provider's word may have gone out after all."""
    # Before a restore, even a superseded one may have been sent.
    tries = [
        earlier.id
        for earlier in payout.earlier_tries()
        if earlier.doubt or earlier.failure_code == Failure.SUPERSEDED
    ]
    given_up = Q(seller=payout.seller_id, currency=payout.currency, doubt=Transfer.Doubt.GIVEN_UP)
    lately = Q(failed_at__gte=clock.now() - _MAY_TURN_UP_WITHIN)
    doubtful = Payout.objects.filter(Q(id__in=tries) | given_up & lately, reserved=False)
    for earlier in doubtful.order_by("created_at"):
        try:
            fetch_transfer(earlier, _SOURCE)
        except Unavailable:
            # An unsent one is stopped so as to be paid elsewhere, when its provider never answers.
            unsent = earlier.failure_code in (Failure.WITHDRAWN, Failure.SUPERSEDED)
            if not unsent or earlier.provider == payout.provider:
                raise


def _read_source_of_share(payout: Payout, *, is_first_try: bool) -> None:
    """While a share waited, its payment may have been refunded or disputed unannounced."""
    if payout.origin != Transfer.Origin.AUTOMATIC:
        return
    kept = Payment.objects.filter(order=payout.order_id, role=Payment.Role.KEPT).first()
    if kept is None or kept.is_external:
        return
    # A process that froze records a payment long after it has read it.
    first_read_at = min(kept.created_at, kept.seen_at or kept.created_at)
    if is_first_try and clock.now() - first_read_at < clock.back_off(0):
        return
    # One provider's outage must not hold up the sellers who are paid at another.
    with suppress(Unavailable):
        fetch_repayments(kept, _SOURCE)
