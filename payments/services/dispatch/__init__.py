"""Calls that change something at a provider: deciding, claiming, sending, recording."""

from payments.services.dispatch.outcomes import fail_operation
from payments.services.dispatch.rules import MOVES_MONEY
from payments.services.dispatch.sender import send_operation, wait_for_reply

__all__ = ["MOVES_MONEY", "fail_operation", "send_operation", "wait_for_reply"]
