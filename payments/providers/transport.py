"""An httpx transport whose sockets obey one deadline for a whole exchange.

httpx's own timeouts start again with every byte, so a dripping reply would outlive any lease.
"""

import functools
import socket
import ssl
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpcore
import httpx

# An address that drops packets must leave time to try the host's next one.
CONNECT_SECONDS = 5
# Enough for a verdict that has already arrived. An endless reply must not outlive its deadline.
_MOST_LATE_READS = 8
# A send that is slow to connect is better tried again than left with no time for its verdict.
_SHARE_FOR_VERDICT = 0.5


@dataclass
class CallTimes:
    """One request and its reply. Times are `time.monotonic`."""

    send_by: float
    allowed_seconds: float
    is_a_send: bool = False  # it changes something, so it leaves only if a verdict can follow
    finish_by: float = 0
    bytes_left: bool = False  # whether any of the request may have reached the provider
    late_reads: int = 0


_times: ContextVar[CallTimes] = ContextVar("times")
_give_up_at: ContextVar[float] = ContextVar("give_up_at", default=float("inf"))


@contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """For a customer who is watching: all the calls made inside end within this time in all."""
    token = _give_up_at.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _give_up_at.reset(token)


def _seconds_until(moment: float) -> float:
    seconds = moment - time.monotonic()
    if seconds <= 0:
        raise httpcore.TimeoutException
    return seconds


class _Stream(httpcore.NetworkStream):
    """Holds a request back until its reply is asked for, and then writes it in one piece.

    httpcore writes the headers and the body apart. A deadline that fell between the two would
    leave in doubt a request that the provider never had whole.
    """

    def __init__(self, stream: httpcore.NetworkStream) -> None:
        self._stream = stream
        self._request = b""

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._request += buffer

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        times = _times.get()
        if self._request:
            early_reply = self._read_without_waiting(max_bytes)
            if early_reply == b"":
                raise httpcore.ConnectError("The connection was closed before the request left")
            if early_reply and times.is_a_send:
                # An idle connection's 408, or a 429, would pass for the verdict on this request.
                raise httpcore.ConnectError("The server answered before the request left")
            self._send(times)
            if early_reply:
                return early_reply
        # A process that was frozen finds the reply waiting, and it is as good as any other.
        if time.monotonic() >= times.finish_by and times.late_reads < _MOST_LATE_READS:
            times.late_reads += 1
            if (arrived := self._read_without_waiting(max_bytes)) is not None:
                return arrived
        return self._stream.read(max_bytes, _seconds_until(times.finish_by))

    def _send(self, times: CallTimes) -> None:
        request, self._request = self._request, b""
        # The last check: a process that was frozen past its lease must send nothing on waking.
        seconds = _seconds_until(times.send_by)
        times.bytes_left = True
        # A server may answer and hang up before it has read everything.
        with suppress(httpcore.WriteError):
            self._stream.write(request, seconds)

    def _read_without_waiting(self, max_bytes: int) -> bytes | None:
        """None if nothing has come, and empty if the other side has hung up."""
        connection: socket.socket = self._stream.get_extra_info("socket")
        try:
            connection.setblocking(False)
            return connection.recv(max_bytes)
        except (BlockingIOError, ssl.SSLWantReadError):
            return None
        except OSError as error:
            raise httpcore.ReadError from error

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        seconds = _seconds_until(_times.get().send_by)
        return _Stream(self._stream.start_tls(ssl_context, server_hostname, seconds))

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


class _Backend(httpcore.SyncBackend):
    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.NetworkStream:
        seconds = min(CONNECT_SECONDS, _seconds_until(_times.get().send_by))
        return _Stream(super().connect_tcp(host, port, seconds, local_address, socket_options))


@functools.cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def open_page(
    method: str, url: str, seconds: float, form: Mapping[str, str] | None = None
) -> httpx.Response:
    """One request that is no call to a provider's API. It follows no redirect."""
    times = CallTimes(send_by=float("inf"), allowed_seconds=seconds)
    return Transport(keep_alive=False).perform(httpx.Request(method, url, data=form), times)


class Transport(httpx.HTTPTransport):
    """Used without a client, so there are no redirects, retries or cookies."""

    def __init__(self, *, keep_alive: bool) -> None:
        # httpx has no argument for a network backend, so we build the pool that it would build.
        # This attribute is our one use of its internals.
        self._pool = httpcore.ConnectionPool(
            ssl_context=_ssl_context(),
            max_connections=None,
            max_keepalive_connections=None if keep_alive else 0,
            keepalive_expiry=5,
            network_backend=_Backend(),
        )

    def perform(self, request: httpx.Request, times: CallTimes) -> httpx.Response:
        """The whole reply, read within the exchange's deadlines."""
        # Counted from here: a send that had queued its time away would end as unknown.
        now = time.monotonic()
        times.finish_by = min(now + times.allowed_seconds, _give_up_at.get())
        reply_seconds = (times.finish_by - now) * _SHARE_FOR_VERDICT if times.is_a_send else 0
        times.send_by = min(times.send_by, times.finish_by - reply_seconds)
        token = _times.set(times)
        try:
            response = self.handle_request(request)
            try:
                response.read()
            finally:
                response.close()
            return response
        finally:
            _times.reset(token)
