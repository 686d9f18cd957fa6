"""The fakes in a process of their own, a webhook receiver, and plain requests to each provider."""

import os
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from sandbox.providers.client import Sandbox

PROVIDERS = ["stripe", "paystack", "flutterwave", "wave"]
ENV = {
    "STRIPE_SECRET_KEY": "sk_test_stripe",
    "STRIPE_WEBHOOK_SECRET": "whsec_new,whsec_old",
    "PAYSTACK_SECRET_KEY": "sk_test_paystack",
    "FLUTTERWAVE_SECRET_KEY": "FLWSECK_TEST-1",
    "FLUTTERWAVE_WEBHOOK_SECRET": "hash",
    "WAVE_API_KEY": "wave_sn_test_1",
    "WAVE_WEBHOOK_SECRET": "wave_sn_WHS_1",
    "WAVE_SIGNING_SECRET": "",
}
APIS = {
    "stripe": ("/stripe/v1", ENV["STRIPE_SECRET_KEY"]),
    "paystack": ("/paystack", ENV["PAYSTACK_SECRET_KEY"]),
    "flutterwave": ("/flutterwave/v3", ENV["FLUTTERWAVE_SECRET_KEY"]),
    "wave": ("/wave/v1", ENV["WAVE_API_KEY"]),
}
BACK = "https://shop.example.com/back"


def eventually(look):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found


class Receiver(ThreadingHTTPServer):
    """Keeps what it gets. `answers` maps a path to a function that gives the status."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.got, self.answers = [], {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.got.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(self.server.answers.get(self.path, lambda: 200)())
        self.end_headers()

    def log_message(self, *args):
        pass


class Fakes:
    def __init__(self, folder, receiver, **env):
        self.folder, self.receiver, self.env = folder, receiver, env
        self.http = httpx.Client(timeout=60, trust_env=False)

    def __enter__(self):
        options = ["--port=0", f"--data-dir={self.folder}", f"--service-url={self.receiver.url}"]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "sandbox.providers", *options],
            cwd=Path(__file__).parents[3],
            env={**os.environ, **ENV, **self.env},
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = self.process.stdout.readline().strip()
        self.sandbox = Sandbox(self.url)
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()
        self.sandbox.close()
        self.http.close()

    def api(self, provider):
        return APIS[provider]

    def get(self, provider, path, **query):
        prefix, secret = self.api(provider)
        headers = {"Authorization": f"Bearer {secret}"}
        return self.http.get(self.url + prefix + path, params=query, headers=headers)

    def post(self, provider, path, body=None, key=None, **options):
        prefix, secret = self.api(provider)
        headers = {"Authorization": f"Bearer {secret}"} | ({"Idempotency-Key": key} if key else {})
        options["data" if provider == "stripe" else "json"] = body
        return self.http.post(self.url + prefix + path, headers=headers, **options)

    def start(self, provider, marker=None, title="Order", **more):
        """Ask for 25 000 XOF."""
        marker, email = marker or str(uuid.uuid4()), "customer@example.com"
        item = "line_items[0][price_data]"
        path, body = {
            "stripe": (
                "/checkout/sessions",
                {"mode": "payment", "success_url": BACK, "line_items[0][quantity]": 1}
                | {f"{item}[currency]": "xof", f"{item}[unit_amount]": 25000}
                | {f"{item}[product_data][name]": title},
            ),
            "paystack": (
                "/transaction/initialize",
                {"email": email, "amount": 2500000, "currency": "XOF", "reference": marker}
                | {"callback_url": BACK},
            ),
            "flutterwave": (
                "/payments",
                {"tx_ref": marker, "amount": 25000, "currency": "XOF", "redirect_url": BACK}
                | {"customer": {"email": email}},
            ),
            "wave": (
                "/checkout/sessions",
                {"amount": "25000", "currency": "XOF", "client_reference": marker}
                | {"success_url": BACK, "error_url": BACK},
            ),
        }[provider]
        return self.post(provider, path, body | more, marker)

    def link(self, provider, marker=None, **more):
        self.start(provider, marker, **more).raise_for_status()
        return self.sandbox.links(provider)[-1]

    def paid(self, provider, **more):
        assert self.sandbox.pay(self.link(provider, **more)["url"]).status_code == 303
        return self.sandbox.movements(provider, "charge")[-1]

    def refund(self, charge, francs, marker="mark", **options):
        id = charge["id"]
        path, body = {
            "stripe": ("/refunds", {"charge": id, "amount": francs}),
            "paystack": (
                "/refund",
                {"transaction": id, "amount": francs * 100, "merchant_note": marker},
            ),
            "flutterwave": (f"/transactions/{id}/refund", {"amount": francs, "comments": marker}),
            "wave": (f"/checkout/sessions/{charge['link']}/refund", None),
        }[charge["provider"]]
        return self.post(charge["provider"], path, body, marker, **options)

    def payout(self, provider, marker, francs=22500, **options):
        body = {"currency": "XOF", "amount": francs}
        if provider == "stripe":
            path, body = "/transfers", body | {"destination": "acct_1", "transfer_group": marker}
        elif provider == "paystack":
            account = {"type": "mobile_money", "bank_code": "MTN", "account_number": "0700000000"}
            made = self.post(provider, "/transferrecipient", body | account | {"name": "Seller"})
            path = "/transfer"
            body |= {"source": "balance", "amount": francs * 100, "reference": marker}
            body["recipient"] = made.json()["data"]["recipient_code"]
        elif provider == "flutterwave":
            path = "/transfers"
            body |= {"account_bank": "WAVE", "account_number": "2250700000000"}
            body |= {"reference": marker, "beneficiary_name": "Seller"}
        else:
            path = "/payout"
            body = {"currency": "XOF", "receive_amount": str(francs), "mobile": "+221770000000"}
            body["client_reference"] = marker
        return self.post(provider, path, body, marker, **options)
