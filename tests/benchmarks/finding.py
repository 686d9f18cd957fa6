"""The back-office's home page, lists, filters and searches, with a million orders."""

import statistics
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from tests.benchmarks import filling, report
from tests.benchmarks.traffic import Request
from tests.benchmarks.visiting import Site

MOST_SECONDS = 0.3
TURNS = 3
NEW_ORDERS = 2000
WRITE_ORDER = """
INSERT INTO payments_order SELECT (jsonb_populate_record(model, jsonb_build_object(
    'id', 'ord_' || md5(%(name)s), 'reference', %(name)s::text, 'created_at', now()))).*
FROM (SELECT model FROM payments_order model WHERE reference = 'CMD-1') AS found
"""


def run(scale):
    size = filling.sizes(scale)[-1]
    with filling.filled_stack(size) as stack, ExitStack() as cleanup:
        report.heading(f"Finding things among {size:,} orders")
        measure(Site(stack, cleanup), size)


def measure(site, size):
    site.page("payments/merchant/")
    site.database.execute("DELETE FROM config_dailytakings")
    report.figure("Home, before any day's takings are stored", report.ms(site.page("")))
    for path in _pages(site, size):
        _time(site, path, f"/admin/{path}", site.staff)
    for query in ("status=canceled", "provider=flutterwave", "seller=S-7", "provider=wave"):
        _time(site, f"API: orders?{query}", f"/api/orders?{query}", site.shop)
    report.figure(
        "The total of all orders, on request", report.ms(site.page("payments/order/?totals=wait"))
    )
    day = datetime.now(UTC).date() - timedelta(20)
    one_day = site.page(f"payments/order/?format=csv&created_from={day}&created_to={day}")
    report.figure("The CSV of one day's orders", report.ms(one_day))
    _time_writing(site.database)


def _pages(site, size):
    today = datetime.now(UTC).date()
    (small,) = site.database.execute("SELECT max(id) FROM payments_merchant").fetchone()

    def days(first, last):
        return {"created_from": today - timedelta(first), "created_to": today - timedelta(last)}

    filters = [{}, days(20, 20), days(40, 10), {"merchant": small}, {"seller": "S-7"}]
    filters += [{"provider": "wave"}, {"provider": "flutterwave"}]
    typed = ["Diop", "Ba", "traore", "awa diop", "nobody", "cmd", "a"]
    # A whole reference; the end of one; and a start that only old ones have.
    typed += [f"CMD-{size // 3}", str(size // 3)[1:], "cmd-123"]
    searches = [{"q": text} for text in typed]
    lists = {
        "order": [
            *(*filters, *searches, {"status": "canceled"}, {"status": "refunded"}),
            {"status": "refunded", "provider": "stripe", **days(30, 0)},
            {"q": "diop", "status": "refunded", "provider": "wave"},
        ],
        "payment": [*filters, {"status": "authorized"}, searches[0], *searches[-5:]],
        "posting": filters,
        "attempt": [{}, {"provider": "wave", "status": "succeeded", **days(0, 0)}],
        "refund": [{}, {"status": "failed"}, {"seller": "S-7"}, searches[-2]],
        "payout": [{}, {"seller": "S-7"}, searches[0]],
        "seller": [{}, searches[0]],
    }
    return [
        "",
        *(f"payments/{name}/?{urlencode(query)}" for name in lists for query in lists[name]),
        *(f"find/?{urlencode(query)}" for query in searches),
    ]


def _time(site, name, path, headers):
    """The first turn only warms up."""
    request = Request(path, headers)
    filling.beat_heart(site.database)
    site.client.send(request)
    seconds = statistics.median(site.client.seconds(request) for _ in range(TURNS))
    note = ", totals on request" if b"totals=wait" in site.client.send(request) else ""
    name = name.replace("created_", "").removeprefix("payments/") or "Home"
    report.figure(f"{name} ", report.ms(seconds) + note, "under 300 ms", seconds < MOST_SECONDS)


def _time_writing(database):
    def write(series):
        times = []
        for number in range(NEW_ORDERS):
            started = time.perf_counter()
            database.execute(WRITE_ORDER, {"name": f"CMD-{series}{number:06}"})
            times.append(time.perf_counter() - started)
        return f"mean {report.ms(statistics.mean(times))}, slowest {report.ms(max(times))}"

    with database.transaction(force_rollback=True):
        report.figure("Inserting an order's row", write(8))
        database.execute("DROP INDEX orders_by_text, orders_by_status")
        report.figure("Without the indexes of text and status", write(9))
