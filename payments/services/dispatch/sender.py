"""The one sender, for every kind of operation and every provider.

It commits `sending`, calls with no transaction open, and commits the outcome. Only the claim's
owner may send, but evidence is applied whoever brings it, however late.
"""

import time
from uuid import UUID

from payments.logs import logging_ids
from payments.models import Attempt, Operation
from payments.providers.interface import Unavailable
from payments.providers.registry import SHARE_OF_LEASE
from payments.providers.threads import threads_are_short
from payments.services.base import clock
from payments.services.dispatch import claims, outcomes
from payments.services.dispatch.looking import Look, look_before_deciding
from payments.services.dispatch.review import review
from payments.services.sync import observe
from payments.states import OperationStatus


def send_operation(operation_id: UUID | str, *, eager: bool = False) -> Attempt | None:
    """Take a due operation one step further. If that gets a new link, returns its attempt.

    `eager` skips the back-off, for a waiting customer.
    """
    # A link that was never asked for needs no look-up, so it is claimed straight away.
    untried = claims.untried_link_call(operation_id) if eager else None
    operation = untried or claims.take_up(operation_id, eager=eager)
    if operation is None:
        return None
    with logging_ids(order=operation.order_id, operation=operation.id):
        try:
            return _send(operation, None if untried else look_before_deciding(operation))
        except Unavailable as error:
            claims.postpone(operation, error)
            review(operation.id)
            return None


def wait_for_reply(operation_id: UUID, until: float) -> Operation:
    """The operation, once another process's call has returned or `time.monotonic` is `until`."""
    while True:
        operation = Operation.objects.get(id=operation_id)
        is_in_flight = operation.status == OperationStatus.SENDING
        if not is_in_flight or time.monotonic() >= until or threads_are_short():
            return operation
        time.sleep(0.05)


def _send(operation: Operation, look: Look | None) -> Attempt | None:
    # Counted from before the claim, so a process frozen anywhere after it sends nothing late.
    deadline = time.monotonic() + clock.leases(SHARE_OF_LEASE).total_seconds()
    seen = observe(operation.provider, "reply")
    claimed = claims.claim(operation, look) if look else claims.claim_link_call(operation, seen.at)
    if claimed is None:
        return None
    if outcomes.record(claimed, seen.provider.send(claimed.request, deadline), seen):
        return claimed.attempt
    review(operation.id)
    return None
