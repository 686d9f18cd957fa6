"""Keeping a streamed answer while it is sent, so that the first request is not held up."""

import logging
from collections.abc import AsyncIterator, Iterable, Iterator
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import DEFAULT_DB_ALIAS
from django.http import FileResponse, HttpResponseBase, StreamingHttpResponse

from idempotency.answers import MAX_STREAM_BYTES, headers_of
from idempotency.models import RequestKey, State
from idempotency.problems import DATABASE_DOWN

logger = logging.getLogger(__name__)


def is_open_ended(response: HttpResponseBase) -> bool:
    """Whether reading it whole could keep the client waiting. A small file is there already."""
    if isinstance(response, FileResponse) and response.has_header("Content-Length"):
        return int(response["Content-Length"]) > MAX_STREAM_BYTES
    return response.streaming


def keep_as_sent(response: StreamingHttpResponse, key_id: UUID) -> None:
    """The key is stored already, without its answer. A stream that is cut leaves it so."""
    recording, chunks = _Recording(key_id, headers_of(response)), response.streaming_content
    if isinstance(chunks, Iterable):
        response.streaming_content = _relay(chunks, recording)
    else:
        response.streaming_content = _relay_async(chunks, recording)


class _Recording:
    def __init__(self, key_id: UUID, headers: list[tuple[str, str]]) -> None:
        self._key_id, self._headers = key_id, headers
        self._body = bytearray()

    def add(self, chunk: bytes) -> bytes:
        if len(self._body) <= MAX_STREAM_BYTES:
            self._body += chunk
        return chunk

    def save(self) -> None:
        fits = len(self._body) <= MAX_STREAM_BYTES
        answer = {"headers": self._headers, "body": bytes(self._body)} if fits else {}
        keys = RequestKey.objects.using(DEFAULT_DB_ALIAS)
        try:
            keys.filter(id=self._key_id, state=State.DONE).update(running_until=None, **answer)
        except DATABASE_DOWN:
            # The client has all of its answer, and must not see the stream fail.
            logger.exception("A streamed answer could not be stored")


def _relay(chunks: Iterable[bytes], recording: _Recording) -> Iterator[bytes]:
    yield from map(recording.add, chunks)
    recording.save()


async def _relay_async(chunks: AsyncIterator[bytes], recording: _Recording) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        yield recording.add(chunk)
    await sync_to_async(recording.save)()
