"""Calls that change something at a provider: looking, deciding, claiming, sending, recording."""

from payments.services.dispatch.controls import change_behind, counted_beside
from payments.services.dispatch.forecast import Foreseen, foresee, waiting_calls
from payments.services.dispatch.funds import Funding, funding_of
from payments.services.dispatch.outcomes import fail_operation
from payments.services.dispatch.policy import Drop, Send, Wait
from payments.services.dispatch.records import Supposing
from payments.services.dispatch.review import foresee_wait
from payments.services.dispatch.sender import send_operation, wait_for_reply
from payments.services.dispatch.top_ups import check_funds

__all__ = [
    "Drop",
    "Foreseen",
    "Funding",
    "Send",
    "Supposing",
    "Wait",
    "change_behind",
    "check_funds",
    "counted_beside",
    "fail_operation",
    "foresee",
    "foresee_wait",
    "funding_of",
    "send_operation",
    "wait_for_reply",
    "waiting_calls",
]
