"""Telling Flutterwave's successes, refusals and other errors apart."""

import re

from payments.providers.adapter import refusal
from payments.providers.documents import Document, Unreadable
from payments.providers.flutterwave.objects import code_for
from payments.providers.http import Reply
from payments.providers.interface import LookUpNotAllowed
from payments.providers.outcomes import NotSent, Outcome


def is_error(reply: Reply) -> bool:
    return reply.status >= 400 and reply.document.label("status") == "error"


def is_missing(reply: Reply, noun: str) -> bool:
    words = rf"no {noun} (was )?found|{noun} not found"
    return is_error(reply) and bool(re.search(words, cause_of(reply), re.IGNORECASE))


def require_access(reply: Reply, things: str) -> None:
    if is_error(reply) and "unauthorized" in cause_of(reply).lower():
        raise LookUpNotAllowed(f"Flutterwave does not let this account look up its {things}")


def cause_of(reply: Reply) -> str:
    """The true cause is in `data` or `errors`, under a message that says nothing."""
    error = reply.document
    details = error.rows("errors") if isinstance(error.get("errors"), list) else []
    causes = "; ".join(detail.prose("message") for detail in details[:3])
    return error.prose("data") or causes or error.prose("message")


def envelope(reply: Reply) -> Document:
    if reply.ok and reply.document.label("status") == "success":
        return reply.document
    raise Unreadable(f"Flutterwave answered HTTP {reply.status}: {cause_of(reply)}")


def failure(reply: Reply) -> Outcome:
    cause = cause_of(reply)
    if "partial refund is currently processing" in cause:
        return NotSent(cause, retry_after_seconds=120)
    return refusal(reply, code_for(cause), cause)
