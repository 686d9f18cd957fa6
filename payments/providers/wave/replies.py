"""Telling Wave's successes, refusals and other errors apart."""

from payments.providers.adapter import refusal
from payments.providers.documents import Document
from payments.providers.http import Reply
from payments.providers.interface import Unavailable
from payments.providers.outcomes import Outcome, Refused, Unknown


def is_done(reply: Reply) -> bool:
    """Success has no body. A proxy's page under a 200 is not Wave's word."""
    return reply.ok and reply.body.strip() in (b"", b"{}", b"null")


def code_and_message(reply: Reply) -> tuple[str, str]:
    """Wave documents three shapes of error, and some of its clients read one inside `error`."""
    nested = reply.document.child("error")
    error = nested if nested.fields else reply.document
    code = error.label("code") or error.label("error_code") or error.label("error")
    message = error.prose("message") or error.prose("error_message") or code
    details = error.rows("details") if isinstance(error.get("details"), list) else []
    return code, ": ".join([message, *(detail.prose("msg") for detail in details[:1])])


def complaint(reply: Reply) -> str:
    return f"Wave answered HTTP {reply.status}: {code_and_message(reply)[1]}"


def document(reply: Reply) -> Document:
    if not reply.ok:
        raise Unavailable(complaint(reply))
    return reply.document


def failure(reply: Reply) -> Outcome:
    code, message = code_and_message(reply)
    if not code:
        return Unknown(f"HTTP {reply.status} with a body that Wave does not document")
    if code == "checkout-refund-failed" and reply.status == 409:
        return Refused(code, message)
    return refusal(reply, code, message)
