"""A payout run of 1,000 sellers and one of 10,000: the worker's memory, and a shop's other work."""

import math
import re
import statistics
import time
import uuid
from contextlib import closing
from pathlib import Path

from tests.benchmarks import report
from tests.benchmarks.shop import Shop
from tests.benchmarks.stacks import connect, running_stack
from tests.benchmarks.traffic import Client, api_request, new_order
from tests.support.waiting import wait_until

PROVIDER = "wave"
PAUSE_SECONDS = 0.25
# The sending is watched while its backlog is longest, and not to its end.
SENDING_SECONDS = 5
REFUNDS = 3

# These balances have no orders behind them, which a run never reads.
SELLERS = """
WITH added AS (
    INSERT INTO payments_seller
        (id, merchant_id, reference, request_digest, name, provider, destination, payouts)
    SELECT 'sel_' || md5(n::text), (SELECT id FROM payments_merchant), 'seller-' || n, '',
        'Seller ' || n, %(provider)s, jsonb_build_object('mobile', '+22177' || 1000000 + n),
        'scheduled'
    FROM generate_series(1, %(size)s::int) n RETURNING id
)
INSERT INTO payments_balance (seller_id, currency, earned) SELECT id, 'XOF', 5000 FROM added;
ANALYZE payments_seller, payments_balance
"""
PREPARED = "SELECT FROM payments_payoutrun WHERE id = %s AND prepared_at IS NOT NULL"
SENT = "SELECT count(*) FROM payments_payout WHERE run_id = %s AND provider_id <> ''"
REFUNDED = "SELECT FROM payments_refund WHERE id = %s AND status = 'succeeded'"


def run(scale):
    report.heading("A payout run")
    small, large = (_peak_mb_of_run(round(size * scale)) for size in (1000, 10_000))
    report.at_most("The larger run's memory", large / small, 1.05)


def _peak_mb_of_run(size):
    with (
        running_stack() as stack,
        Shop(stack) as shop,
        connect(stack) as database,
        closing(Client(stack.url)) as api,
    ):
        database.execute(SELLERS, {"provider": PROVIDER, "size": size})
        bench = Bench(stack, api, database, shop.customer(PROVIDER, math.inf, 2 * REFUNDS))
        report.figure(f"{size:,} sellers", "")
        report.figure("  A checkout, before the run", report.spread(bench.checkouts_for(3)))
        report.figure("  A refund, before the run", bench.refunds())
        bench.measure()
        status = Path(f"/proc/{stack.pid('worker')}/status").read_text()
    peak_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
    report.figure("  The worker's peak memory", f"{peak_mb:.0f} MB")
    return peak_mb


class Bench:
    def __init__(self, stack, api, database, paid_orders):
        self.stack, self.api, self.database, self.paid_orders = stack, api, database, paid_orders

    def measure(self):
        terms = {"reference": "week-1", "currency": "XOF"}
        seconds = self.api.seconds(self._request("payout-runs", preview=True, **terms))
        report.figure("  The preview", f"{seconds:.1f} s")

        began, preparing = time.monotonic(), []
        run_id = self.api.json(self._request("payout-runs", **terms))["id"]
        while len(preparing) < 2 or not self.database.execute(PREPARED, [run_id]).rowcount:
            preparing.append(self._checkout())
        report.figure("  Making the payouts", f"{time.monotonic() - began:.0f} s")
        slowest = report.ms(max(preparing))
        report.figure("  A checkout meanwhile", report.spread(preparing))
        report.figure("  The slowest", slowest, "under 1 s", max(preparing) < 1)

        began = time.monotonic()
        report.figure("  A refund, while the payouts are sent", self.refunds())
        sending = self.checkouts_for(SENDING_SECONDS)
        report.figure("  A checkout meanwhile", report.spread(sending))
        (sent,) = self.database.execute(SENT, [run_id]).fetchone()
        report.figure("  Payouts sent", f"{sent:,} in {time.monotonic() - began:.0f} s")

    def checkouts_for(self, seconds):
        until, times = time.monotonic() + seconds, [self._checkout()]
        while len(times) < 2 or time.monotonic() < until:
            times.append(self._checkout())
        return times

    def refunds(self):
        """From the request until it has succeeded."""
        times = []
        for _ in range(REFUNDS):
            began = time.monotonic()
            request = self._request(
                "refunds", order=self.paid_orders.pop(), reference=uuid.uuid4().hex
            )
            refund = self.api.json(request)["id"]
            wait_until(lambda refund=refund: self.database.execute(REFUNDED, [refund]).rowcount)
            times.append(time.monotonic() - began)
        return f"median {report.ms(statistics.median(times))}"

    def _checkout(self):
        time.sleep(PAUSE_SECONDS)
        order = self.api.json(new_order(self.stack.api_key))
        return self.api.seconds(self._request("checkout", order=order["id"], provider=PROVIDER))

    def _request(self, path, **body):
        return api_request(self.stack.api_key, f"/api/{path}", body)
