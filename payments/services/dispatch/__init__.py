"""Calls that change something at a provider: looking, deciding, claiming, sending, recording."""

from payments.services.dispatch.outcomes import fail_operation
from payments.services.dispatch.review import foresee_wait
from payments.services.dispatch.sender import send_operation, wait_for_reply

__all__ = ["fail_operation", "foresee_wait", "send_operation", "wait_for_reply"]
