"""Calls that change something at a provider: looking, deciding, claiming, sending, recording."""

from payments.services.dispatch.forecast import Foreseen, foresee, waiting_calls
from payments.services.dispatch.outcomes import fail_operation
from payments.services.dispatch.policy import Drop, Send, Wait
from payments.services.dispatch.records import Supposing
from payments.services.dispatch.review import foresee_wait
from payments.services.dispatch.sender import send_operation, wait_for_reply

__all__ = [
    "Drop",
    "Foreseen",
    "Send",
    "Supposing",
    "Wait",
    "fail_operation",
    "foresee",
    "foresee_wait",
    "send_operation",
    "wait_for_reply",
    "waiting_calls",
]
