"""Requests to a stack's own loopback servers, from clients that take little of its two cores."""

import hmac
import http.client
import io
import json
import time
import uuid
from typing import NamedTuple
from urllib.parse import urlsplit

from sandbox.launcher.ports import HOST

PATIENCE_SECONDS = 60
PRICE = 25_000
# gunicorn closes a connection that has been idle for two.
IDLE_SECONDS = 1


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes | None = None


class Failed(Exception):
    """An answer that would make the figure meaningless."""


def api_request(api_key, path, body):
    headers = {
        "Authorization": f"Bearer {api_key}",
        "Content-Type": "application/json",
        "Idempotency-Key": str(uuid.uuid4()),
    }
    return Request(path, headers, json.dumps(body).encode())


def new_order(api_key, **terms):
    name = uuid.uuid4().hex
    body = {"reference": name, "amount": PRICE, "currency": "XOF", "description": "Wax print"}
    body["customer"] = {"email": f"{name}@example.com"}
    return api_request(api_key, "/api/orders", body | terms)


def new_webhook(stack):
    """A Stripe event that is stored as due and wakes a worker."""
    name, now = uuid.uuid4().hex, int(time.time())
    session = {
        **{"id": f"cs_test_{name}", "object": "checkout.session", "mode": "payment"},
        **{"amount_total": 25_000, "currency": "xof", "created": now, "livemode": False},
        **{"status": "complete", "payment_status": "paid", "payment_intent": f"pi_{name}"},
        "customer_details": {"email": f"{name}@example.com", "name": None, "phone": None},
        "metadata": {},
        "success_url": f"https://pay.example.com/pay/ord_{name}/return",
    }
    event = {"id": f"evt_{name}", "object": "event", "type": "checkout.session.completed"}
    event |= {"created": now, "livemode": False, "data": {"object": session}}
    body = json.dumps(event).encode()
    secret = stack.environment["STRIPE_WEBHOOK_SECRET"].encode()
    signature = hmac.new(secret, b"%d.%b" % (now, body), "sha256").hexdigest()
    headers = {"Content-Type": "application/json", "Stripe-Signature": f"t={now},v1={signature}"}
    return Request("/webhooks/stripe", headers, body)


class Client:
    """One kept-alive connection."""

    def __init__(self, url):
        self._connection = http.client.HTTPConnection(HOST, urlsplit(url).port, PATIENCE_SECONDS)
        self._used_at = 0

    def close(self):
        self._connection.close()

    def send(self, request):
        if time.monotonic() - self._used_at > IDLE_SECONDS:
            self._connection.close()
        method = "GET" if request.body is None else "POST"
        self._connection.request(method, request.path, request.body, request.headers)
        response = self._connection.getresponse()
        body = response.read()
        self._used_at = time.monotonic()
        # A redirect to the sign-in page would pass for a very quick page.
        if response.status >= 400 or "/login/" in response.getheader("Location", ""):
            raise Failed(f"{request.path} answered {response.status}: {body[:300]}")
        return body

    def json(self, request):
        return json.loads(self.send(request))

    def seconds(self, request):
        started = time.perf_counter()
        self.send(request)
        return time.perf_counter() - started


def post(handler, address, request):
    """Call a WSGI handler in this process. Returns the seconds that it took, and the answer."""
    environ = {
        **{"REQUEST_METHOD": "POST", "PATH_INFO": address, "wsgi.url_scheme": "http"},
        **{"SERVER_NAME": "localhost", "SERVER_PORT": "80", "wsgi.input": io.BytesIO(request.body)},
        **{"CONTENT_TYPE": "application/json", "CONTENT_LENGTH": str(len(request.body))},
        "HTTP_AUTHORIZATION": request.headers["Authorization"],
        "HTTP_IDEMPOTENCY_KEY": request.headers["Idempotency-Key"],
    }
    started = time.perf_counter()
    response = handler(environ, lambda status, headers: None)
    body = b"".join(response)
    response.close()
    seconds = time.perf_counter() - started
    assert response.status_code == 201, body
    return seconds, json.loads(body)
