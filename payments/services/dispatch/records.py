"""Putting an operation to `decide`: reading its position and its rules from the database.

The caller holds the operation's locks, which are the position's. Cases and history are not read.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from payments.models import (
    Finding,
    Operation,
    Payment,
    Payout,
    Recovery,
    Refund,
    Seller,
    Split,
    Transfer,
)
from payments.providers.registry import rules_of
from payments.services.base import clock
from payments.services.base.installation import is_paused
from payments.services.base.signs import is_recovering
from payments.services.dispatch.controls import day_limit_on, new_destination_of
from payments.services.dispatch.funds import funds_for
from payments.services.dispatch.looking import Look, kept_payment_of
from payments.services.dispatch.policy import Call, Decision, SendRules, decide
from payments.services.dispatch.position import (
    KeptPayment,
    Outflow,
    PaymentPosition,
    Position,
    SellerPosition,
)
from payments.services.intents import operations, outgoing
from payments.services.splits import balance_of, unconfirmed_automatic_payouts, unsent_payouts
from payments.states import DisputeStatus, OperationStatus


@dataclass(frozen=True)
class Supposing:
    """How a forecast's world differs from the present one."""

    resumed: bool = False
    recovered: bool = False
    gone: int = 0  # of the position, in unsent transfers that would leave first
    drawn: int = 0  # of the provider's balance, likewise


AS_IT_IS = Supposing()


def decision_on(
    operation: Operation,
    look: Look,
    now: datetime,
    supposing: Supposing = AS_IT_IS,
    *,
    to_claim: bool = False,
) -> Decision:
    position: Position | None = None
    if operation.refund:
        position = _payment_position(operation.refund, look)
    elif operation.payout and operation.payout.seller:
        position = _seller_position(operation.payout, operation.payout.seller)
    # Registering a recipient moves no money, so a lost reply leaves its payout unsent.
    sent = operation.status == OperationStatus.UNKNOWN and not operations.is_unsent(operation)
    call = Call(
        first_sent_at=operation.first_sent_at or now if sent else None,
        sends=operation.sends,
        key_spent=operation.key_spent,
        looked_at=look.began_at,
    )
    rules = _resend_rules(operation)
    if position:
        gone, day_limit = position.gone + supposing.gone, day_limit_on(operation)
        refunds_at = operation.provider if operation.refund else ""
        recovering = not supposing.recovered and is_recovering(refunds_at=refunds_at)
        paused = not supposing.resumed and is_paused()
        rules = replace(rules, is_paused=paused, is_recovering=recovering)
        # Last, because all the account's payouts wait for this lock.
        if funds := funds_for(operation, now, lock=to_claim):
            funds = replace(funds, available=funds.available - supposing.drawn)
        position = replace(position, gone=gone, day_limit=day_limit, funds=funds)
    return decide(call, position, rules, now)


def _resend_rules(operation: Operation) -> SendRules:
    resend = rules_of(operation.provider).resend_of(operation.kind)
    return SendRules(
        lease=clock.leases(1),
        can_resend=resend is not None,
        resend_window=resend.window if resend else None,
    )


def _payment_position(refund: Refund, look: Look) -> PaymentPosition:
    payment = refund.payment
    counted = payment.refunds.filter(reserved=True, currency=payment.currency).exclude(id=refund.id)
    # One that is still unsent has its own decision to come, which will count this one.
    gone = counted.exclude(operations__status=OperationStatus.QUEUED)
    charged_back = payment.disputes.filter(reserved=True).values_list("amount", flat=True)
    owed = payment.amount - sum(charged_back)
    kept = kept_payment_of(refund)
    return PaymentPosition(
        amount=refund.amount,
        asked_at=refund.created_at,
        is_automatic=refund.origin == Transfer.Origin.AUTOMATIC,
        owed=owed,
        gone=sum(gone.values_list("amount", flat=True)),
        in_doubt=owed if payment.unexplained else 0,
        others=_outflows(counted, outgoing.ids_of_other_tries(refund), _repeats(refund, counted)),
        received_at=payment.created_at,
        retries_failure_at=_replaceable_since(refund.retry_of) if refund.retry_of else None,
        kept=_kept_payment(kept, look) if kept else None,
    )


def _replaceable_since(failed: Transfer) -> datetime | None:
    """A shop may have tired of a stuck refund, and replaced it, before a person gave it up."""
    return failed.created_at if failed.doubt == Transfer.Doubt.GIVEN_UP else failed.failed_at


def _kept_payment(kept: Payment, look: Look) -> KeptPayment:
    return KeptPayment(
        is_readable=not (kept.unexplained or look.kept_is_unreadable),
        is_disputed=kept.disputes.exclude(status=DisputeStatus.WON).exists(),
        refunds=_outflows(kept.refunds.filter(reserved=True)),
    )


