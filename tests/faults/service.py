"""A running stack as a shop, a customer and the providers see it.

Every order has an amount of its own, by which its money is found in the providers' books.
"""

import itertools
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx

from sandbox.providers.client import Sandbox
from tests.faults.database import Database
from tests.support.shop import DESTINATIONS, expect
from tests.support.waiting import wait_until

_numbers = itertools.count(1)
_KINDS = {"ord": "orders", "ref": "refunds", "out": "payouts"}

UNFINISHED = """
SELECT 'operation', kind || ' ' || provider FROM payments_operation
    WHERE status IN ('queued', 'sending', 'unknown') AND created_at > %s
UNION ALL SELECT 'webhook', event_type FROM webhooks_inbounddelivery
    WHERE status <> 'processed' AND created_at > %s
UNION ALL SELECT 'key', key FROM idempotency_requestkey WHERE state = 'pending' AND created_at > %s
"""


def new_key():
    return str(uuid.uuid4())


def together(call, items):
    """Call with each item on a thread of its own, all released at once. Returns the results."""
    items = list(items)
    barrier = threading.Barrier(len(items))

    def run(item):
        barrier.wait()
        return call(item)

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(run, items))


def until_answered(send):
    """Repeat a request for as long as the service asks for that, as a good client does."""

    def final_answer():
        response = send()
        assert response.status_code < 500 or "Retry-After" in response.headers, response.text
        return None if "Retry-After" in response.headers else response

    return wait_until(final_answer, timeout=90, interval=0.3)


