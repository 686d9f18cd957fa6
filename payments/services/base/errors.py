"""The two ways in which a use-case says no. Each carries a sentence, for staff to read too."""

from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.sentences import Said, Sentence, account, quoted

_NO_ANSWER_YET = Sentence(
    "provider.no_answer_yet",
    "%(provider)s has not answered, so the order stays as it is. Try again later.",
    plain="There is no answer from %(provider)s yet. Retry with the same Idempotency-Key.",
)
_IN_PROGRESS = Sentence(
    "order.payment_in_progress",
    "A payment for this order is in progress, so it stays as it is. Try again in a few minutes.",
    plain="A payment for this order is in progress. Retry with the same Idempotency-Key.",
)
_NOT_ALLOWED = Sentence(
    "provider.not_allowed",
    "PayOnce cannot look this up at the provider (%(cause)s).",
    plain="%(cause)s",
)
_UNTRUSTED = Sentence(
    "provider.untrusted",
    "The provider gave no answer that can be trusted (%(cause)s).",
    plain="%(cause)s",
)


class Invalid(Exception):
    """The request is malformed. Once it is mended, the same request key serves."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field = field
        self.cause = cause


class Refusal(Exception):
    """A decision, with a stable code. With `retry_after` it holds only for now."""

    def __init__(self, code: str, detail: str, *, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.retry_after = retry_after


def provider_unavailable(provider: str, retry_after: int = 2) -> Refusal:
    detail = _NO_ANSWER_YET(provider=account(provider))
    return Refusal("provider_unavailable", detail, retry_after=retry_after)


def payment_in_progress() -> Refusal:
    return Refusal("payment_in_progress", _IN_PROGRESS(), retry_after=5)


def too_much(detail: Said) -> Refusal:
    return Refusal("amount_exceeds_refundable", detail)


def why_unavailable(error: Unavailable) -> Said:
    """Our words for the kind of failure, around the adapter's technical cause."""
    frame = _NOT_ALLOWED if isinstance(error, LookUpNotAllowed) else _UNTRUSTED
    return frame(cause=quoted(error.args[0]))