def _seller_position(payout: Payout, seller: Seller) -> SellerPosition:
    balance = balance_of(seller.id, payout.currency)
    unsent = list(unsent_payouts(seller.id, payout.currency).exclude(id=payout.id))
    automatic = payout.origin == Transfer.Origin.AUTOMATIC
    tries = outgoing.ids_of_other_tries(payout)
    # A seller's payouts are too many to read, and only these bear on the rules.
    lately = Q(seller=seller, currency=payout.currency, surfaced_at__gte=payout.created_at)
    counted = Payout.objects.filter(reserved=True).exclude(id=payout.id)
    requested = counted.filter(seller=seller, currency=payout.currency)
    repeats = [] if automatic else _repeats(payout, requested)
    others = counted.filter(Q(id__in=[*tries, *repeats]) | lately)
    doubtful = _shares_in_doubt(seller, payout.currency)
    own_is_doubtful = automatic and payout.order_id in doubtful
    return SellerPosition(
        amount=payout.amount,
        asked_at=payout.created_at,
        is_automatic=automatic,
        owed=balance.earned,
        gone=balance.paid_out - sum(each.amount for each in [payout, *unsent]),
        in_doubt=balance.earned if own_is_doubtful else sum(doubtful.values()),
        others=_outflows(others, tries, repeats),
        is_paused=seller.payouts == Seller.Payouts.PAUSED,
        has_moved=(seller.provider, seller.destination) != (payout.provider, payout.destination),
        taken_back=_taken_back(payout, seller, -balance.automatic) if automatic else 0,
        new_destination=new_destination_of(payout),
    )


def _shares_in_doubt(seller: Seller, currency: str) -> dict[str, int]:
    """By order, the seller's shares of payments that a provider marks without explanation."""
    marked = Payment.objects.filter(unexplained=True, role=Payment.Role.KEPT, currency=currency)
    splits = Split.objects.filter(order__in=marked.values("order"), seller=seller, released=True)
    return dict(splits.values_list("order_id", "owed"))


def _taken_back(payout: Payout, seller: Seller, shortfall: int) -> int:
    """This payout's part of the shortfall. It falls first on those whose own share has shrunk."""
    if shortfall <= 0:
        return 0
    rivals = list(unconfirmed_automatic_payouts(seller.id, payout.currency).exclude(id=payout.id))
    splits = Split.objects.filter(
        seller=payout.seller_id, order__in=[each.order_id for each in [payout, *rivals]]
    )
    share = dict(splits.values_list("order_id", "owed"))

    def shrunk_by(each: Payout) -> int:
        return max(each.amount - share.get(each.order_id or "", 0), 0)

    return shortfall if shrunk_by(payout) else max(shortfall - sum(map(shrunk_by, rivals)), 0)


def _repeats(transfer: Transfer, others: QuerySet[Refund] | QuerySet[Payout]) -> list[str]:
    """The later requests that the shop made in the recovery from a restore of this transfer."""
    restores = Recovery.objects.filter(is_restore=True, noticed_at__gt=transfer.created_at)
    if (restore := restores.order_by("id").last()) is None:
        return []
    later = others.filter(
        origin=Transfer.Origin.REQUESTED,
        created_at__gt=max(transfer.created_at, restore.records_end_at),
        created_at__lt=restore.ended_at or clock.now(),
    )
    return list(later.values_list("id", flat=True))


def _outflows(
    transfers: Iterable[Transfer], tries: Container[str] = (), repeats: Container[str] = ()
) -> tuple[Outflow, ...]:
    transfers = list(transfers)
    forgotten = [each.id for each in transfers if each.doubt == Transfer.Doubt.FORGOTTEN]
    sent_at = dict(
        Finding.objects.filter(subject_id__in=forgotten).values_list("subject_id", "occurred_at")
    )
    return tuple(
        Outflow(
            amount=transfer.amount,
            asked_at=transfer.created_at,
            is_same_debt=transfer.id in tries,
            is_ours=transfer.was_asked_for,
            may_revive=transfer.may_revive,
            surfaced_at=transfer.surfaced_at,
            forgotten_since=_asked_by(transfer, sent_at.get(transfer.id)),
            may_be_a_repeat=transfer.id in repeats,
        )
        for transfer in transfers
    )


def _asked_by(transfer: Transfer, sent_at: datetime | None) -> datetime | None:
    """The latest that a forgotten transfer can have been asked for. Providers cut off fractions."""
    return sent_at and min(sent_at + timedelta(seconds=1), transfer.created_at)
