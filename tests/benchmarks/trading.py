"""A large marketplace's database, written by SQL: varied names, statuses, providers and sellers."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sandbox.launcher.stack import Stack
from tests.benchmarks.filling import DAYS, FOLDER, INDEXES
from tests.benchmarks.stacks import connect

# One row for each order. `draw(k)` is that order's k-th random number, from 0 to 9,999.
PLAN = """
CREATE FUNCTION draw(n bigint, k int) RETURNS int IMMUTABLE LANGUAGE sql
    RETURN abs(hashint8extended(n, k) %% 10000);
CREATE UNLOGGED TABLE plan AS
SELECT n, md5(n::text) AS hex, 500 + draw(n, 1) * 5 AS amount,
    now() - make_interval(days => %(days)s) * (1 - n::float8 / %(size)s) AS at,
    (%(merchants)s::int[])[CASE WHEN draw(n, 2) < 9950 THEN 1 ELSE 2 END] AS merchant,
    CASE WHEN draw(n, 3) < 5000 THEN 'wave' WHEN draw(n, 3) < 8000 THEN 'paystack'
        WHEN draw(n, 3) < 9900 THEN 'stripe' ELSE 'flutterwave' END AS provider,
    CASE WHEN draw(n, 3) < 5000 THEN 'XOF' WHEN draw(n, 3) < 8000 THEN 'NGN' ELSE 'EUR' END
        AS currency,
    CASE WHEN draw(n, 4) < 8700 THEN 'paid' WHEN draw(n, 4) < 9000 THEN 'refunded'
        WHEN draw(n, 4) < 9990 THEN 'open' ELSE 'canceled' END AS status,
    CASE WHEN draw(n, 5) < 3000 THEN draw(n, 6) %% 500 END AS seller
FROM generate_series(1::bigint, %(size)s) n;
ANALYZE plan
"""
# Diop is in 8% of the names, and Ba in 3%. Traoré, in 1%, is the costliest kind to find: too rare
# for the newest rows to fill a page, and common enough for the index to hold many.
NAME = """
('{Awa,Aïssatou,Moussa,Kofi,Fatou,Chinedu,Ngozi,Hélène,Ibrahima,Yao}'::text[])[1 + draw(n, 7) % 10]
|| ' ' || CASE WHEN draw(n, 8) < 800 THEN 'Diop' WHEN draw(n, 8) < 1100 THEN 'Ba'
    WHEN draw(n, 8) < 1200 THEN 'Traoré'
    ELSE initcap(translate(draw(n, 8)::text, '0123456789', 'aeioukmnst')) || 'ye' END
