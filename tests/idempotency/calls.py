"""What the tests send, and how they hold a request or move the clock."""

import threading
from datetime import timedelta

from django.db.models import F
from django.test import Client

from idempotency.models import RequestKey

PATIENCE_SECONDS = 60


def post(path="/orders", body='{"amount": 5000}', *, key="k", token="ama", **options):
    client = options.pop("client", None) or Client(raise_request_exception=False)
    headers = {"Authorization": token, **options.pop("headers", {})}
    if key is not None:
        headers["Idempotency-Key"] = key
    options.setdefault("content_type", "application/json")
    return client.generic(options.pop("method", "POST"), path, body, headers=headers, **options)


def replayed(response):
    return response.headers.get("Idempotent-Replayed") == "true"


def refusal(response):
    assert response["Content-Type"] == "application/problem+json"
    return response.status_code, response.json()["code"]


def pass_time(**duration):
    times = ("created_at", "expires_at", "running_until", "due_at")
    RequestKey.objects.update(**{name: F(name) - timedelta(**duration) for name in times})


class Gate:
    """Wraps a function so that its first call stops until the test lets it through."""

    def __init__(self, function):
        self._function = function
        self._reached, self._opened = threading.Event(), threading.Event()

    def __call__(self, *args):
        if not self._reached.is_set():
            self._reached.set()
            assert self._opened.wait(PATIENCE_SECONDS)
        return self._function(*args)

    def wait(self):
        assert self._reached.wait(PATIENCE_SECONDS)

    def open(self):
        self._opened.set()
