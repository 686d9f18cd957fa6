import json

import httpx
import pytest

from sandbox.launcher.demo import demo_page
from sandbox.providers.client import Sandbox
from tests.monitoring.scraping import parse
from tests.support.nowhere import NOWHERE
from tests.support.stack import running_stack
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stack():
    # One provider's address is not the fakes', as when someone tries a provider's own test mode.
    with running_stack({"PAYSTACK_API_URL": f"{NOWHERE}/paystack"}) as stack:
        yield stack


@pytest.fixture(scope="module")
def demo(stack):
    return demo_page(stack)


def metrics(stack):
    bearer = {"Authorization": f"Bearer {stack.metrics_token}"}
    return parse(httpx.get(f"{stack.url}/metrics", headers=bearer, timeout=60).text)


def running(stack):
    now = metrics(stack)
    return {part for part in ("worker", "beat") if now[f"payonce_running{{{part}}}"]}


def test_the_demo_trades_once_at_the_fakes_alone_and_leaves_true_books(stack, demo):
    assert "in the Wave app" in httpx.get(demo).text
    with Sandbox(stack.providers_url) as providers:
        books = providers.movements()
        assert sorted((row["kind"], row["provider"], row["status"]) for row in books) == [
            *(("charge", name, "succeeded") for name in ("flutterwave", "stripe", "wave")),
            ("payout", "wave", "succeeded"),
            ("refund", "stripe", "succeeded"),
        ]
        assert demo_page(stack) == demo
        assert providers.movements() == books
    key = {"Authorization": f"Bearer {stack.api_key}"}
    assert httpx.get(f"{stack.url}/api/orders", headers=key).json()["results"] == []
    assert metrics(stack)["payonce_provider_calls_total{paystack,not_sent}"] == 0
    assert stack.run("verify_books").stderr == ""


def test_a_shop_may_import_the_browser_client_from_the_service(stack):
    response = httpx.get(f"{stack.url}/static/idempotency/client.js", timeout=60)
    assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (200, "*")


def test_the_totals_cover_every_web_process_and_the_worker(stack, demo):
    headers = {"Authorization": f"Bearer {stack.api_key}", "Idempotency-Key": "k"}
    body = {"reference": "A-1", "amount": 5000, "currency": "XOF"}
    for _ in range(31):
        httpx.post(f"{stack.url}/api/orders", json=body, headers=headers, timeout=60)

    def all_is_counted():
        now = metrics(stack)
        # Only the worker sends a refund.
        calls = providers.calls("stripe")
        assert "refund" in [call["operation"] for call in calls]
        counted = now["payonce_provider_call_seconds_count{stripe}"]
        return (now["payonce_key_requests_total{replayed}"], counted) == (30, len(calls))

    with Sandbox(stack.providers_url) as providers:
        wait_until(all_is_counted, interval=0.2)


def test_a_stopped_beat_a_stopped_worker_and_a_lost_redis_are_told_apart(stack):
    wait_until(lambda: running(stack) == {"worker", "beat"}, interval=0.3)
    for part, left in (("beat", {"worker"}), ("worker", {"beat"}), ("broker", set())):
        stack.freeze(part)
        wait_until(lambda left=left: running(stack) == left, interval=0.3)
        stack.thaw(part)
    wait_until(lambda: running(stack) == {"worker", "beat"}, interval=0.3)


def test_every_line_of_every_process_is_json_without_a_secret(stack, demo):
    page_token = demo.rpartition("/")[2]
    assert httpx.get(f"{demo}/nothing").status_code == 404
    stack.stop("database")
    assert httpx.get(demo, timeout=60).status_code == 503
    assert (
        httpx.get(
            f"{stack.url}/metrics", headers={"Authorization": f"Bearer {stack.metrics_token}"}
        ).status_code
        == 503
    )
    stack.stop("web", "worker", "beat")
    for name in ("web", "worker", "beat"):
        text = stack.log(name).read_text()
        assert {json.loads(line)["level"] for line in text.splitlines()} >= {"info"}
        assert page_token not in text
    assert '"traceback": "Traceback' in stack.log("web").read_text()
