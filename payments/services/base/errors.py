"""The two ways in which a use-case says no."""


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
    return Refusal(
        "provider_unavailable",
        f"There is no answer from {provider} yet. Retry with the same Idempotency-Key.",
        retry_after=retry_after,
    )


def payment_in_progress() -> Refusal:
    return Refusal(
        "payment_in_progress",
        "A payment for this order is in progress. Retry with the same Idempotency-Key.",
        retry_after=5,
    )


def too_much(detail: str) -> Refusal:
    return Refusal("amount_exceeds_refundable", detail)
