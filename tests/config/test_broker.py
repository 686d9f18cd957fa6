"""Celery and our own Redis client read one REDIS_URL."""

import gc
import ssl
from types import SimpleNamespace

import kombu
import pytest
from celery import Celery
from redis import RedisError

from config import backlog
from config.celery import app
from payments import broker
from payments.broker import redis_client


def test_both_use_the_database_that_a_socket_s_url_names(settings, redis_url):
    settings.REDIS_URL += "?virtual_host=3"
    with kombu.Connection(settings.REDIS_URL) as celery:
        celery.default_channel.client.set("written by Celery", 1)
    assert redis_client().getdel("written by Celery") == b"1"


@pytest.mark.parametrize(
    ("spelling", "meaning"),
    [
        ("required", ssl.CERT_REQUIRED),
        ("CERT_REQUIRED", ssl.CERT_REQUIRED),
        ("CERT_NONE", ssl.CERT_NONE),
    ],
)
def test_both_check_certificates_alike(settings, spelling, meaning):
    settings.REDIS_URL = f"rediss://:CERT_NONE@redis.invalid/0?ssl_cert_reqs={spelling}"
    unopened = redis_client().connection_pool.make_connection()
    assert (unopened.cert_reqs, unopened.password) == (meaning, "CERT_NONE")
    assert kombu.Connection(settings.REDIS_URL).ssl == {"ssl_cert_reqs": meaning}


def test_a_command_outlives_the_client_that_began_it(redis_url):
    """Two first requests at once each make a client, and only one of those is kept."""
    with redis_client().pipeline() as commands:
        commands.watch("anything")
        connection_id = commands.client_id()
        broker._client.cache_clear()
        gc.collect()
        assert commands.client_id() == connection_id


def test_a_sweep_wakes_work_even_if_it_cannot_leave_its_mark(monkeypatch):
    def refuse(*_, **__):
        raise RedisError

    sent = []
    monkeypatch.setattr(backlog, "redis_client", lambda: SimpleNamespace(set=refuse))
    monkeypatch.setattr(backlog.SweepingApp, "current_task", SimpleNamespace(name="any.sweep"))
    monkeypatch.setattr(Celery, "send_task", lambda _, name, *__, **___: sent.append(name))
    app.send_task("webhooks.announce")
    assert sent == ["webhooks.announce"]
