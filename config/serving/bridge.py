"""Runs a WSGI application for an ASGI server, with no thread ever waiting for a client.

A request gets a thread once its body is whole, and gives it back before its answer is read.
asgiref's adapter keeps the thread while the client reads, and Django's own ASGI handler opens a
database connection for each request.
"""

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NoReturn
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication
from wsgiref.util import FileWrapper

from django.core.exceptions import RequestDataTooBig

from config.serving import routes
from config.serving.answer import BLOCK_BYTES, Answer
from payments.providers.threads import Threads

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_CLOSE = (b"Connection", b"close")
_SCHEME_AND_HOST = re.compile(rb"^\w+://[^/]*")


class Bridge:
    def __init__(self, application: WSGIApplication, threads: Threads) -> None:
        self._application = application
        self._threads = threads

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        environ, body, answer = _environ(scope), _Body(receive), Answer()
        path = environ["PATH_INFO"]
        calls = routes.may_call_provider(scope["method"], path)
        submit = self._threads.submit_caller if calls else self._threads.submit
        job: Future[None] = Future()
        try:
            await body.read_into(environ, routes.most_body_bytes(path))
            if body.is_cut_short:
                await send({"type": "http.response.start", "status": 408, "headers": [_CLOSE]})
                await send({"type": "http.response.body"})
                return
            job = submit(lambda: answer.produce(self._application, environ))
            await _relay(answer, body, send)
        finally:
            answer.is_unwanted = True
            job.cancel()
            # If the client has left, a thread may still be using these.
            job.add_done_callback(lambda _: body.file.close())
            job.add_done_callback(lambda _: answer.close())


class _Body:
    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self.file: IO[bytes] = SpooledTemporaryFile(BLOCK_BYTES)  # noqa: SIM115
        self.has_more, self.is_cut_short = True, False

    async def read_into(self, environ: dict[str, Any], most_bytes: int) -> None:
        size = int(environ.get("CONTENT_LENGTH", 0))
        while self.has_more and size <= most_bytes:
            self.file.write(await self.next_part())
            size = max(size, self.file.tell())
        self.file.seek(0)
        environ["wsgi.input"] = self.file if size <= most_bytes else _TooLarge()
        if size:
            environ["CONTENT_LENGTH"] = str(size)

    async def next_part(self) -> bytes:
        message = await self._receive()
        self.has_more = message.get("more_body", False)
        self.is_cut_short = message["type"] == "http.disconnect"
        return bytes(message.get("body", b""))


class _TooLarge:
    """Stands for such a body, so that each view refuses it in its own words."""

    def read(self, size: int = -1) -> NoReturn:
        raise RequestDataTooBig("The request's body is too large.")

    readline = read


async def _relay(answer: Answer, body: _Body, send: Send) -> None:
    block, is_last = await answer.next_block()
    headers = [*answer.headers, _CLOSE] if body.has_more else answer.headers
    await send({"type": "http.response.start", "status": answer.status, "headers": headers})
    while block and (body.has_more or not is_last):
        await send({"type": "http.response.body", "body": block, "more_body": True})
        # Or a large answer to a quick reader would keep the loop from every other client.
        await asyncio.sleep(0)
        block, is_last = await answer.next_block()
    # Closing on a client that is still sending would reset its connection, and lose the refusal.
    while body.has_more:
        await body.next_part()
    await send({"type": "http.response.body", "body": block})


def _environ(scope: Message) -> dict[str, Any]:
    host, port = scope["server"] or ("localhost", 0)
    path = unquote_to_bytes(_SCHEME_AND_HOST.sub(b"", scope["raw_path"]))
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": path.decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
        "wsgi.file_wrapper": FileWrapper,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }
    for raw_name, raw_value in scope["headers"]:
        # X_Forwarded_Proto would pass for the header that the proxy sets.
        if b"_" in raw_name:
            continue
        name, value = raw_name.decode().upper().replace("-", "_"), raw_value.decode("latin-1")
        if name not in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            name = f"HTTP_{name}"
        if name in environ:
            value = environ[name] + ("; " if name == "HTTP_COOKIE" else ",") + value
        environ[name] = value
    return environ
