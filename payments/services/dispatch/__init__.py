"""Calls that change something at a provider: looking, deciding, claiming, sending, recording."""

from payments.services.dispatch.outcomes import fail_operation
from payments.services.dispatch.policy import Drop, Send
from payments.services.dispatch.review import decision_after_recovery, foresee_wait
from payments.services.dispatch.sender import send_operation, wait_for_reply

__all__ = [
    "Drop",
    "Send",
    "decision_after_recovery",
    "fail_operation",
    "foresee_wait",
    "send_operation",
    "wait_for_reply",
]
