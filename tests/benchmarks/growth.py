"""Requests, tasks, sweeps, pages and the export, on a database and on one ten times larger."""

import statistics
from contextlib import ExitStack

from tests.benchmarks import filling, report
from tests.benchmarks.traffic import new_order, new_webhook
from tests.benchmarks.visiting import BUSIEST_SELLER, Site

MOST_GROWTH = 1.2
WARMING_TURNS = 2
SWEEPS = [
    *("payments.sweep", "idempotency.sweep", "webhooks.sweep"),
    *("reconciliation.sweep", "payments.email_cases"),
]
# The tables that `filling` makes large: each has a list, and a page for each row.
LARGE = {
    **dict.fromkeys(["payments/order", "payments/attempt", "payments/payment"], "id"),
    **dict.fromkeys(["payments/refund", "payments/payout", "payments/case"], "id"),
    **dict.fromkeys(["payments/operation", "payments/posting", "idempotency/requestkey"], "id"),
    **dict.fromkeys(["webhooks/inbounddelivery", "webhooks/outbounddelivery"], "id"),
    "payments/event": "written",
}
# `{seller}` is the id of the busiest seller.
PAGES = [
    *("", "balances/", "unmatched/", "months/", "audit/"),
    *("payments/seller/", "payments/seller/{seller}/change/"),
    "payments/seller/{seller}/statement/?currency=XOF",
    *(f"payments/{name}/?seller={BUSIEST_SELLER}" for name in ("order", "refund", "payout")),
    *("payments/merchant/", "payments/apikey/", "webhooks/endpoint/", "auth/user/"),
    *("payments/case/?show=open", "payments/payout/?show=approval"),
    *("idempotency/requestkey/?show=stuck", "payments/operation/?show=unknown"),
    *("webhooks/inbounddelivery/?show=parked", "webhooks/outbounddelivery/?show=failing"),
]
SEARCHES = {
    "reference": ("payments_order", "reference"),
    "email": ("payments_order", "customer_email"),
    "provider's reference": ("payments_payment", "provider_id"),
    "key": ("idempotency_requestkey", "key"),
}
LISTS = [
    *("orders", "refunds", "payouts", "sellers", "events"),
    *(f"{name}?seller={BUSIEST_SELLER}" for name in ("orders", "refunds", "payouts")),
    "sellers/{seller}/statement?currency=XOF",
]
TODAY = "SELECT count(*) FROM payments_payment WHERE created_at >= current_date"
OF_THE_SHOP = "merchant_id = (SELECT min(id) FROM payments_merchant)"
# Each uses up what the one before it made.
STEPS = {
    "Check out": Site.check_out,
    "Follow the payment's webhook": Site.follow_webhook,
    "Make a refund": Site.make_refund,
    "Decide and send it": lambda site: site.send("refund"),
    "Make a payout": Site.make_payout,
    "Decide and send that": lambda site: site.send("payout"),
}
REQUESTS = {
    "Create an order": lambda site: site.client.seconds(new_order(site.key)),
    "Replay": Site.replay,
    "Take a webhook in": lambda site: site.client.seconds(new_webhook(site.stack)),
}


def run(scale):
    with filling.filled_stacks(scale) as stacks, ExitStack() as cleanup:
        report.heading("Growth from {:,} to {:,} orders".format(*filling.sizes(scale)))
        sites = [Site(stack, cleanup) for stack in stacks]
        for site in sites:
            # With no worker, those of an earlier run are still due.
            site.database.execute("DELETE FROM webhooks_inbounddelivery WHERE status = 'due'")
        # This depends on the hour, and is next to none if the databases were filled the day before.
        today = (f"{site.database.execute(TODAY).fetchone()[0]:,}" for site in sites)
        report.figure("Today's payments, which the home page adds up", " and ".join(today))
        sweeps = {name: lambda site, name=name: site.do(name)["seconds"] for name in SWEEPS}
        for measures, turns in [(sweeps, 60), (_pages(), 11), (_reads(), 30), (STEPS, 30)]:
            for name, measure in measures.items():
                _compare(sites, name, measure, max(1, round(turns * scale)))
        for name, measure in REQUESTS.items():
            _compare(sites, name, measure, max(1, round(100 * scale)))
        show_memory("export", "lines", [site.do("export") for site in sites])


def show_memory(chore, unit, runs):
    for run in runs:
        figures = f"{run['seconds']:.1f} s, {run['peak_mb']:.0f} MB at most"
        report.figure(f"The {chore} of {run['result']:,} {unit}", figures)
    report.at_most(f"The {chore}'s memory", runs[1]["peak_mb"] / runs[0]["peak_mb"], 1.05)


def _pages():
    def page(path):
        return lambda site: site.page(path.format(seller=site.seller))

    def record(path, key):
        return lambda site: site.page(f"{path}/{site.any(path.replace('/', '_'), key)}/change/")

    def search(table, column):
        return lambda site: site.page(f"find/?q={site.any(table, column)}")

    return {
        **{path or "Home": page(path) for path in [*PAGES, *(f"{path}/" for path in LARGE)]},
        **{f"{path}/ID/": record(path, key) for path, key in LARGE.items()},
        **{f"Search by {name}": search(*place) for name, place in SEARCHES.items()},
    }


def _reads():
    def listing(path):
        return lambda site: site.get(path.format(seller=site.seller))

    def one(kind):
        return lambda site: site.get(f"{kind}s/{site.any(f'payments_{kind}', where=OF_THE_SHOP)}")

    return {
        **{f"API: {path}": listing(path) for path in LISTS},
        **{f"API: {kind}s/ID": one(kind) for kind in ("order", "refund", "payout")},
    }


def _compare(sites, name, measure, turns):
    for site in sites:
        filling.beat_heart(site.database)
    pairs = [[measure(site) for site in sites] for _ in range(WARMING_TURNS + turns)]
    small, large = map(statistics.median, zip(*pairs[WARMING_TURNS:], strict=True))
    report.at_most(name, large / small, MOST_GROWTH, f"{report.ms(small)} to {report.ms(large)}, ")