class Service:
    def __init__(self, stack):
        # Whatever the last test killed or stopped.
        stack.start("database", "broker")
        stack.start(*stack.parts)
        self.stack = stack
        self.sandbox = Sandbox(stack.providers_url)
        self.database = Database(stack.database_url)
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self.http = httpx.Client(timeout=90, limits=limits, trust_env=False)
        self._background = ThreadPoolExecutor(64)
        self._began = self.database.value("SELECT now()")
        self._earlier_webhooks = max((row["id"] for row in self.sandbox.deliveries()), default=0)

    def close(self):
        self.database.open_gates()
        self.sandbox.reset()
        for name in self.stack.parts:
            self.stack.thaw(name)
        self._background.shutdown()
        self.http.close()
        self.sandbox.close()

    def in_background(self, call, *arguments, **options):
        return self._background.submit(call, *arguments, **options)

    def freeze(self, name):
        """SIGSTOP a part, and wait: on a busy machine its threads run on for a moment."""
        self.stack.freeze(name)
        group = str(self.stack.pid(name))

        def has_stopped():
            table = subprocess.check_output(["ps", "-A", "-o", "pgid=", "-o", "stat="], text=True)
            rows = map(str.split, table.splitlines())
            return all(state[0] in "TZ" for pgid, state in rows if pgid == group)

        wait_until(has_stopped)

    # The shop

    def post(self, path, body=None, *, key=None, web="web", **options):
        headers = {
            "Authorization": f"Bearer {self.stack.api_key}",
            "Idempotency-Key": key or new_key(),
            "Content-Type": "application/json",
        }
        url = f"{self.stack.urls[web]}/api/{path}"
        return self.http.post(url, json=body, headers=headers, **options)

    def get(self, path, **query):
        headers = {"Authorization": f"Bearer {self.stack.api_key}"}
        return self.http.get(f"{self.stack.url}/api/{path}", params=query, headers=headers)

    def read(self, thing):
        return expect(self.get(f"{_KINDS[thing['id'][:3]]}/{thing['id']}"), 200)

    def events(self, order):
        found = expect(self.get("events", order=order["id"]), 200)["results"]
        return [event["type"] for event in found]

    def order_body(self, seller=None, **fields):
        number = next(_numbers)
        body = {"reference": f"order-{number}", "amount": 100_000 + 100 * number, "currency": "XOF"}
        body |= fields
        if seller:
            body["splits"] = [{"seller": seller["id"], "amount": body["amount"]}]
        return body

    def order(self, seller=None, **fields):
        return expect(self.post("orders", self.order_body(seller, **fields)), 201)

    def checkout(self, order, provider="stripe", *, flow="hosted", **options):
        body = {"order": order["id"], "provider": provider, "flow": flow}
        return self.post("checkout", body, **options)

    def link(self, order, provider="stripe", *, key=None, **options):
        key = key or new_key()
        response = until_answered(lambda: self.checkout(order, provider, key=key, **options))
        return expect(response, 200)["attempt"]["url"]

    def paid_order(self, provider, seller=None):
        order = self.order(seller)
        self.pay(self.link(order, provider))
        self.wait_for("paid", order)
        return order

    def refund(self, order, **fields):
        body = {"order": order["id"], "reference": f"refund-{next(_numbers)}", **fields}
        return expect(self.post("refunds", body), 202)

    def seller(self, provider, **fields):
        number = next(_numbers)
        body = {"reference": f"seller-{number}", "name": f"Seller {number}", "provider": provider}
        body |= {"destination": DESTINATIONS[provider](number), **fields}
        return expect(self.post("sellers", body), 201)

    def payout(self, order):
        """Pay out an order whose whole amount is one seller's."""
        body = {"reference": f"payout-{next(_numbers)}", "seller": order["splits"][0]["seller"]}
        body |= {"amount": order["amount"], "currency": order["currency"]}
        return expect(self.post("payouts", body), 202)

    def wait_for(self, status, *things):
        for thing in things:
            try:
                wait_until(lambda t=thing: self.read(t)["status"] == status, interval=0.2)
            except AssertionError:
                raise AssertionError(f"It never became {status}: {self.read(thing)}") from None

    def wait_until_idle(self):
        """Until all that this test caused is done with, so that a second effect would show."""
        work = []

        def is_idle():
            work[:] = [w["type"] for w in self.webhooks() if w["state"] in ("due", "sending")]
            work.extend(self.database.query(UNFINISHED, *[self._began] * 3))
            return not work

        try:
            wait_until(is_idle, interval=0.2)
        except AssertionError:
            raise AssertionError(f"This was never finished: {work}") from None

    # The customer and the providers

    def pay(self, url):
        assert self.sandbox.pay(url).status_code < 400

    def webhooks(self, **filters):
        rows = self.sandbox.deliveries(**filters)
        return [row for row in rows if row["id"] > self._earlier_webhooks]

    def links(self, order):
        return [link for link in self.sandbox.links() if link["amount"] == order["amount"]]

    def charges(self, order):
        return self._moved("charge", lambda row: row["amount"] == order["amount"])

    def refunds(self, order):
        charges = {(charge["provider"], charge["id"]) for charge in self.charges(order)}
        return self._moved("refund", lambda row: (row["provider"], row["payment"]) in charges)

    def payouts(self, order):
        return self._moved("payout", lambda row: row["amount"] == order["amount"])

    def _moved(self, kind, is_wanted):
        rows = self.sandbox.movements(kind=kind)
        return [row for row in rows if row["status"] != "failed" and is_wanted(row)]

    def assert_paid_once(self, *orders):
        self.wait_for("paid", *orders)
        self.wait_until_idle()
        for order in orders:
            assert len(self.charges(order)) == 1
            assert self.read(order)["amount_paid"] == order["amount"]
            assert self.events(order) == ["order.paid"]
            postings = "SELECT count(*) FROM payments_posting WHERE order_id = %s"
            assert self.database.value(postings, order["id"]) == 1


class Transfers:
    """A refund and a payout at each of these providers: `ask` for them, then count them."""

    def __init__(self, service, providers):
        self._service = service
        self.to_refund = together(service.paid_order, providers)
        self.to_pay_out = together(lambda p: service.paid_order(p, service.seller(p)), providers)
        self.asked = []
        service.wait_until_idle()

    def ask(self):
        refunds = [self._service.in_background(self._service.refund, o) for o in self.to_refund]
        payouts = [self._service.in_background(self._service.payout, o) for o in self.to_pay_out]
        self.asked = [future.result() for future in refunds + payouts]

    def assert_each_moved_once(self):
        service = self._service
        service.wait_for("succeeded", *self.asked)
        service.wait_until_idle()
        for order in self.to_refund:
            assert [refund["amount"] for refund in service.refunds(order)] == [order["amount"]]
            assert service.events(order) == ["order.paid", "refund.succeeded"]
        for order in self.to_pay_out:
            assert len(service.payouts(order)) == 1
        assert not any(service.read(transfer)["needs_review"] for transfer in self.asked)
