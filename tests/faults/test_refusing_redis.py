"""A Redis that is running, and refuses every write, delays work and ends no process."""

import httpx
import pytest
import redis

from tests.faults.test_outages import Business
from tests.faults.test_racing_news import submit
from tests.support.nowhere import NOWHERE
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def broker(brisk):
    with redis.Redis.from_url(brisk.stack.redis_url) as client:
        yield client
        client.config_set("maxmemory", 0)
        client.replicaof("NO", "ONE")


def wait_for_refusals(part, words):
    """Several, so that it has outlived the first."""
    wait_until(lambda: part.output().count(words) >= 3 or not part.running, timeout=30)
    assert part.running


def test_everything_is_answered_while_redis_is_full_and_finished_once_afterwards(brisk, broker):
    stack, business = brisk.stack, Business(brisk)
    broker.config_set("maxmemory", 1)
    # One worker meets it while running, and the other as it starts.
    stack.kill("worker2")
    stack.start("worker2", wait=False)
    pids = {name: stack.pid(name) for name in stack.parts}

    business.begin()
    order = brisk.order()
    with httpx.Client(base_url=stack.url, timeout=90, trust_env=False) as browser:
        browser.get("/admin/login/")
        form = {"username": stack.admin_username, "password": stack.admin_password}
        assert submit(browser, "/admin/login/", form).is_redirect
        browser.headers["Authorization"] = f"Bearer {stack.metrics_token}"
        for address in (order["pay_url"], "/admin/", "/metrics", "/readyz", "/healthz"):
            assert browser.get(address).status_code == 200, address
    doctor = stack.run("doctor", check=False)
    assert (doctor.returncode, "Traceback" in doctor.stderr) == (1, False)
    assert "FAIL  broker       Redis is full" in doctor.stdout
    assert "ok    webhooks" in doctor.stdout
    wait_for_refusals(stack.parts["beat"], "maxmemory")

    broker.config_set("maxmemory", 0)
    business.assert_finished_once()
    stack.start("worker2")
    assert {name: stack.pid(name) for name in pids if stack.parts[name].running} == pids


def test_workers_outlive_a_redis_that_becomes_a_replica(brisk, broker):
    broker.replicaof("127.0.0.1", NOWHERE.rpartition(":")[2])
    for name in brisk.stack.workers:
        wait_for_refusals(brisk.stack.parts[name], "read only replica")
    broker.replicaof("NO", "ONE")
    brisk.assert_paid_once(brisk.paid_order("wave"))
