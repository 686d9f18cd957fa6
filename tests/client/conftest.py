import io
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
from django.core.handlers.wsgi import WSGIHandler
from payonce_client import PayOnce, retries

from tests.webhooks.servers import serving


class Front:
    """A proxy before the real service. It loses the replies of the next `losses` POSTs."""

    def __init__(self):
        self.service = WSGIHandler()
        self.losses = 0
        self.keys = []

    def __call__(self, request, start_response):
        if request["REQUEST_METHOD"] != "POST":
            return self.service(request, start_response)
        self.keys.append(request["HTTP_IDEMPOTENCY_KEY"])
        request["wsgi.input"] = io.BytesIO(
            request["wsgi.input"].read(int(request["CONTENT_LENGTH"]))
        )
        if not self.losses:
            return self.service(request, start_response)
        self.losses -= 1
        self.service(request, lambda *ignored: None).close()
        # The connection ends before the body does.
        start_response("200 OK", [("Content-Length", "500")])
        return [b'{"id":']


@pytest.fixture
def clock(monkeypatch):
    """The client's pauses take no time, and are listed in `pauses`."""
    pauses = []
    clock = SimpleNamespace(
        pauses=pauses, sleep=pauses.append, monotonic=lambda: sum(pauses), time=lambda: sum(pauses)
    )
    monkeypatch.setattr(retries, "time", clock)
    return clock


@pytest.fixture
def front(shop, settings):
    settings.ALLOWED_HOSTS = ["*"]
    front = Front()
    with serving(front) as server:
        front.url = server.url
        yield front


@pytest.fixture
def payonce(shop, front, clock):
    with PayOnce(front.url, shop.token) as payonce:
        yield payonce


@pytest.fixture
def scripted(clock):
    """Makes a client that gets these answers, the last one for ever, and a list of its requests."""
    with ExitStack() as clients:

        def make(*answers, url="https://pay.example.com", **options):
            requests = []

            def answer(request):
                requests.append(request)
                given = answers[min(len(requests), len(answers)) - 1]
                if isinstance(given, Exception):
                    raise given
                return httpx.Response(
                    given.status_code, headers=given.headers, content=given.content
                )

            client = PayOnce(url, "key\n", transport=httpx.MockTransport(answer), **options)
            return clients.enter_context(client), requests

        yield make
