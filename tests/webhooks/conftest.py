from contextlib import ExitStack

import pytest

from tests.webhooks.servers import Receiver, serving
from webhooks.outbox.couriers import Couriers


@pytest.fixture
def serve():
    """A function that serves a WSGI application on loopback, and returns the server."""
    with ExitStack() as servers:
        yield lambda application, tls=None: servers.enter_context(serving(application, tls))


@pytest.fixture
def receiver(serve, settings):
    """A function that starts a shop's server. The service is in its sandbox, so it may call it."""
    settings.PAYONCE_SANDBOX = True
    started = []

    def start(tls=None):
        application = Receiver()
        application.server = serve(application, tls)
        started.append(application)
        return application

    yield start
    for application in started:
        application.answering.set()


@pytest.fixture
def couriers(transactional_db):
    couriers = Couriers()
    yield couriers
    couriers.stop()


@pytest.fixture
def wakeups(monkeypatch):
    """The messages that go to the broker, as (task, arguments, queue)."""
    from config.celery import app

    sent = []

    def send_task(task, arguments, queue, **options):
        sent.append((task, *arguments, queue))

    monkeypatch.setattr(app, "send_task", send_task)
    return sent
