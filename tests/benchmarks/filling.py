"""Two large databases, made by copying the rows of one real payment at each provider."""

import math
import os
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sandbox.launcher.stack import Stack
from tests.benchmarks.shop import PROVIDERS, Shop
from tests.benchmarks.stacks import connect
from tests.support.waiting import wait_until

# Not under the checkout, which PostgreSQL's own user may be unable to enter.
FOLDER = Path("/tmp") / f"payonce-growth-{os.getuid()}"
# Deliveries are kept for 45 days, and keys are here too: the oldest tenth is ready to purge.
DAYS = 50

# A copy's ids rise with its number, which makes indexes quick to build, and they cover the whole
# range of ids, so that new rows land all over each index.
COPIES = """
CREATE TEMPORARY TABLE copies AS
SELECT n, n %% 4 AS slot, make_interval(days => %(days)s) * (1 - n::float8 / %(size)s) AS age,
    lpad(to_hex(n * (4294967295 / %(size)s)), 8, '0') || left(md5(n::text), 24) AS hex
FROM generate_series(1::bigint, %(size)s) n;
CREATE TEMPORARY TABLE originals AS
SELECT id AS original, row_number() OVER () - 1 AS slot FROM payments_order WHERE id = ANY(%(ids)s);
ANALYZE copies, originals
"""
ID = "left(id, 4) || hex"
SUBJECT = "left(subject_id, 4) || hex"
# Above the numbers of the real rows.
NUMBER = "n + 1000"
OF_ORDER = "order_id = original"
# Each table: which rows of an order are copied, and the columns that differ in a copy.
TABLES = {
    "payments_order": (
        "WHERE id = original",
        {"id": ID, "reference": "'R-' || hex", "customer_email": "hex || '@example.com'"},
    ),
    "payments_attempt": (
        f"WHERE {OF_ORDER}",
        {"id": ID, "marker": "hex::uuid", "provider_id": "'link_' || hex"},
    ),
    "payments_payment": (
        f"WHERE {OF_ORDER}",
        {"id": ID, "marker": "hex", "provider_id": "'tx_' || hex", "alias": "'alias_' || hex"},
    ),
    "payments_operation": (
        f"WHERE {OF_ORDER} AND kind = 'start' LIMIT 1",
        {"id": "hex::uuid", "attempt_id": "left(attempt_id, 4) || hex"},
    ),
    "payments_posting": (
        f"WHERE {OF_ORDER} ORDER BY id LIMIT 1",
        {"id": NUMBER, "fact": "'fact_' || hex", "subject_id": SUBJECT},
    ),
    "payments_line": (
        f"WHERE posting_id = (SELECT min(id) FROM payments_posting WHERE {OF_ORDER})",
        {"id": "nextval('payments_line_id_seq')", "posting_id": NUMBER},
    ),
    "payments_history": (
        f"WHERE {OF_ORDER} ORDER BY id DESC LIMIT 2",
        {"id": "nextval('payments_history_id_seq')", "subject_id": SUBJECT},
    ),
    "payments_event": (f"WHERE {OF_ORDER}", {"id": ID, "written": NUMBER, "position": NUMBER}),
    "webhooks_inbounddelivery": (
        f"WHERE {OF_ORDER} ORDER BY id LIMIT 1",
        {"id": NUMBER, "event_id": "'event_' || hex"},
    ),
    "webhooks_outbounddelivery": (
        f"WHERE event_id = (SELECT written FROM payments_event WHERE {OF_ORDER})",
        {"id": NUMBER, "event_id": NUMBER},
    ),
    "idempotency_requestkey": (
        "WHERE subject = original ORDER BY created_at LIMIT 1",
        {
            "id": "hex::uuid",
            "key": "hex::uuid::text",
            "subject": "'ord_' || hex",
            "expires_at": "created_at - age + interval '45 days'",
        },
    ),
}
NUMBERED = {
    "payments_posting": "id",
    "payments_event": "written",
    "webhooks_inbounddelivery": "id",
    "webhooks_outbounddelivery": "id",
}
COLUMNS = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = %s"
INDEXES = """
SELECT indexname, indexdef FROM pg_indexes
WHERE tablename = %s AND indexname NOT IN (SELECT conname FROM pg_constraint)
"""
UNFINISHED = """
SELECT FROM webhooks_inbounddelivery WHERE status = 'due'
UNION ALL SELECT FROM webhooks_outbounddelivery WHERE status = 'pending'
"""


def sizes(scale):
    return [round(100_000 * scale), round(1_000_000 * scale)]


def run(scale):
    for size in sizes(scale):
        if not (FOLDER / str(size) / "filled").exists():
            _fill(FOLDER / str(size), size)


@contextmanager
def filled_stacks(scale):
    """The small one and the large one, with no worker and no beat."""
    run(scale)
    with ExitStack() as cleanup:
        yield [
            cleanup.enter_context(Stack(FOLDER / str(size), workers=0, beat=False))
            for size in sizes(scale)
        ]


def discard(scale):
    for size in sizes(scale):
        shutil.rmtree(FOLDER / str(size))


def _fill(folder, size):
    print(f"Filling {folder} with {size:,} paid orders", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with Stack(folder, fsync=False) as stack, connect(stack) as database:
        with Shop(stack) as shop:
            ids = [shop.customer(provider, math.inf, most=1)[0] for provider in PROVIDERS]
            wait_until(lambda: not database.execute(UNFINISHED).rowcount)
        stack.stop("beat", "worker", "web")
        # The copies are as sound as their originals: foreign keys and triggers need not run.
        database.execute("SET session_replication_role = replica")
        database.execute("SET maintenance_work_mem = '512MB'; SET jit = off")
        database.execute(COPIES, {"size": size, "days": DAYS, "ids": ids})
        for table, (rows, changes) in TABLES.items():
            _copy(database, table, rows, changes, size)
        for table, column in NUMBERED.items():
            sequence = f"pg_get_serial_sequence('{table}', '{column}')"
            database.execute(f"SELECT setval({sequence}, max({column})) FROM {table}")
        database.execute("VACUUM ANALYZE")
        database.execute("CHECKPOINT")
    os.sync()
    (folder / "filled").touch()


def _copy(database, table, rows, changes, size):
    values = {}
    for column, kind in database.execute(COLUMNS, [table]).fetchall():
        values[column] = f'"{column}" - age' if kind.startswith("timestamp") else f'"{column}"'
    usual = {"order_id": "'ord_' || hex", "due_at": "NULL"}
    values |= {column: value for column, value in usual.items() if column in values} | changes
    indexes = database.execute(INDEXES, [table]).fetchall()
    database.execute(
        f"CREATE TEMPORARY TABLE model AS SELECT slot, found.* "
        f"FROM originals, LATERAL (SELECT * FROM {table} {rows}) found; ANALYZE model"
    )
    for name, _ in indexes:
        database.execute(f"DROP INDEX {name}")
    columns = ", ".join(f'"{column}"' for column in values)
    copied = database.execute(
        f"INSERT INTO {table} ({columns}) SELECT {', '.join(values.values())} "
        "FROM copies JOIN model USING (slot)"
    ).rowcount
    assert copied >= size, f"A paid order has no row to copy in {table}."
    for _, definition in indexes:
        database.execute(definition)
    database.execute("DROP TABLE model")
    print(f"  {table}: {copied:,}", flush=True)
