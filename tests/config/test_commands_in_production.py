"""The commands of compose.yaml under production settings, against the fake providers."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import redis
import yaml

from sandbox.launcher.stack import CODE
from tests.support.stack import running_stack
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


PRODUCTION = {
    "PAYONCE_SANDBOX": "0",
    "PAYONCE_PUBLIC_URL": "https://pay.example.com",
    "PAYONCE_LEASE_SECONDS": "60",
}


@pytest.fixture(scope="module")
def stack():
    with running_stack(PRODUCTION) as stack:
        yield stack


def report(stack, **environment):
    result = stack.run("doctor", environment=environment, check=False)
    assert "Traceback" not in result.stderr
    rows = [line.split(maxsplit=2) for line in result.stdout.splitlines()]
    failures = {subject: advice for verdict, subject, advice in rows if verdict == "FAIL"}
    assert result.returncode == bool(failures)
    return [subject for _, subject, _ in rows], failures


def test_the_stack_runs_the_commands_that_compose_does(stack):
    services = yaml.safe_load((CODE / "compose.yaml").read_text())["services"]
    for name in ("web", "worker", "beat"):
        _, command, *options = services[name]["command"]
        assert {command, *options[::2]} <= set(stack.parts[name].command)
    assert "No migrations to apply" in stack.run(*services["migrate"]["command"][1:]).stdout


def test_doctor_passes_a_sound_installation(stack):
    subjects, failures = report(stack)
    assert failures == {}
    assert set(subjects) >= {"database", "migrations", "clock", "broker", "workers", "beat"}
    assert set(subjects) >= {"stripe", "paystack", "flutterwave", "wave"}


def test_doctor_names_each_fault_and_what_to_mend(stack, create_database):
    _, failures = report(
        stack,
        DEBUG="1",
        DATABASE_URL=create_database(),
        REDIS_URL=stack.environment["REDIS_URL"] + ".missing",
        PAYSTACK_SECRET_KEY="sk_test_wrong",
    )
    assert set(failures) == {"settings", "migrations", "broker", "paystack"}
    assert "payonce migrate" in failures["migrations"]
    assert "REDIS_URL" in failures["broker"]
    assert "PAYSTACK_" in failures["paystack"]
    assert "sk_test_wrong" not in failures["paystack"]


def test_doctor_goes_on_without_a_database_and_misses_a_worker(stack):
    stack.freeze("worker")
    try:
        _, failures = report(stack, DATABASE_URL=stack.database_url.replace("/payonce?", "/none?"))
    finally:
        stack.thaw("worker")
    assert set(failures) == {"database", "workers"}


def test_health_checks_pass_over_plain_http_under_any_host_name(stack):
    for path in ("/healthz", "/readyz"):
        assert httpx.get(stack.url + path, headers={"Host": "10.1.2.3:8000"}).status_code == 200


def test_behind_the_proxy_cookies_are_secure(stack):
    proxied = {"X-Forwarded-Proto": "https"}
    page = httpx.get(f"{stack.url}/admin/login/", headers=proxied)
    assert "Secure" in page.headers["Set-Cookie"]
    assert "Strict-Transport-Security" in page.headers


def test_sigterm_lets_a_request_in_flight_finish(stack):
    body = b'{"reference": "in-flight", "amount": 5000, "currency": "EUR"}'
    head = (
        f"POST /api/orders HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {stack.api_key}\r\n"
        "Idempotency-Key: in-flight\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with (
        socket.create_connection(("127.0.0.1", stack.port), timeout=60) as client,
        ThreadPoolExecutor() as pool,
    ):
        client.sendall(head.encode())
        assert b"100 Continue" in client.recv(1000)
        stopping = pool.submit(stack.stop, "web")
        wait_until(lambda: "Handling signal: term" in stack.parts["web"].output())
        time.sleep(1)  # time enough for a server that does not wait to be gone
        client.sendall(body)
        assert client.recv(1000).startswith(b"HTTP/1.1 201")
        stopping.result()
    stack.start("web")


@pytest.mark.parametrize("mishap", ["killed", "emptied"])
def test_worker_and_beat_carry_on_unaided_after_redis_is(stack, mishap):
    pids = stack.pid("worker"), stack.pid("beat")
    if mishap == "killed":
        stack.kill("broker")
        wait_until(lambda: "Cannot reach Redis" in stack.parts["worker"].output())
        stack.start("broker")
    with redis.Redis.from_url(stack.redis_url) as broker:
        broker.flushall()
        broker.config_resetstat()

        def sweeps_are_sent_and_taken():
            calls = broker.info("commandstats")
            return calls.get("cmdstat_lpush", {}).get("calls", 0) >= 3 and not broker.llen("celery")

        wait_until(sweeps_are_sent_and_taken)
    assert (stack.pid("worker"), stack.pid("beat")) == pids
