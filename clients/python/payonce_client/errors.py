"""What a call can raise. Each keeps its arguments in `args`, so a job queue can pickle it."""

from payonce_client.objects import Fault
from payonce_client.reading import Json


class PayOnceError(Exception):
    pass


class ApiError(PayOnceError):
    """A final no. Go by `code`, which is stable; `detail` is for people."""

    def __init__(self, status: int, raw: Json) -> None:
        super().__init__(status, raw)
        self.status = status
        self.raw = raw
        self.code: str = raw["code"]
        self.detail: str = raw.get("detail", "")
        self.errors = [Fault.read(fault) for fault in raw.get("errors", ())]

    def __str__(self) -> str:
        return f"{self.status} {self.code}: {self.detail}"


class InvalidRequest(ApiError):
    """`errors` has each field and its cause."""


class NotAllowed(ApiError):
    """The API key is unknown or revoked, or lacks the scope."""


class NotFound(ApiError):
    pass


class Conflict(ApiError):
    """The request is well formed, and the answer is no."""


class Unavailable(PayOnceError):
    """A read got no answer in time. It changed nothing."""


class OutcomeUnknown(PayOnceError):
    """A POST got no final answer. Never take this for a failure."""

    def __init__(self, call: str, idempotency_key: str, cause: str) -> None:
        super().__init__(call, idempotency_key, cause)
        self.call = call
        self.idempotency_key = idempotency_key
        self.cause = cause

    def __str__(self) -> str:
        return (
            f"The outcome of {self.call} is unknown: it may have taken effect, or may still. "
            "To find out safely, make the same call again with "
            f"idempotency_key={self.idempotency_key!r}. Never ask again under a new reference. "
            f"The last try ended in {self.cause}"
        )


class InvalidEvent(PayOnceError):
    """The delivery is not one that PayOnce signed in the last five minutes."""


_BY_STATUS: dict[int, type[ApiError]] = {
    400: InvalidRequest,
    401: NotAllowed,
    403: NotAllowed,
    404: NotFound,
    409: Conflict,
    422: Conflict,
}


def api_error(status: int, problem: Json) -> ApiError:
    return _BY_STATUS.get(status, ApiError)(status, problem)
