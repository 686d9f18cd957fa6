"""The one sender, for every kind of operation and every provider.

It commits `sending`, calls with no transaction open, and commits the outcome. Only the claim's
owner may send, but evidence is applied whoever brings it, however late.
"""

import time
from datetime import datetime
from uuid import UUID

from payments.logs import logging_ids
from payments.models import Operation, Transfer
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.registry import SHARE_OF_LEASE
from payments.services.base import clock
from payments.services.dispatch import claims, outcomes
from payments.services.dispatch.rules import MOVES_MONEY
from payments.services.dispatch.surplus import kept_payment_is_intact
from payments.services.sync import fetch_operation, observe
from payments.states import OperationStatus

_SOURCE = "sender"


def send_operation(operation_id: UUID | str, *, eager: bool = False) -> None:
    """Take a due operation one step further. `eager` skips the back-off, for a waiting customer."""
    operation = claims.take_up(operation_id, eager=eager)
    if operation is None:
        return
    with logging_ids(order=operation.order_id, operation=operation.id):
        try:
            _look_then_send(operation)
        except Unavailable as error:
            claims.postpone(operation, error)
        outcomes.review(operation.id)


def wait_for_reply(operation_id: UUID, until: float) -> Operation:
    """The operation, once another process's call has returned or `time.monotonic` is `until`."""
    while True:
        operation = Operation.objects.get(id=operation_id)
        if operation.status != OperationStatus.SENDING or time.monotonic() >= until:
            return operation
        time.sleep(0.05)


def _look_then_send(operation: Operation) -> None:
    looked_at = _look_first(operation)
    if operation.status == OperationStatus.QUEUED and (refund := operation.refund):
        automatic = refund.origin == Transfer.Origin.AUTOMATIC
        if automatic and not kept_payment_is_intact(refund, _SOURCE):
            outcomes.withdraw(operation, "kept_payment_not_intact")
            return
    # Counted from before the claim, so a process frozen anywhere after it sends nothing late.
    deadline = time.monotonic() + clock.leases(SHARE_OF_LEASE).total_seconds()
    seen = observe(operation.provider, "reply")
    claimed = claims.claim(operation, looked_at)
    if claimed:
        outcome = seen.provider.send(claimed.request, deadline)
        outcomes.record(claimed, outcome, seen)


def _look_first(operation: Operation) -> datetime | None:
    """Look for an earlier send's result. Returns when, or None if there was no look-up.

    Outgoing money is looked for even before its first send: after a database restore, we may
    have sent it and forgotten.
    """
    unknown = operation.status == OperationStatus.UNKNOWN
    if not unknown and operation.kind not in MOVES_MONEY:
        return None
    looked_at = clock.now()
    try:
        fetch_operation(operation, "look-up")
    except LookUpNotAllowed:
        return None
    except Unavailable as error:
        # A safe resend needs no look-up, and may get through where the look-up did not.
        if unknown and not error.retry_after_seconds:
            return None
        raise
    return looked_at
