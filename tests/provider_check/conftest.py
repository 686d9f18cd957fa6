"""The check in this process, beside a real web server and a thread that does the worker's job."""

import contextlib
import threading

import pytest
from django.db import connection

from config.monitoring.heartbeats import record_heartbeat
from config.provider_check import service
from tests.support.waiting import wait_until
from webhooks.inbox.processing import process, waiting_webhooks


@pytest.fixture
def running(shop, live_server, settings, monkeypatch):
    """The shop of a sandbox whose fakes post their webhooks."""
    settings.PAYONCE_SANDBOX = True
    settings.PAYONCE_PUBLIC_URL = live_server.url
    settings.PAYONCE_SWEEP_SECONDS = 60  # so that one heartbeat lasts for a test
    shop.sandbox.webhooks(copies=1, service_url=live_server.url)
    record_heartbeat("beat")
    monkeypatch.setattr(service, "_a_worker_answers", lambda: True)
    ended = threading.Event()

    def work():
        with contextlib.closing(connection):
            while not ended.wait(0.02):
                for delivery_id in waiting_webhooks().values_list("id", flat=True):
                    process(delivery_id)

    worker = threading.Thread(target=work)
    worker.start()
    yield shop
    shop.sandbox.webhooks(copies=0)
    ended.set()
    worker.join()
    # A webhook that is on its way would reach the database after it has been emptied.
    wait_until(lambda: not any(map(is_on_its_way, shop.sandbox.deliveries())))


def is_on_its_way(delivery):
    return delivery["state"] in ("due", "sending") and not delivery["attempts"]
