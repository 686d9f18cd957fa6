"""The fakes in a process of their own, and a receiver for their webhooks."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.utils.datastructures import CaseInsensitiveMapping

from payonce_contracts.counter import Counter, variables_of
from sandbox.providers.catalogue import FAKES
from sandbox.providers.process import running


class _Acknowledging(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def contract_fakes(tmp_path_factory):
    # The developer's own accounts and countries must not change what a fake does.
    ours = ("PAYONCE_", *(f"{name.upper()}_" for name in FAKES))
    environment = {name: text for name, text in os.environ.items() if not name.startswith(ours)}
    for name in FAKES:
        environment |= variables_of(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Acknowledging) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{receiver.server_port}"
        try:
            with running(tmp_path_factory.mktemp("fakes"), url, environment) as sandbox:
                yield sandbox
        finally:
            receiver.shutdown()


@pytest.fixture
def counter(request, contract_fakes):
    """An adapter facing its fake, which is empty, settles at once and posts no webhook."""
    contract_fakes.reset(wipe=True)
    contract_fakes.webhooks(copies=0)
    contract_fakes.configure(settle_seconds=0, one_refund_at_a_time=False)
    return Counter(request.param, contract_fakes)


@pytest.fixture
def read_notifications(counter):
    """A function that has the fake deliver its webhooks so far, and gives every notification."""

    def read_notifications():
        counter.sandbox.release_webhooks()
        counter.sandbox.webhooks(hold=True)
        return [
            counter.adapter.read_webhook(
                row["body"].encode(), CaseInsensitiveMapping(row["headers"])
            )
            for row in counter.sandbox.deliveries()
        ]

    counter.sandbox.webhooks(copies=1, hold=True)
    return read_notifications
