"""Neither clients that hold back nor providers that hang keep the service from anyone else."""

import json

import pytest

from tests.faults.service import new_key, together, until_answered
from tests.support.shop import PROVIDERS, expect
from tests.support.waiting import wait_until
from tests.support.wire import PATIENCE_SECONDS, Clients, answer_to, head
from tests.webhooks.servers import Receiver, serving

pytestmark = pytest.mark.slow

FORM = "Content-Type: application/x-www-form-urlencoded"
LARGE_FILE = "GET /static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js"
HOLDING_BACK = [
    b"",
    b"POST /webhooks/stripe HTTP/1.1\r\nHost: loc",
    head("POST /webhooks/stripe", "Content-Length: 500"),
    head("POST /webhooks/wave", "Content-Length: 500", "Expect: 100-continue"),
    head("POST /webhooks/paystack", "Transfer-Encoding: chunked") + b"5\r\nab",
    head("POST /api/orders", "Content-Length: 500", "Idempotency-Key: k") + b"{",
    head("POST /admin/login/", "Content-Length: 500", FORM, f"Cookie: csrftoken={'a' * 32}"),
    head(f"POST /pay/ord_{'0' * 32}/{'0' * 32}/return", "Content-Length: 500"),
    head("GET /healthz"),
    head(LARGE_FILE) * 4,
]


@pytest.fixture
def impatient(service):
    """A stall would last as long as the test, so any bound tells it from a busy machine."""
    service.http.timeout = PATIENCE_SECONDS
    return service


def keyed(service, path, body, key):
    headers = [f"Authorization: Bearer {service.stack.api_key}", f"Idempotency-Key: {key}"]
    headers += ["Content-Type: application/json", f"Content-Length: {len(body)}"]
    return head(f"POST /api/{path}", *headers)


def assert_answers(service):
    for path in ("/healthz", "/readyz"):
        expect(service.http.get(service.stack.url + path), 200)
    order = service.order()
    assert service.read(order)["status"] == "open"
    assert service.http.get(order["pay_url"]).status_code == 200
    return order


def test_hundreds_of_clients_that_hold_back_delay_no_other(impatient):
    service, body = impatient, json.dumps(impatient.order_body()).encode()
    request = keyed(service, "orders", body, new_key())
    with Clients(service.stack.port) as clients:
        slow = clients.open(request[:30])
        for data in HOLDING_BACK * 40:
            clients.open(data)
        slow.sendall(request[30:] + body[:10])

        assert_answers(service)
        service.assert_paid_once(service.paid_order("stripe"))

        slow.sendall(body[10:])
        assert answer_to(slow)[0] == 201


@pytest.mark.parametrize(
    ("line", "size", "words"),
    [
        ("POST /webhooks/stripe", 2**20 + 1, b"request_too_large"),
        ("POST /api/orders", 256 * 1024 + 1, b"request_too_large"),
        ("POST /admin/login/", 2**20 + 1, b"larger than 1 MB"),
    ],
)
def test_a_body_past_the_limit_is_refused_before_it_is_sent(service, line, size, words):
    headers = ["Content-Type: multipart/form-data; boundary=x", f"Cookie: csrftoken={'a' * 32}"]
    headers += [f"Content-Length: {size}", f"Idempotency-Key: {new_key()}"]
    with Clients(service.stack.port) as clients:
        status, _, body = answer_to(clients.open(head(line, *headers)))
    assert (status, words in body) == (413, True)


def test_with_every_provider_hanging_the_rest_goes_on_and_nothing_is_lost(impatient):
    service, shop = impatient, Receiver()
    # Not Flutterwave, which can ask for two minutes between two refunds of one payment.
    paid = together(service.paid_order, ["stripe", "paystack"])
    webhook = wait_until(lambda: service.webhooks(provider="stripe", state="delivered"))[0]
    customers = [(service.order(), PROVIDERS[number % 4], new_key()) for number in range(60)]
    service.sandbox.fault("hold", times=None)

    def check_out(customer):
        order, provider, key = customer
        return service.checkout(order, provider, key=key, timeout=90)

    refunds = together(lambda order: service.refund(order, amount=1000), paid * 9)
    checkouts = [service.in_background(check_out, customer) for customer in customers]
    service.sandbox.wait_held(16)
    # Each is either at its provider, or has been told to come back.
    wait_until(lambda: sum(not checkout.done() for checkout in checkouts) <= 24, PATIENCE_SECONDS)

    order = assert_answers(service)
    url = f"{service.stack.url}/webhooks/stripe"
    expect(service.http.post(url, content=webhook["body"], headers=webhook["headers"]), 200)
    with serving(shop) as shop.server:
        endpoint = expect(service.post("webhook-endpoints", {"url": shop.url}), 201)
        try:
            # Only a sweep can find that this order's time is up.
            expire = "UPDATE payments_order SET expires_at = now() WHERE id = %s RETURNING id"
            service.database.query(expire, order["id"])
            wait_until(lambda: shop.requests, PATIENCE_SECONDS)
        finally:
            expect(service.post(f"webhook-endpoints/{endpoint['id']}/disable"), 200)
    assert service.events(order) == ["order.canceled"]

    for answer in (checkout.result() for checkout in checkouts if checkout.done()):
        expect(answer, 503, "provider_unavailable")
        assert "Retry-After" in answer.headers
    service.sandbox.heal()
    answers = together(lambda customer: until_answered(lambda: check_out(customer)), customers)
    links = service.sandbox.links()
    for (order, _, _), answer in zip(customers, answers, strict=True):
        urls = [link["url"] for link in links if link["amount"] == order["amount"]]
        assert urls == [expect(answer, 200)["attempt"]["url"]]
        service.database.stop_polling(order)
    service.wait_for("succeeded", *refunds)
    assert [len(service.refunds(order)) for order in paid] == [9] * 2


def test_repeats_of_a_checkout_that_hangs_give_way_to_other_providers(impatient):
    service, order, key = impatient, impatient.order(), new_key()
    service.sandbox.fault("hold", "paystack", times=None)
    first = service.in_background(service.checkout, order, "paystack", key=key, timeout=90)
    service.sandbox.wait_held()
    body = json.dumps({"order": order["id"], "provider": "paystack", "flow": "hosted"}).encode()

    with Clients(service.stack.port) as clients:
        # At 5 s each, these would have every thread for longer than our patience.
        repeats = [clients.open(keyed(service, "checkout", body, key) + body) for _ in range(200)]
        expect(service.checkout(service.order(), "stripe"), 200)
        status, headers, problem = answer_to(repeats[0])
        assert (status, json.loads(problem)["code"]) == (409, "request_in_progress")
        assert "Retry-After" in headers
        service.sandbox.heal()

    url = expect(first.result(), 200)["attempt"]["url"]
    assert [link["url"] for link in service.links(order)] == [url]


def test_a_burst_at_providers_that_answer_is_not_refused(service):
    orders = [service.order() for _ in range(48)]

    answers = together(lambda n: service.checkout(orders[n], PROVIDERS[n % 2]), range(48))

    assert [answer.status_code for answer in answers] == [200] * 48
    for order in orders:
        service.database.stop_polling(order)
