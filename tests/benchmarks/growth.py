"""Requests, sweeps, back-office pages and the export, on a database and on one ten times larger."""

import statistics
from collections import defaultdict
from contextlib import ExitStack, closing

from tests.benchmarks import filling, report
from tests.benchmarks.stacks import connect, probing
from tests.benchmarks.traffic import Client, Request, new_order, new_webhook

MOST_GROWTH = 1.2
SWEEPS = ["payments.sweep", "idempotency.sweep", "webhooks.sweep", "payments.email_cases"]
# The tables that `filling` makes large: each has a list, and a page for each row.
LARGE = {
    "payments/order": "id",
    "payments/payment": "id",
    "payments/operation": "id",
    "payments/posting": "id",
    "payments/event": "written",
    "webhooks/inbounddelivery": "id",
    "webhooks/outbounddelivery": "id",
    "idempotency/requestkey": "id",
}
PAGES = [
    "",
    *("payments/refund/", "payments/payout/", "payments/seller/", "payments/case/"),
    *("payments/merchant/", "payments/apikey/", "webhooks/endpoint/", "auth/user/"),
    *("idempotency/requestkey/?show=stuck", "payments/operation/?show=unknown"),
    *("webhooks/inbounddelivery/?show=parked", "webhooks/outbounddelivery/?show=failing"),
]


class Site:
    """One of the two stacks, and what a caller needs of it."""

    def __init__(self, stack, cleanup):
        self.stack = stack
        self.client = cleanup.enter_context(closing(Client(stack.url)))
        self.database = cleanup.enter_context(connect(stack))
        self.do = cleanup.enter_context(probing(stack))
        self.staff = {"Cookie": f"sessionid={self.do('sign in')['result']}"}
        self.picked = defaultdict(list)
        self.shop = {"Authorization": f"Bearer {stack.api_key}"}

    def any(self, table, column):
        """From a row picked at random, so that no cache holds just the rows that we ask for."""
        copies = "WHERE reference LIKE 'R-%'" if table == "payments_order" else ""
        pick = f"SELECT {column} FROM {table} TABLESAMPLE SYSTEM (1) {copies} ORDER BY random()"
        picked = self.picked[pick]
        while not picked:
            picked += self.database.execute(f"{pick} LIMIT 200").fetchall()
        return picked.pop()[0]

    def get(self, path):
        return self.client.seconds(Request(path, self.shop))

    def page(self, path):
        return self.client.seconds(Request(f"/admin/{path}", self.staff))

    def replay(self):
        request = new_order(self.stack.api_key)
        self.client.send(request)
        return self.client.seconds(request)


REQUESTS = {
    "Create an order": lambda site: site.client.seconds(new_order(site.stack.api_key)),
    "Replay": Site.replay,
    "Take a webhook in": lambda site: site.client.seconds(new_webhook(site.stack)),
    "Read an order": lambda site: site.get(f"/api/orders/{site.any('payments_order', 'id')}"),
    "List orders": lambda site: site.get("/api/orders"),
    "List events": lambda site: site.get("/api/events"),
}


def run(scale):
    with filling.filled_stacks(scale) as stacks, ExitStack() as cleanup:
        report.heading("Growth from {:,} to {:,} orders".format(*filling.sizes(scale)))
        sites = [Site(stack, cleanup) for stack in stacks]
        for site in sites:
            cleanup.callback(forget_due_webhooks, site.database)
        for name in SWEEPS:
            _compare(sites, name, lambda site, name=name: site.do(name)["seconds"], 60)
        for name, measure in _pages().items():
            _compare(sites, name, measure, 15)
        for name, measure in REQUESTS.items():
            _compare(sites, name, measure, 100)
        show_memory("export", "lines", [site.do("export") for site in sites])


def forget_due_webhooks(database):
    """With no worker they stay due, and the next run's sweeps would time waking them."""
    database.execute("DELETE FROM webhooks_inbounddelivery WHERE status = 'due'")


def show_memory(chore, unit, runs):
    for run in runs:
        figures = f"{run['seconds']:.1f} s, {run['peak_mb']:.0f} MB at most"
        report.figure(f"The {chore} of {run['result']:,} {unit}", figures)
    report.at_most(f"The {chore}'s memory", runs[1]["peak_mb"] / runs[0]["peak_mb"], 1.05)


def _pages():
    def record(path, key):
        return lambda site: site.page(f"{path}/{site.any(path.replace('/', '_'), key)}/change/")

    def search(table, column):
        return lambda site: site.page(f"find/?q={site.any(table, column)}")

    lists = [*PAGES, *(f"{path}/" for path in LARGE)]
    return {
        **{f"/admin/{path}": lambda site, path=path: site.page(path) for path in lists},
        **{f"/admin/{path}/ID/": record(path, key) for path, key in LARGE.items()},
        "Search by reference": search("payments_order", "reference"),
        "Search by email": search("payments_order", "customer_email"),
        "Search by provider's reference": search("payments_payment", "provider_id"),
        "Search by key": search("idempotency_requestkey", "key"),
    }


def _compare(sites, name, measure, count):
    """The two take turns. The first few only warm up."""
    pairs = [[measure(site) for site in sites] for _ in range(count + 3)][3:]
    small, large = map(statistics.median, zip(*pairs, strict=True))
    report.at_most(name, large / small, MOST_GROWTH, f"{report.ms(small)} to {report.ms(large)}, ")
