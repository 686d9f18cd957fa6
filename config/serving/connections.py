"""A web process's connections. Every use of gunicorn's internals is in this module.

gunicorn's ASGI worker reads and writes without a thread, but it takes any number of connections
and waits for ever for a first request or for a reader. This worker adds those limits.
"""

import asyncio
import os
import resource
import time

from gunicorn.asgi.protocol import ASGIProtocol
from gunicorn.workers import base

from config.serving.bridge import Bridge, Message, Receive, Send
from payments.providers.threads import Threads

# For a request's line and headers, counted from the connection's start or its last answer.
HEAD_SECONDS = 30
# For a whole body, or to read the next part of an answer. The largest body needs 28 kbit/s.
TRANSFER_SECONDS = 300
# What is left of each once the server is stopping, or the client has closed its side.
LAST_HEAD_SECONDS, LAST_TRANSFER_SECONDS = 1, 5
MOST_HEAD_BYTES = 64 * 1024

_CHECK_EVERY_SECONDS = 0.25
# A connection has a socket and two temporary files. The rest is for databases and providers.
_FILES_EACH, _OTHER_FILES = 3, 256
# More at a turn would let one process take a whole burst, and leave the others idle.
_ACCEPTED_AT_A_TURN = 4
_HEAD_TOO_LARGE = b"HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n\r\n"


class Worker(base.Worker):  # type: ignore[misc]
    alive: bool

    def run(self) -> None:
        threads = Threads(self.cfg.threads)
        self.most_connections = _make_room_for(self.cfg.worker_connections)
        # The connections at which it is the client's turn, longest waited for first.
        self.waiting: dict[Connection, float] = {}
        with asyncio.Runner() as runner:
            # ASGIProtocol uses these three.
            self.asgi, self.loop, self.nr_conns = Bridge(self.wsgi, threads), runner.get_loop(), 0
            runner.run(self._serve())
            # A call whose client has left is finished too.
            threads.shutdown(cancel_futures=True)

    async def _serve(self) -> None:
        servers = []
        for listener in self.sockets:
            server = await self.loop.create_server(
                lambda: Connection(self), sock=listener.sock, backlog=_ACCEPTED_AT_A_TURN
            )
            # asyncio has given the kernel's queue that length too.
            listener.listen(self.cfg.backlog)
            servers.append(server)
        while self.alive and self.ppid == os.getppid():
            await self._drop_the_late()
        self.alive = False
        for server in servers:
            server.close()
        for connection in self.waiting:
            connection.hurry()
        until = time.monotonic() + self.cfg.graceful_timeout
        while self.nr_conns and time.monotonic() < until:
            await self._drop_the_late()

    async def _drop_the_late(self) -> None:
        self.notify()
        await asyncio.sleep(_CHECK_EVERY_SECONDS)
        now = time.monotonic()
        for connection in [each for each, deadline in self.waiting.items() if deadline < now]:
            connection.drop()


class Connection(ASGIProtocol):  # type: ignore[misc]
    def __init__(self, worker: Worker) -> None:
        super().__init__(worker)
        self.app = self._serve_request
        self._waiting = worker.waiting
        self._head_bytes = 0
        self._last_seconds: float = LAST_HEAD_SECONDS
        self._has_sent_all = self._is_lost = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._wait(HEAD_SECONDS, LAST_HEAD_SECONDS)
        # Refusing the newcomer would let those who send nothing lock everyone else out.
        if self.worker.nr_conns > self.worker.most_connections:
            next(iter(self._waiting)).drop()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._head_bytes = 0 if self._current_request else self._head_bytes + len(data)
        if self._head_bytes > MOST_HEAD_BYTES:
            self.transport.write(_HEAD_TOO_LARGE)
            self.drop()

    def eof_received(self) -> bool:
        """A client may close its side after its request, and still read the answer."""
        self._has_sent_all = True
        self._hurry_if_nothing_can_come()
        return self._current_request is not None

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_lost = True
        self._waiting.pop(self, None)
        super().connection_lost(exc)

    def hurry(self) -> None:
        self._waiting[self] = min(self._waiting[self], time.monotonic() + self._last_seconds)

    def drop(self) -> None:
        self._is_lost = True
        self._waiting.pop(self, None)
        self.transport.abort()

    async def _serve_request(self, scope: Message, receive: Receive, send: Send) -> None:
        """A deadline runs while it is the client's turn, and none while the request is ours."""

        async def timed_receive() -> Message:
            message = await receive()
            if not message.get("more_body"):
                self._waiting.pop(self, None)
            return message

        async def timed_send(message: Message) -> None:
            if self in self._waiting:  # for the rest of a body that is too large
                await send(message)
                return
            self._wait(TRANSFER_SECONDS, LAST_TRANSFER_SECONDS)
            await send(message)
            self._waiting.pop(self, None)

        self._wait(TRANSFER_SECONDS, LAST_TRANSFER_SECONDS)
        self._hurry_if_nothing_can_come()
        # gunicorn would keep the connection without saying so, and an export would have no end.
        if scope["http_version"] == "1.0":
            self._current_request.must_close = True
        try:
            await self.worker.asgi(scope, timed_receive, timed_send)
        finally:
            if self.transport.get_write_buffer_size():
                self._wait(TRANSFER_SECONDS, LAST_TRANSFER_SECONDS)
            else:
                self._wait(HEAD_SECONDS, LAST_HEAD_SECONDS)
            # Not closed at once: its next request may have come with this one.
            self._hurry_if_nothing_can_come()

    def _hurry_if_nothing_can_come(self) -> None:
        is_reading = self.transport.get_write_buffer_size()
        if self._has_sent_all and self in self._waiting and not is_reading:
            self.hurry()

    def _wait(self, seconds: float, last_seconds: float) -> None:
        """Give the client `seconds`, which `hurry` cuts to `last_seconds`."""
        self._waiting.pop(self, None)
        self._last_seconds = last_seconds
        if not self._is_lost:
            self._waiting[self] = time.monotonic() + (
                seconds if self.worker.alive else last_seconds
            )


def _make_room_for(connections: int) -> int:
    """How many of them fit. The usual limit of 1,024 open files is ours to raise."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = max(soft, min(hard, connections * _FILES_EACH + _OTHER_FILES))
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    return min(connections, max(1, (files - _OTHER_FILES) // _FILES_EACH))
