"""The one sender, for every kind of operation and every provider.

It commits `sending`, calls with no transaction open, and commits the outcome. Only the claim's
owner may send, but evidence is applied whoever brings it, however late.
"""

import time
from uuid import UUID

from payments.logs import logging_ids
from payments.models import Operation
from payments.providers.interface import Unavailable
from payments.providers.registry import SHARE_OF_LEASE
from payments.providers.threads import threads_are_short
from payments.services.base import clock
from payments.services.dispatch import claims, outcomes
from payments.services.dispatch.looking import look_before_deciding
from payments.services.dispatch.review import review
from payments.services.sync import observe
from payments.states import OperationStatus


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
            review(operation.id)


def wait_for_reply(operation_id: UUID, until: float) -> Operation:
    """The operation, once another process's call has returned or `time.monotonic` is `until`."""
    while True:
        operation = Operation.objects.get(id=operation_id)
        if operation.status != OperationStatus.SENDING or time.monotonic() >= until:
            return operation
        if threads_are_short():
            return operation
        time.sleep(0.05)


def _look_then_send(operation: Operation) -> None:
    look = look_before_deciding(operation)
    # Counted from before the claim, so a process frozen anywhere after it sends nothing late.
    deadline = time.monotonic() + clock.leases(SHARE_OF_LEASE).total_seconds()
    seen = observe(operation.provider, "reply")
    if claimed := claims.claim(operation, look):
        outcomes.record(claimed, seen.provider.send(claimed.request, deadline), seen)
        review(operation.id)
