"""An answer on its way from the thread that makes it to the event loop that sends it."""

import asyncio
import threading
from collections.abc import Callable
from io import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from wsgiref.types import WSGIApplication
from wsgiref.util import FileWrapper

# A body or an answer that is larger waits in a temporary file.
BLOCK_BYTES = 64 * 1024


class Answer:
    """The thread writes at its own pace, however slowly the client reads."""

    def __init__(self) -> None:
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self.is_unwanted = False
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._lock = threading.Lock()
        self._spool: IO[bytes] = SpooledTemporaryFile(BLOCK_BYTES)  # noqa: SIM115
        self._written = self._sent = 0
        self._static: Any = None
        self._is_stream = self._is_whole = False
        self._error: BaseException | None = None

    def produce(self, application: WSGIApplication, environ: dict[str, Any]) -> None:
        """On one thread from start to end, since an export reads its rows as it goes."""
        try:
            chunks: Any = application(environ, self._start)
            if isinstance(chunks, FileWrapper):
                self._static = chunks.filelike
            else:
                self._copy(chunks)
            self._is_whole = True
        except BaseException as error:
            self._error = error
        self._loop.call_soon_threadsafe(self._news.set)

    async def next_block(self) -> tuple[bytes, bool]:
        """Some bytes, and whether they are the last. A failure must not pass for the end."""
        while not (self._sent < self._written or self._is_whole):
            if self._error:
                raise self._error
            await self._news.wait()
            self._news.clear()
        if self._static:
            block = self._static.read(BLOCK_BYTES)
            return block, not block
        with self._lock:
            self._spool.seek(self._sent)
            block = self._spool.read(BLOCK_BYTES)
            self._sent += len(block)
            return block, self._is_whole and self._sent == self._written

    def close(self) -> None:
        self._spool.close()
        if self._static:
            self._static.close()

    def _start(
        self, status: str, headers: list[tuple[str, str]], exc_info: object = None
    ) -> Callable[[bytes], None]:
        self.status = int(status[:3])
        self.headers = [(name.encode(), text.strip().encode("latin-1")) for name, text in headers]
        self._is_stream = all(name != "Content-Length" for name, _ in headers)
        return self._write

    def _copy(self, chunks: Any) -> None:
        try:
            for chunk in chunks:
                if self.is_unwanted:
                    break
                self._write(chunk)
        finally:
            if hasattr(chunks, "close"):
                chunks.close()

    def _write(self, chunk: bytes) -> None:
        with self._lock:
            self._spool.seek(0, SEEK_END)
            self._written += self._spool.write(chunk)
        if self._is_stream:
            self._loop.call_soon_threadsafe(self._news.set)
