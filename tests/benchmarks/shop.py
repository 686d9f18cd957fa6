"""A shop whose customers pay on a stack, and whose server is told of it."""

import json
import threading
import time
from collections import defaultdict
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from sandbox.launcher.ports import HOST
from tests.benchmarks.traffic import (
    PATIENCE_SECONDS,
    Client,
    Failed,
    Request,
    api_request,
    new_order,
)

PROVIDERS = ["stripe", "paystack", "flutterwave", "wave"]
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def paying(checkout):
    """What the customer's browser sends to the fake provider's page."""
    return Request(urlsplit(checkout["attempt"]["url"]).path, FORM, b"outcome=paid")


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if event["type"] == "order.paid":
            self.server.told_at.setdefault(event["data"]["id"], time.time())
            self.server.paid[event["data"]["id"]].set()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


class Shop(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, stack):
        super().__init__((HOST, 0), Receiver)
        self.stack = stack
        self.paid = defaultdict(threading.Event)
        self.told_at = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        self.subscribe(f"http://{HOST}:{self.server_port}/")
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def subscribe(self, url):
        with closing(Client(self.stack.url)) as api:
            self.post(api, "webhook-endpoints", url=url)

    def check_out(self, api, provider, **terms):
        order = api.json(new_order(self.stack.api_key, **terms))
        return self.post(api, "checkout", order=order["id"], provider=provider)

    def take_payment(self, api, browser, provider, **terms):
        """Order, checkout, the provider's page, and `order.paid`. Returns the order's id."""
        checkout = self.check_out(api, provider, **terms)
        order_id = checkout["order"]["id"]
        paid = self.paid[order_id]
        browser.send(paying(checkout))
        if not paid.wait(PATIENCE_SECONDS):
            raise Failed(f"The shop was not told that {order_id} is paid.")
        return order_id

    def customer(self, provider, until, most=100_000, url=None, **terms):
        """Pay again and again, at the first web server or at `url`. Returns the orders' ids."""
        orders = []
        with (
            closing(Client(url or self.stack.url)) as api,
            closing(Client(self.stack.providers_url)) as browser,
        ):
            while time.time() < until and len(orders) < most:
                orders.append(self.take_payment(api, browser, provider, **terms))
        return orders

    def post(self, api, path, **body):
        return api.json(api_request(self.stack.api_key, f"/api/{path}", body))
