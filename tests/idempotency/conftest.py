from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group, User
from django.db import connection, connections
from django.test import Client

from tests.idempotency import shop


@pytest.fixture
def script(transactional_db, settings):
    settings.ROOT_URLCONF = "tests.idempotency.shop"
    settings.MIDDLEWARE = [
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "tests.idempotency.shop.SoldOutMiddleware",
        "idempotency.middleware.IdempotencyMiddleware",
    ]
    settings.AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend"]
    settings.IDEMPOTENCY_LEASE_SECONDS = 60
    settings.IDEMPOTENCY_SWEEP_SECONDS = 10
    settings.IDEMPOTENCY_WAIT_SECONDS = 60
    settings.IDEMPOTENCY_OBSERVER = "tests.idempotency.shop.observe"
    # The views write groups, and the back-office starts with its own.
    Group.objects.all().delete()
    shop.script.reset()
    return shop.script


@pytest.fixture
def unaware(script, settings):
    """The site whose views have no Policy."""
    settings.ROOT_URLCONF = "tests.idempotency.unaware"


@pytest.fixture
def browser(script):
    """A client that is signed in with a session."""
    client = Client(raise_request_exception=False)
    client.force_login(User.objects.create(username="ama"))
    return client


@pytest.fixture
def atomic_requests(script, monkeypatch):
    monkeypatch.setitem(connections.settings["default"], "ATOMIC_REQUESTS", True)
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)


@pytest.fixture
def start(script):
    """Run a function in a thread, on a database connection of its own. Returns its future."""

    def run(function, args, kwargs):
        try:
            return function(*args, **kwargs)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(32) as pool:
        yield lambda function, *args, **kwargs: pool.submit(run, function, args, kwargs)
