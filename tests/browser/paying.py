"""Steps on the payment page, and a shop's site to go back to."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

from django.core.signals import request_finished, request_started
from playwright.sync_api import expect

from tests.support.waiting import wait_until

CLIENT = files("idempotency") / "static/idempotency/client.js"
AT_THE_PROVIDER = re.compile(r"/pay/(stripe|paystack|flutterwave|wave)/")


def button(page, name):
    return page.get_by_role("button", name=name)


def heading(page, name):
    return page.get_by_role("heading", name=name)


def finish_paying(page):
    page.wait_for_url(AT_THE_PROVIDER)
    button(page, "Pay").click()
    expect_paid(page)


def expect_paid(page):
    expect(heading(page, "Paid. Thank you!")).to_be_visible()
    expect(page.get_by_role("button")).to_have_count(0)


class Storefront(BaseHTTPRequestHandler):
    def do_GET(self):
        is_script = self.path == "/client.js"
        self.send_response(200)
        self.send_header("Content-Type", "text/javascript" if is_script else "text/html")
        self.end_headers()
        self.wfile.write(CLIENT.read_bytes() if is_script else b"<h1>The shop</h1>")

    def log_message(self, *arguments):
        pass


@contextmanager
def running_storefront():
    with ThreadingHTTPServer(("127.0.0.1", 0), Storefront) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@contextmanager
def finishing_requests(sandbox):
    """A request that outlived its test would deadlock with the emptying of the database."""
    running = set()

    def started(**_):
        running.add(threading.get_ident())

    def finished(**_):
        running.discard(threading.get_ident())

    request_started.connect(started)
    request_finished.connect(finished)
    yield
    sandbox.heal()
    wait_until(lambda: not running)
    request_started.disconnect(started)
    request_finished.disconnect(finished)
