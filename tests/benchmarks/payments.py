"""Whole payments a second, the time from webhook to `order.paid`, and one provider hanging."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from sandbox.providers.client import Sandbox
from tests.benchmarks import report
from tests.benchmarks.shop import PROVIDERS, Shop
from tests.benchmarks.stacks import connect, running_stack
from tests.benchmarks.traffic import Client, Failed

CUSTOMERS_EACH = 3
# Each order's first webhook that announced the payment, and its event's commit.
MOMENTS = """
SELECT event.order_id, extract(epoch FROM min(webhook.created_at))::float8,
    extract(epoch FROM event.created_at)::float8
FROM payments_event event JOIN webhooks_inbounddelivery webhook USING (order_id)
WHERE event.type = 'order.paid' AND event.order_id = ANY(%s)
    AND webhook.created_at < event.created_at
GROUP BY event.written
"""


def run(scale):
    report.heading("Whole payments")
    with running_stack() as stack, Shop(stack) as shop, Sandbox(stack.providers_url) as fakes:
        _trade(shop, PROVIDERS, 3 * scale)
        alone = [shop.customer(name, time.time() + 2 * scale) for name in PROVIDERS]
        _show_delays("one customer", shop, alone)
        totals, busy, kept = [], [], {}
        for hanging in PROVIDERS:
            others = [name for name in PROVIDERS if name != hanging]
            rates, orders = _trade(shop, PROVIDERS, 8 * scale)
            totals.append(sum(rates.values()))
            busy += orders
            fakes.fault("hold", hanging, times=None)
            with ThreadPoolExecutor(200) as crowd:
                crowd.submit(_keep_arriving, shop, crowd, hanging, rates[hanging], 15 * scale)
                during, _ = _trade(shop, others, 15 * scale)
                fakes.heal()
            kept[hanging] = sum(during.values()) / sum(rates[name] for name in others)
        _show_delays(f"{CUSTOMERS_EACH * len(PROVIDERS)} customers", shop, busy)
    report.figure("Whole payments", f"{statistics.median(totals):.1f} a second")
    for name, share in kept.items():
        report.at_least(f"The others' rate with {name} hanging", share, 0.8)


def _trade(shop, providers, seconds):
    """Each provider's payments a second, and each customer's orders."""
    names = providers * CUSTOMERS_EACH
    until = time.time() + seconds
    with ThreadPoolExecutor(len(names)) as customers:
        orders = list(customers.map(lambda name: shop.customer(name, until), names))
    rates = dict.fromkeys(providers, 0)
    for name, paid in zip(names, orders, strict=True):
        rates[name] += len(paid) / (shop.told_at[paid[-1]] - (until - seconds))
    return rates, orders


def _keep_arriving(shop, crowd, provider, per_second, seconds):
    """Customers do not wait for each other: they come as fast as when the provider was well."""

    def check_out():
        with closing(Client(shop.stack.url)) as api, suppress(Failed):
            shop.check_out(api, provider)

    for _ in range(int(per_second * seconds)):
        crowd.submit(check_out)
        time.sleep(1 / per_second)


def _show_delays(load, shop, orders):
    with connect(shop.stack) as database:
        moments = database.execute(MOMENTS, [[id for paid in orders for id in paid]]).fetchall()
    delays = {
        "order.paid": [written - stored for _, stored, written in moments],
        "the shop's server": [shop.told_at[order] - stored for order, stored, _ in moments],
    }
    for end, seconds in delays.items():
        report.figure(f"Webhook to {end}, {load}", report.spread(seconds))
