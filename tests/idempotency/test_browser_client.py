import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import pytest
from playwright.sync_api import sync_playwright

from tests.idempotency.calls import PATIENCE_SECONDS

pytestmark = pytest.mark.slow


QUIET = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
PAGE = b"""<!doctype html><link rel="icon" href="data:,"><button>Pay</button>
<script type="module">
  import * as client from "/client.js";
  Object.assign(window, { client, retries: [], answers: [] });
  window.pay = async (body = { amount: 5000 }, options = {}) => {
    const onRetry = (retry) => retries.push(retry);
    const response = await client.send("/pay", { body, onRetry, ...options });
    answers.push(await response.json());
    return response.status;
  };
  document.querySelector("button").onclick = () => pay();
</script>"""


class Shop(BaseHTTPRequestHandler):
    """Gives the replies that a test has lined up, then 200s."""

    def do_GET(self):
        if self.path == "/client.js":
            module = files("idempotency") / "static/idempotency/client.js"
            self.reply(200, {"Content-Type": "text/javascript"}, module.read_bytes())
        else:
            self.reply(200, {"Content-Type": "text/html"}, PAGE)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        planned = self.server.plan.pop(0) if self.server.plan else (200, {})
        self.server.times.append(time.monotonic())
        self.server.keys.append(self.headers["Idempotency-Key"])
        if planned == "hold":
            self.server.held.set()
            self.server.released.wait(PATIENCE_SECONDS)
        elif planned == "cut":
            self.reply(200, {"Content-Length": "100"}, b"{")
        elif planned != "drop":
            status, headers, *code = planned
            self.reply(status, headers, json.dumps({"code": "".join(code)}).encode())

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def chromium(chromium_path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path, args=QUIET)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.plan, server.keys, server.times = [], [], []
        server.held, server.released = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def page(chromium, server):
    with chromium.new_context() as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        page = context.new_page()
        # The least random delay, to keep the back-off short.
        page.add_init_script("Math.random = () => 0")
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        yield page


def reasons(page):
    return page.evaluate("retries.map((retry) => retry.reason)")


def test_double_click_shares_one_request_and_a_later_click_is_a_new_action(page, server):
    page.evaluate("const button = document.querySelector('button'); button.click(); button.click()")
    page.wait_for_function("answers.length === 2")
    assert len(server.keys) == 1
    page.evaluate("pay()")
    assert len(set(server.keys)) == 2
    assert page.evaluate("localStorage.length") == 0


def test_reload_in_mid_request_keeps_the_key(page, server):
    server.plan = ["hold"]
    page.evaluate("void pay({ amount: 5000, phone: '+221770000000' })")
    assert server.held.wait(PATIENCE_SECONDS)
    page.reload()
    assert "221770000000" not in page.evaluate("JSON.stringify(localStorage)")
    body = {"phone": "+221770000000", "amount": 5000}
    assert page.evaluate("(body) => client.isPending('/pay', { body })", body)
    assert page.evaluate("(body) => pay(body)", body) == 200
    assert not page.evaluate("(body) => client.isPending('/pay', { body })", body)
    assert server.keys == [server.keys[0]] * 2


def test_answer_that_is_not_final_keeps_the_key_for_that_body_alone(page, server):
    server.plan = [(500, {}), (200, {}), (401, {})]
    statuses = [page.evaluate(f"pay({{ amount: {amount} }})") for amount in (1, 2, 1, 1)]
    assert statuses == [500, 200, 401, 200]
    assert [key == server.keys[0] for key in server.keys] == [True, False, True, True]


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (["drop", "cut"], ["network", "network"]),
        ([(502, {}), (503, {})], ["unavailable", "unavailable"]),
        ([(504, {}), (429, {})], ["unavailable", "unavailable"]),
        ([(409, {"Retry-After": "0"}), (409, {}, "request_in_progress")], ["in_progress"] * 2),
    ],
)
def test_passing_failure_is_retried_under_one_key_with_back_off(page, server, plan, expected):
    server.plan = list(plan)
    assert page.evaluate("pay()") == 200
    assert server.keys == [server.keys[0]] * 3
    assert reasons(page) == expected
    assert page.evaluate("retries.map((retry) => retry.delayMs)") == [250, 500]


def test_retry_after_is_honoured(page, server):
    server.plan = [(503, {"Retry-After": "1"})]
    page.evaluate("pay()")
    assert server.times[1] - server.times[0] >= 0.99


def test_request_that_hangs_is_tried_again(page, server):
    server.plan = ["hold"]
    assert page.evaluate("pay({}, { timeoutMs: 500 })") == 200
    assert (reasons(page)[0], len(set(server.keys))) == ("timeout", 1)


def test_refusal_is_final(page, server):
    server.plan = [(409, {}, "order_already_paid")]
    assert (page.evaluate("pay()"), reasons(page)) == (409, [])
    page.evaluate("pay()")
    assert len(set(server.keys)) == 2


def test_click_while_offline_goes_out_once_back_online(page, server):
    page.context.set_offline(True)
    page.click("button")
    page.wait_for_function("retries.some((retry) => retry.reason === 'offline')")
    page.context.set_offline(False)
    page.wait_for_function("answers.length === 1")
    assert len(server.keys) == 1


def test_giving_up_or_aborting_keeps_the_key(page, server):
    server.plan = [(503, {}), (503, {})]
    assert page.evaluate("pay({}, { giveUpMs: 1 }).catch((error) => error.name)") == "StillUnknown"
    aborted = """() => {
        const stop = new AbortController();
        return pay({}, { signal: stop.signal, onRetry: () => stop.abort() }).catch((e) => e.name);
    }"""
    assert page.evaluate(aborted) == "AbortError"
    assert page.evaluate("pay({})") == 200
    assert server.keys == [server.keys[0]] * 3


def test_works_with_storage_blocked_and_without_random_uuid(page, server):
    page.add_init_script(
        """delete Crypto.prototype.randomUUID;
        for (const name of ["localStorage", "sessionStorage"]) {
          Object.defineProperty(window, name, { get() { throw new DOMException("blocked"); } });
        }"""
    )
    page.reload()
    server.plan = ["drop", (500, {})]
    assert [page.evaluate("pay()") for _ in range(3)] == [500, 200, 200]
    assert [key == server.keys[0] for key in server.keys] == [True, True, True, False]


def test_a_click_straight_after_an_abort_is_sent_under_the_same_key(page, server):
    server.plan = [(503, {})]
    abort_and_click = """() => new Promise((resolve) => {
        const stop = new AbortController();
        const onRetry = () => (stop.abort(), resolve(pay({})));
        pay({}, { signal: stop.signal, onRetry }).catch(() => {});
    })"""
    assert page.evaluate(abort_and_click) == 200
    assert server.keys == [server.keys[0]] * 2
