"""HTTP/1.1 on loopback, with the misbehaviour that faults ask for."""

import sys
import time
import traceback
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

from .controls import Controls
from .gateway import Gateway
from .page import serve_page
from .provider import Provider
from .wire import Call, ErrorReply, Reply, whole_number
from .world import World

MAX_BODY_BYTES = 1 << 20
DRIPS = 20
PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Site:
    def __init__(self, world: World) -> None:
        self.world = world
        self.gateway = Gateway(world.store, world.faults)
        self.controls = Controls(world)

    def serve(self, call: Call) -> Reply:
        # Or what is due would depend on whether the background loop had come round yet.
        with self.world.store.transaction():
            self.world.meet_deadlines()
        first, _, rest = call.path.removeprefix("/").partition("/")
        if provider := self.world.providers.get(first):
            return provider.reworded(self.gateway.serve(provider, call))
        if first == "_sandbox":
            return self.controls.serve(call)
        name, _, token = rest.partition("/")
        if first == "pay" and name in self.world.providers:
            with self.world.store.transaction():
                return serve_page(self._host_of(name, token), token, call)
        paths = ", ".join(f"/{name}" for name in self.world.providers)
        return Reply(404, {"error": f"The fakes are under {paths}."})

    def _host_of(self, name: str, token: str) -> Provider:
        """A client secret names no account, so a provider's own name finds the links of all."""
        link = self.world.store.latest(token=token.partition("_secret_")[0], kind="link")
        owner = link.provider if link and link.provider.startswith(f"{name}_") else name
        return self.world.providers.get(owner, self.world.providers[name])


class Server(ThreadingHTTPServer):
    request_queue_size = 1024
    site: Site

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Callers that time out or are killed are what the fakes are for.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def _serve(self) -> None:
        length = whole_number(self.headers.get("Content-Length", "0"))
        if length is None or length > MAX_BODY_BYTES or "Transfer-Encoding" in self.headers:
            self.send_error(400, "Send a Content-Length of at most 1 MiB")
            return
        body = self.rfile.read(length)
        if len(body) < length:  # The caller died mid-request, so no provider would act on it.
            self.close_connection = True
            return
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            reply = self.server.site.serve(Call(self.command, unquote(path), query, headers, body))
        except ErrorReply as refusal:
            reply = refusal.reply
        except Exception:
            traceback.print_exc()
            reply = Reply(500, {"error": "The fake failed on this request: see its log."})
        self._send(reply)

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def _send(self, reply: Reply) -> None:
        if not reply.status:
            self.close_connection = True
            return
        content = reply.content()
        headers = {"Content-Type": "application/json", **reply.headers}
        lines = [f"HTTP/1.1 {reply.status} {PHRASES.get(reply.status, '')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        message = "\r\n".join([*lines, f"Content-Length: {len(content)}", "", ""]).encode()
        if not reply.drip_seconds:
            self.wfile.write(message + content)
            return
        # Every gap is short, so only a deadline on the whole call can end this early.
        if content:
            self.wfile.write(message)
        slow = content or message
        drips = min(len(slow), max(DRIPS, int(reply.drip_seconds * 5)))
        for drip in range(drips):
            time.sleep(reply.drip_seconds / drips)
            self.wfile.write(slow[len(slow) * drip // drips : len(slow) * (drip + 1) // drips])

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: /_sandbox/calls is the log."""
