import os
import signal

import httpx
import pytest

from tests.sandbox.launcher.up import descendants, described, processes, up, wait_until_gone
from tests.support.stack import data_folder
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


CREDENTIALS = ("api_key", "admin_username", "admin_password", "metrics_token")


def shop(sandbox):
    key = {"Authorization": f"Bearer {sandbox['api_key']}", "Idempotency-Key": "once"}
    return httpx.Client(base_url=sandbox["url"], headers=key, timeout=60)


def books(sandbox):
    return httpx.get(f"{sandbox['providers_url']}/_sandbox/books").json()["movements"]


def pay_an_order(sandbox):
    with shop(sandbox) as api:
        body = {"reference": "kept", "amount": 5000, "currency": "EUR"}
        order = api.post("/api/orders", json=body).json()
        checkout = api.post("/api/checkout", json={"order": "kept", "provider": "stripe"}).json()
        httpx.post(checkout["attempt"]["url"], data={"outcome": "paid"})
        wait_until(lambda: api.get(f"/api/orders/{order['id']}").json()["status"] == "paid")
    return order["id"]


def test_kill_9_leaves_no_process_and_the_next_start_has_the_same_data():
    with data_folder() as parent:
        parent.chmod(0o711)
        # Too long and too odd for a socket's path.
        folder = parent / ("données d'essai, " * 6)

        with up(folder) as launcher:
            first = described(folder)
            order_id = pay_an_order(first)
            paid = books(first)
            family = descendants(launcher.pid)
            assert family > set(first["pids"].values())
            os.killpg(first["pids"]["worker"], signal.SIGSTOP)
            launcher.kill()
        wait_until_gone(family)

        with up(folder, port=httpx.URL(first["url"]).port) as launcher:
            second = described(folder)
            assert [second[name] for name in CREDENTIALS] == [first[name] for name in CREDENTIALS]
            assert books(second) == paid != []
            with shop(second) as api:
                assert api.get(f"/api/orders/{order_id}").json()["status"] == "paid"
            family = descendants(launcher.pid)
            launcher.send_signal(signal.SIGINT)
            assert launcher.wait(120) == 0
        assert not set(second["pids"].values()) & processes().keys()
        wait_until_gone(family)
