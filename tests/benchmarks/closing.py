"""Closing a month of 100,000 lines, then one of a million, and exporting their journals."""

import os
import sqlite3
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from subprocess import PIPE, STDOUT, Popen

from sandbox.drill.play import DESTINATIONS
from sandbox.launcher.stack import PAYONCE
from sandbox.providers.client import Sandbox
from tests.benchmarks import report
from tests.benchmarks.stacks import connect, process_environment, running_stack
from tests.benchmarks.traffic import Client, api_request
from tests.support.waiting import wait_until

# With its fee, an order that 48 sellers share has 100 lines.
SELLERS, LINES = 48, 100
# `n` numbers the copies, and is also their id at the fake.
COPIES = """
CREATE TEMPORARY TABLE copies AS
SELECT n, md5(n::text) AS hex, %(start)s + (n - %(first)s) * %(gap)s AS at
FROM generate_series(%(first)s::bigint, %(last)s) n;
INSERT INTO payments_order SELECT copy.* FROM copies, payments_order model,
    jsonb_populate_record(model, jsonb_build_object(
        'id', 'ord_' || hex, 'reference', 'CMD-' || n, 'created_at', at)) copy
WHERE model.id = %(order)s;
INSERT INTO payments_payment SELECT copy.* FROM copies, payments_payment model,
    jsonb_populate_record(model, jsonb_build_object(
        'id', 'pay_' || hex, 'order_id', 'ord_' || hex, 'provider_id', n::text, 'alias', hex,
        'created_at', at, 'occurred_at', at, 'due_at', NULL)) copy
WHERE model.order_id = %(order)s;
INSERT INTO payments_posting (id, fact, subject_id, currency, merchant_id, order_id, provider,
    provider_reference, booked_at, dated_at, line_count)
SELECT 10 * n + id, hex || id, 'pay_' || hex, currency, merchant_id, 'ord_' || hex, provider,
    n, at, at, line_count
FROM copies, payments_posting WHERE order_id = %(order)s;
INSERT INTO payments_line (posting_id, account, kind, amount)
SELECT 10 * n + posting_id, account, kind, amount
FROM copies, (SELECT * FROM payments_line WHERE posting_id < 10) model ORDER BY n, model.id;
DROP TABLE copies
"""
AT_THE_FAKE = """
WITH RECURSIVE copies (n, at) AS (
    SELECT :first, :start UNION ALL SELECT n + 1, at + :gap FROM copies WHERE n < :last)
INSERT INTO objects
SELECT provider, kind, n, status, amount, currency, iif(parent IS NULL, NULL, n), 'R-' || n, NULL,
    'T-' || n, at, 0, NULL, json_set(data, '$.updated', at)
FROM copies, (SELECT * FROM objects WHERE id = :model AND kind IN ('link', 'charge'))
"""


def run(scale):
    sizes = [round(lines * scale / LINES) for lines in (100_000, 1_000_000)]
    # Older than what the first comparison of balances reads again.
    starts = [_month_before(datetime.now(UTC), months) for months in (4, 3)]
    with running_stack() as stack:
        report.heading("Closing a month")
        _fill(stack, sizes, starts)
        runs = {"closing": [], "journal": []}
        for size, start in zip(sizes, starts, strict=True):
            month = f"{start:%Y-%m}"
            journal = ["export_ledger", "--format", "journal", "--month", month]
            for name, command in {"closing": ["close_period", month], "journal": journal}.items():
                seconds, peak_mb, lines, silence = _measure(stack, command)
                figures = f"{seconds:.1f} s, {peak_mb:.0f} MB, silent {silence:.1f} s"
                report.figure(f"The {name} of {size * LINES:,} lines", figures)
                runs[name].append(peak_mb)
                assert name == "closing" or lines == size * LINES + 1
    for name, (small, large) in runs.items():
        report.at_most(f"The {name}'s memory", large / small, 1.05)


def _month_before(moment, months):
    for _ in range(months):
        moment = moment.replace(day=1) - timedelta(days=1)
    return moment.replace(day=1, hour=0, minute=0, second=1, microsecond=0)


def _fill(stack, sizes, starts):
    with connect(stack) as database, Sandbox(stack.providers_url) as sandbox:
        sandbox.configure(opening_float=0, fee_bps=100)
        order = _paid_order(stack, sandbox)
        wait_until(lambda: database.execute("SELECT FROM payments_line").rowcount == LINES)
        model, first = sandbox.movements("paystack")[0]["id"], 1
        # The copies are as sound as their original: foreign keys and triggers need not run.
        database.execute("SET session_replication_role = replica; SET jit = off")
        for size, start in zip(sizes, starts, strict=True):
            span, gap = {"first": first, "last": first + size - 1}, timedelta(days=27) / size
            database.execute(COPIES, span | {"start": start, "gap": gap, "order": order})
            times = {"start": start.timestamp(), "gap": gap.total_seconds(), "model": model}
            file = stack.folder / "providers/providers.sqlite3"
            with closing(sqlite3.connect(file, isolation_level=None)) as fake:
                fake.execute(AT_THE_FAKE, span | times)
            first += size
        database.execute("ANALYZE")


def _paid_order(stack, sandbox):
    with closing(Client(stack.url)) as api:

        def post(path, **body):
            return api.json(api_request(stack.api_key, f"/api/{path}", body))

        sellers = [
            post(
                "sellers",
                reference=f"S-{n}",
                name="A seller",
                provider="wave",
                destination=DESTINATIONS["wave"](n),
            )
            for n in range(SELLERS)
        ]
        splits = [{"seller": seller["id"], "amount": 2_000} for seller in sellers]
        terms = {"amount": 250_000, "currency": "XOF", "splits": splits, "commission_bps": 1000}
        order = post("orders", reference="model", **terms)["id"]
        sandbox.pay(post("checkout", order=order, provider="paystack")["attempt"]["url"])
    return order


def _measure(stack, command):
    """Its time, its peak memory, the lines that it printed, and its longest wait for one."""
    environment = process_environment("config.settings", **stack.environment)
    started = heard = time.perf_counter()
    lines, silence, last = 0, 0, b""
    with Popen([*PAYONCE, *command], env=environment, stdout=PIPE, stderr=STDOUT) as process:
        while chunk := process.stdout.read1(1 << 20):
            silence, heard = max(silence, time.perf_counter() - heard), time.perf_counter()
            lines, last = lines + chunk.count(b"\n"), (last + chunk)[-2000:]
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, last.decode(errors="replace")
    peak_mb = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, peak_mb, lines, silence
