"""The shop's webhook receiver, which is unwell now and then."""

import json
import random
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from sandbox.drill.history import Row


@dataclass(frozen=True)
class Delivery:
    event: Row
    taken: bool  # answered 200
    at: float


class Receiver(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, seed: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/events"
        self.failure_rate = 0.0
        self.deliveries: list[Delivery] = []
        self.dice = random.Random(seed)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Workers are killed in mid-delivery on purpose.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if not body or len(body) < length:
            return
        taken = self.server.dice.random() >= self.server.failure_rate
        self.server.deliveries.append(Delivery(json.loads(body), taken, time.time()))
        self.send_response(200 if taken else 500)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: `deliveries` is the log."""
