"""No page reads more as history grows. PostgreSQL's own count of rows read is the measure."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from backoffice.base import matching, totals
from backoffice.pages import home
from config.monitoring import takings
from tests.backoffice import situations
from tests.backoffice.staff import page_of
from tests.payments.statements.reading import add_lines, past_the_triggers
from tests.payments.steps import shared
from tests.support.shop import expect

ROWS, MOST_ROWS_READ = 5000, 300
_ID = "'id', n + 1000000"
# Finished rows to copy, and what must differ between the copies.
HISTORY = {
    "payments_order": (
        "reference = 'CMD-1042'",
        "'id', 'o' || n, 'reference', n, 'customer_email', n || '@example.com', "
        "'customer_phone', '+22178' || n, 'customer_name', 'Customer ' || n",
    ),
    "payments_attempt": (
        "due_at IS NULL",
        "'id', n, 'order_id', 'o' || n, 'marker', md5(n::text), 'provider_id', n",
    ),
    "payments_payment": ("true", "'id', n, 'order_id', 'o' || n, 'provider_id', n, 'alias', n"),
    "payments_operation": (
        "due_at IS NULL AND attempt_id IS NOT NULL",
        "'id', md5(n::text), 'order_id', 'o' || n, 'attempt_id', n",
    ),
    "payments_history": ("true", f"{_ID}, 'order_id', 'o' || n, 'subject_id', n"),
    "payments_case": ("true", f"{_ID}, 'order_id', 'o' || n, 'subject_id', n, 'closed_at', now()"),
    "payments_event": (
        "true",
        "'written', n + 1000000, 'id', n, 'order_id', 'o' || n, 'position', null",
    ),
    "idempotency_requestkey": (
        "state = 'done'",
        "'id', md5(n::text), 'key', n, 'subject', 'o' || n",
    ),
    "webhooks_inbounddelivery": (
        "status = 'processed'",
        f"{_ID}, 'event_id', n, 'order_id', 'o' || n",
    ),
    # A dead endpoint's backlog, every row of which needs a person.
    "webhooks_outbounddelivery": (
        "true",
        f"{_ID}, 'event_id', n + 1000000, 'armed_at', now() - n * interval '1 hour'",
    ),
}


def add_history():
    with connection.cursor() as cursor:
        for table, (which, changes) in HISTORY.items():
            cursor.execute(f"""
                INSERT INTO {table} SELECT copy.*
                FROM (SELECT t FROM {table} t WHERE {which} LIMIT 1) AS model,
                    generate_series(1, {ROWS}) n,
                    jsonb_populate_record(model.t, jsonb_build_object(
                        {changes}, 'created_at', now() - n * interval '1 hour')) AS copy
            """)
            assert cursor.rowcount == ROWS
            cursor.execute(f"ANALYZE {table}")


def rows_read(sql):
    def most(node):
        own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
        return max([own, *map(most, node.get("Plans", []))])

    with connection.cursor() as cursor:
        # As on large tables, a scan is the last resort: one that remains has no index to use.
        cursor.execute("SET enable_seqscan = off; SET jit = off")
        cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}")
        plan = cursor.fetchone()[0][0]["Plan"]
        cursor.execute("RESET enable_seqscan; RESET jit")
    return most(plan)


@pytest.mark.slow
def test_every_list_and_search_reads_a_bounded_number_of_rows(shop, administrator, monkeypatch):
    # These bound what a page reads, and are meant for tables far larger than this test's.
    monkeypatch.setattr(matching, "COMMON_ONE_IN", 2)
    monkeypatch.setattr(totals, "HOPELESS_ROWS", 100)
    monkeypatch.setattr(home, "MOST_COUNTED", 100)
    monkeypatch.setattr(takings, "DAYS_SHOWN", 3)
    order = situations.busy_day(shop)
    add_history()
    lists = re.findall(r'href="(/admin/\w+/\w+/)"', administrator.get("/admin/").text)
    assert len(lists) >= 16
    typed = ["CMD-1042", "nothing", "7@example.com", "77 123 45 67", order["id"], "0" * 32]
    typed += ["1042", "diop", "a", "ba", "%"]
    day = (timezone.now() - timedelta(days=100)).date()
    filters = [f"created_from={day}&created_to={day}", "q=1042"]
    for address in [
        *("/admin/", page_of("order", order["id"]), *lists),
        *("/admin/payments/order/?after=o4000", "/admin/webhooks/outbounddelivery/?show=failing"),
        *(f"{address}?q={order['id']}" for address in lists),
        *(f"/admin/find/?q={text}" for text in typed),
        *(f"{address}?{query}" for address in lists for query in filters if "case" not in address),
        *(f"/admin/payments/order/?{query}" for query in ("status=canceled", "q=a", "q=ba")),
    ]:
        with CaptureQueriesContext(connection) as queries:
            assert administrator.client.get(address).status_code < 400
        statements = [query["sql"] for query in queries]
        assert len(statements) <= (16 if address in lists else 60), address
        for sql in statements:
            if sql.startswith("SELECT"):
                assert rows_read(sql) < MOST_ROWS_READ, sql.partition(" FROM ")[2][:1000]


@pytest.mark.slow
def test_a_busy_sellers_pages_read_only_what_they_show(shop, viewer):
    seller, other = shop.seller(), shop.seller()
    add_lines(seller, ROWS)
    shop.paid_order(splits=shared(seller))
    expect(shop.payout(seller, 1000), 202)
    shop.settle(1)
    # The newer half is another seller's, so a walk through all payouts by time would be long.
    past_the_triggers(
        f"""
        INSERT INTO payments_payout SELECT copy.*
        FROM payments_payout model, generate_series(1, {ROWS}) n,
            jsonb_populate_record(model, jsonb_build_object(
                'id', 'out_' || md5(n::text), 'reference', 'VIR-' || n, 'provider_id', n,
                'seller_id', CASE WHEN n > {ROWS // 2} THEN seller_id ELSE %s END,
                'created_at', now() - n * interval '1 hour')) AS copy
        """,
        other["id"],
    )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE payments_payout, payments_statementline")

    with CaptureQueriesContext(connection) as queries:
        page = viewer.read(page_of("seller", seller["id"]))
        statement = viewer.read(page_of("seller", seller["id"], "statement"))

    assert re.findall(r"VIR-(\d+)", page) == [str(ROWS // 2 + n) for n in range(1, 50)]
    assert "Adjustments 25 000 F CFA" in statement
    for sql in [query["sql"] for query in queries]:
        if sql.startswith("SELECT"):
            assert rows_read(sql) < MOST_ROWS_READ, sql.partition(" FROM ")[2][:1000]
