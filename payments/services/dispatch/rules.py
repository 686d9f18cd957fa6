"""When an operation may be sent. The adapters declare the rules; no provider is named here."""

from datetime import datetime

from payments.models import Operation, Seller
from payments.providers.interface import Resend
from payments.providers.registry import ADAPTERS
from payments.providers.requests import (
    CancelAuthorization,
    Capture,
    CloseLink,
    SendPayout,
    SendRefund,
    StartPayment,
)
from payments.services.base import clock
from payments.services.base.installation import is_paused

MOVES_MONEY = (SendRefund.kind, SendPayout.kind)
# The object's own state stops a second effect, so these are read back and repeated.
READ_BACK = (CloseLink.kind, Capture.kind, CancelAuthorization.kind)

# A request that we gave up on can still be running at the provider well past our deadline.
_IN_FLIGHT_LEASES = 5


def resend_rule(operation: Operation, now: datetime) -> Resend | None:
    """The rule under which an unknown operation can still be resent, if there is one."""
    rules = ADAPTERS[operation.provider].rules
    rule = {
        StartPayment.kind: rules.resend_start,
        SendRefund.kind: rules.resend_refund,
        SendPayout.kind: rules.resend_payout,
    }.get(operation.kind, Resend())
    if rule is None or operation.key_spent:
        return None
    if rule.window and operation.first_sent_at and now - operation.first_sent_at > rule.window:
        return None
    return rule


def may_resend(operation: Operation, now: datetime, looked_at: datetime | None) -> bool:
    rule = resend_rule(operation, now)
    if rule is None or not rule.only_if_absent:
        return rule is not None
    # An empty look-up proves nothing while a send may be in flight.
    return (
        looked_at is not None
        and operation.last_sent_at is not None
        and looked_at - operation.last_sent_at > clock.leases(_IN_FLIGHT_LEASES)
    )


def is_held(operation: Operation) -> bool:
    """Whether a person has paused this money."""
    if operation.kind not in MOVES_MONEY:
        return False
    seller = operation.payout.seller if operation.payout else None
    if seller and seller.payouts == Seller.Payouts.PAUSED:
        return True
    return is_paused()
