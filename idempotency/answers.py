"""Responses as they are stored and replayed."""

from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple, cast

from asgiref.sync import async_to_sync
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

REPLAYED = "Idempotent-Replayed"
MAX_STREAM_BYTES = 16 * 1024 * 1024

# The request was malformed, misdirected, not allowed or too soon: nothing was decided, and the
# same key must work once that is mended.
UNDECIDED = frozenset(
    {400, 401, 403, 404, 405, 406, 407, 408, 411, 413, 414, 415, 416, 417}
    | {421, 425, 426, 428, 429, 431}
)


class Answer(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes

    @classmethod
    def of(cls, response: HttpResponseBase) -> "Answer":
        body = read_whole(response)
        return cls(response.status_code, headers_of(response), body)

    def replay(self) -> HttpResponse:
        response = HttpResponse(self.body, status=self.status)
        del response["Content-Type"]
        for name, value in self.headers:
            response[name] = value
        response[REPLAYED] = "true"
        return response


def says_not_yet(response: HttpResponseBase) -> bool:
    return response.status_code >= 500 or response.has_header("Retry-After")


def is_decision(refusal: HttpResponseBase) -> bool:
    return refusal.status_code not in UNDECIDED and not says_not_yet(refusal)


def is_failure(response: HttpResponseBase) -> bool:
    """A server error that, unlike a 503 or a Retry-After, does not invite another try."""
    status = response.status_code
    return status >= 500 and status != 503 and not response.has_header("Retry-After")


def headers_of(response: HttpResponseBase) -> list[tuple[str, str]]:
    return [pair for pair in response.items() if pair[0].lower() != "set-cookie"]


def read_whole(response: HttpResponseBase) -> bytes:
    """The body, rendered or read to the end of its stream. The response can still be sent."""
    if not isinstance(response, StreamingHttpResponse):
        if render := getattr(response, "render", None):
            render()
        return cast(HttpResponse, response).content
    chunks = response.streaming_content
    if isinstance(chunks, Iterable):
        body = _read(chunks)
        response.streaming_content = [body]
    else:
        body = async_to_sync(_read_async)(chunks)
        response.streaming_content = _one_chunk(body)
    return body


async def _one_chunk(body: bytes) -> AsyncIterator[bytes]:
    yield body


def _read(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        _append(body, chunk)
    return bytes(body)


async def _read_async(chunks: AsyncIterator[bytes]) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        _append(body, chunk)
    return bytes(body)


def _append(body: bytearray, chunk: bytes) -> None:
    body += chunk
    if len(body) > MAX_STREAM_BYTES:
        raise ImproperlyConfigured(
            f"A stream past {MAX_STREAM_BYTES} bytes cannot be stored for replay. "
            "Give its view Policy(exempt=True)."
        )
