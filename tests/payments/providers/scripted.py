"""A loopback server that gives the replies that a test has queued, and adapters aimed at it."""

import json
import threading
import time
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from payments.providers import requests
from payments.providers.interface import Account
from payments.providers.registry import ADAPTERS
from tests.support.nowhere import NOWHERE

KEY = "3f2b8c1e-9a4d-5e6f-8a7b-0c1d2e3f4a5b"
SECRET_KEY = "sk_test_not_for_any_message"
WEBHOOK_SECRET = "whsec_current"


def make_adapter(name, api_url=NOWHERE, **account):
    defaults = {"secret_key": SECRET_KEY, "webhook_secret": WEBHOOK_SECRET, "timeout_seconds": 60}
    return ADAPTERS[name](Account(name=name, api_url=api_url, **defaults | account))


def send(adapter, request):
    return adapter.send(request, time.monotonic() + 60)


def start(amount=25_000, currency="XOF", **fields):
    defaults = {
        "key": KEY,
        "flow": "hosted",
        "manual_capture": False,
        "description": "Commande n° 7 & livraison",
        "return_url": "https://shop.example.com/return",
        "email": "customer@example.com",
    }
    return requests.StartPayment(amount=amount, currency=currency, **defaults | fields)


def refund(payment_id="1", amount=25_000, currency="XOF", key=KEY):
    return requests.SendRefund(key=key, payment_id=payment_id, amount=amount, currency=currency)


def payout():
    destination = {
        "account": "acct_1",
        "mobile": "+221770000000",
        "bank_code": "044",
        "account_number": "0690000040",
    }
    return requests.SendPayout(
        key=KEY, amount=25_000, currency="XOF", name="Shop", destination=destination, recipient="R"
    )


@dataclass
class Received:
    method: str
    path: str
    headers: object
    body: bytes
    client_port: int


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Received(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.received.append(call)
        self.server.script.popleft()(self)

    do_POST = do_GET

    def answer(self, body, status=200, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = deque()
        self.received = []
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def reply(self, body, status=200, headers=None):
        self.script.append(lambda handler: handler.answer(body, status, headers))
        return self

    def adapter(self, name, **account):
        return make_adapter(name, self.url, **account)
