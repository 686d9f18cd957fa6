"""One of the large databases, as a shop, a member of staff and a worker use it."""

import time
from collections import defaultdict
from contextlib import closing

from tests.benchmarks import market
from tests.benchmarks.shop import Shop, paying
from tests.benchmarks.stacks import connect, probing
from tests.benchmarks.traffic import Client, Failed, Request, api_request, new_order
from tests.support.waiting import wait_until

# It sends one webhook for a payment.
PROVIDER = "paystack"
BUSIEST_SELLER = "S-0"
DUE_WEBHOOK = "SELECT id FROM webhooks_inbounddelivery WHERE provider = %s AND due_at IS NOT NULL"
OPERATION = "SELECT id::text, status, last_error FROM payments_operation WHERE {}_id = %s"


class ReturningShop(Shop):
    def subscribe(self, url):
        """The endpoint is from an earlier run, whose port may now be another program's."""
        with connect(self.stack) as database:
            database.execute("UPDATE webhooks_endpoint SET url = %s", [url])


class Site:
    """Each method that acts returns the seconds that its last step took."""

    def __init__(self, stack, cleanup):
        self.stack, self.key = stack, stack.api_key
        cleanup.enter_context(ReturningShop(stack))
        self.client = cleanup.enter_context(closing(Client(stack.url)))
        self.browser = cleanup.enter_context(closing(Client(stack.providers_url)))
        self.database = cleanup.enter_context(connect(stack))
        self.do = cleanup.enter_context(probing(stack))
        self.staff = {"Cookie": f"sessionid={self.do('sign in')['result']}"}
        self.shop = {"Authorization": f"Bearer {self.key}"}
        sellers = "SELECT id FROM payments_seller WHERE reference = %s"
        [(self.seller,)] = self.database.execute(sellers, [BUSIEST_SELLER])
        self._picked = defaultdict(list)
        # What each step has made for the next.
        self._made = defaultdict(list)

    def any(self, table, column="id", where="true"):
        """From a row picked at random, so that no cache holds just the rows that we ask for."""
        pick = f"SELECT {column} FROM {table} TABLESAMPLE SYSTEM (1) WHERE {where}"
        picked = self._picked[pick]
        while not picked:
            picked += self.database.execute(f"{pick} ORDER BY random() LIMIT 200").fetchall()
        return picked.pop()[0]

    def get(self, path):
        return self.client.seconds(Request(f"/api/{path}", self.shop))

    def page(self, path):
        return self.client.seconds(Request(f"/admin/{path}", self.staff))

    def replay(self):
        request = new_order(self.key)
        self.client.send(request)
        return self.client.seconds(request)

    def check_out(self):
        order = self.client.json(new_order(self.key, **market.shared_with(self.seller)))
        body = {"order": order["id"], "provider": PROVIDER}
        return self._make("checkout", api_request(self.key, "/api/checkout", body))

    def follow_webhook(self):
        checkout = self._made["checkout"].pop()
        self.browser.send(paying(checkout))
        (webhook,) = wait_until(lambda: self.database.execute(DUE_WEBHOOK, [PROVIDER]).fetchone())
        self._made["payment"].append(checkout["order"]["id"])
        return self.do("webhooks.process", webhook)["seconds"]

    def make_refund(self):
        return self._make("refund", market.new_refund(self.key, self._made["payment"].pop()))

    def make_payout(self):
        return self._make("payout", market.new_payout(self.key, self.seller, 100))

    def send(self, kind):
        """A refund or payout that was held back would pass for a quick one."""
        finding = OPERATION.format(kind), [self._made[kind].pop()["id"]]
        [(operation, _, _)] = self.database.execute(*finding)
        seconds = self.do("payments.send", operation)["seconds"]
        [(_, status, error)] = self.database.execute(*finding)
        if status != "accepted":
            raise Failed(f"The {kind} was not sent: it is {status}. {error}")
        return seconds

    def _make(self, kind, request):
        started = time.perf_counter()
        self._made[kind].append(self.client.json(request))
        return time.perf_counter() - started