"""
PAID = "plan WHERE status IN ('paid', 'refunded')"
_MONEY = {"amount": "amount", "currency": "currency", "provider": "provider", "created_at": "at"}
_ORDER = {"order_id": "'ord_' || hex"}
_TRANSFER = _MONEY | {
    "merchant_id": "merchant",
    "provider_id": "hex",
    "origin": "'requested'",
    "status": "CASE WHEN draw(n, 9) < 100 THEN 'failed' ELSE 'succeeded' END",
    "reserved": "draw(n, 9) >= 100",
}
# Each table's rows, and the columns that matter. Any other that needs a value gets an empty one.
TABLES = {
    "payments_order": (
        "plan",
        {
            **{"id": "'ord_' || hex", "reference": "'CMD-' || n", "merchant_id": "merchant"},
            **{name: name for name in ("amount", "currency", "status")},
            **{"created_at": "at", "request_digest": "hex", "customer_name": NAME},
            "customer_email": "'customer' || n || '@example.com'",
            "amount_paid": "CASE WHEN status IN ('paid', 'refunded') THEN amount ELSE 0 END",
            "amount_refunded": "CASE WHEN status = 'refunded' THEN amount ELSE 0 END",
            **{"description": "'Two lengths of wax print'", "capture": "'automatic'"},
            "return_url": "'https://shop.example.com/orders/' || n",
        },
    ),
    "payments_payment": (
        PAID,
        _MONEY
        | _ORDER
        | {"id": "'pay_' || hex", "provider_id": "'tx_' || hex", "marker": "hex"}
        | {"role": "'kept'", "status": "'succeeded'"},
    ),
    "payments_attempt": (
        "plan",
        {
            **_ORDER,
            **{"id": "'att_' || hex", "number": "1", "marker": "hex::uuid", "created_at": "at"},
            **{"provider": "provider", "url": "'https://checkout.example.com/' || hex"},
            "status": "CASE WHEN status IN ('paid', 'refunded') THEN 'succeeded' ELSE 'closed' END",
        },
    ),
    "payments_posting": (
        PAID,
        {
            **_ORDER,
            **{"id": "n", "fact": "'pay_' || hex || ':kept'", "subject_id": "'pay_' || hex"},
            **{"currency": "currency", "merchant_id": "merchant", "provider": "provider"},
            **{"provider_reference": "'tx_' || hex", "booked_at": "at", "line_count": "2"},
        },
    ),
    "payments_line": (
        PAID.replace("plan", "plan, (VALUES (1), (-1)) AS sides (side)"),
        {
            **{"posting_id": "n", "amount": "amount * side", "kind": "'gross'"},
            "account": "CASE WHEN side = 1 THEN 'provider:' || provider "
            "ELSE coalesce('seller:sel_' || md5(seller::text), 'sales') END",
        },
    ),
    "payments_split": (
        "plan WHERE seller IS NOT NULL",
        _ORDER | {"seller_id": "'sel_' || md5(seller::text)", "amount": "amount"},
    ),
    "payments_refund": (
        "plan WHERE status = 'refunded'",
        _TRANSFER
        | _ORDER
        | {"id": "'ref_' || hex", "reference": "'RET-' || n", "payment_id": "'pay_' || hex"},
    ),
    "payments_payout": (
        "plan WHERE seller IS NOT NULL AND draw(n, 10) < 1000",
        _TRANSFER
        | {"id": "'out_' || hex", "reference": "'VIR-' || n"}
        | {"seller_id": "'sel_' || md5(seller::text)"},
    ),
    "payments_seller": (
        "generate_series(0, 499) n",
        {
            **{"id": "'sel_' || md5(n::text)", "reference": "'S-' || n", "name": NAME},
            **{"provider": "'wave'", "payouts": "'manual'"},
            "merchant_id": "(SELECT merchant FROM plan WHERE plan.n = 1 LIMIT 1)",
        },
    ),
}
EMPTY = {"text": "''", "boolean": "false", "jsonb": "'{}'", "integer": "0", "bigint": "0"}
REQUIRED = """
SELECT column_name, data_type FROM information_schema.columns
WHERE table_name = %s AND is_nullable = 'NO' AND column_default IS NULL AND is_identity = 'NO'
"""
KEYS = """
SELECT conrelid::regclass, conname, pg_get_constraintdef(oid) FROM pg_constraint
WHERE contype = ANY(%s) AND coalesce(nullif(confrelid, 0), conrelid) = ANY(%s::regclass[])
"""


@contextmanager
def trading_stack(size):
    """With no worker and no beat. The database is kept for the next run: see `discard`."""
    folder = FOLDER / f"trading-{size}"
    is_filled = (folder / "filled").exists()
    if not is_filled:
        print(f"Filling {folder} with {size:,} orders", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    with Stack(folder, workers=0, beat=False, fsync=False) as stack:
        if not is_filled:
            _fill(stack, size)
            os.sync()
            (folder / "filled").touch()
        yield stack


def discard(size):
    shutil.rmtree(FOLDER / f"trading-{size}")


def _fill(stack, size):
    with connect(stack) as database:
        database.execute(
            "INSERT INTO payments_merchant (name, namespace) VALUES ('Annexe', %s)", ["0" * 32]
        )
        merchants = [
            pk for (pk,) in database.execute("SELECT id FROM payments_merchant ORDER BY 1")
        ]
        database.execute("SET jit = off")
        database.execute(
            PLAN, {"size": size, "days": DAYS, "merchants": [merchants[0], merchants[-1]]}
        )
        # Keys and indexes are far quicker to build afterwards than to keep up row by row.
        references = database.execute(KEYS, [["f"], list(TABLES)]).fetchall()
        for table, name, _ in references:
            database.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda table: _write(stack, table), TABLES))
        for table, name, definition in references:
            database.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition} NOT VALID")
        database.execute("DROP TABLE plan; DROP FUNCTION draw; CHECKPOINT")


def _write(stack, table):
    rows, given = TABLES[table]
    with connect(stack) as database:
        database.execute("SET session_replication_role = replica; SET jit = off")
        database.execute("SET maintenance_work_mem = '512MB'; SET synchronize_seqscans = off")
        required = database.execute(REQUIRED, [table]).fetchall()
        values = {name: EMPTY[kind] for name, kind in required if name not in given} | given
        keys = database.execute(KEYS, [["p", "u"], [table]]).fetchall()
        indexes = database.execute(INDEXES, [table]).fetchall()
        for _, name, _ in keys:
            database.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        for name, _ in indexes:
            database.execute(f"DROP INDEX {name}")
        columns = ", ".join(f'"{name}"' for name in values)
        select = f"SELECT {', '.join(values.values())} FROM {rows}"
        count = database.execute(f"INSERT INTO {table} ({columns}) {select}").rowcount
        for _, name, definition in keys:
            database.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")
        for _, definition in indexes:
            database.execute(definition)
        database.execute(f"VACUUM ANALYZE {table}")
    print(f"  {table}: {count:,}", flush=True)
