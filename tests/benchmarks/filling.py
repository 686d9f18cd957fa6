"""Two large databases. A real stack makes a few rows of each kind, and SQL copies them."""

import math
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from sandbox.launcher.stack import Stack
from sandbox.providers.client import Sandbox
from tests.benchmarks import backlog, copies, market
from tests.benchmarks.shop import PROVIDERS, Shop
from tests.benchmarks.stacks import connect
from tests.benchmarks.traffic import Client
from tests.support.waiting import wait_until

# Not under the checkout, which PostgreSQL's own user may be unable to enter.
FOLDER = Path("/tmp") / f"payonce-growth-{os.getuid()}"

PENDING = """
SELECT FROM payments_refund WHERE status = 'pending'
UNION ALL SELECT FROM payments_payout WHERE status = 'pending'
"""
ANNEXE = "INSERT INTO payments_merchant (name, namespace) VALUES ('Annexe', %s) RETURNING id"
# With these, building an index writes no log, nor does filling a table that was just emptied.
UNLOGGED = {"wal_level": "minimal", "max_wal_senders": 0, "autovacuum": "off"}
# The copies are as sound as their models: foreign keys and triggers need not run.
IN_BULK = """
SET search_path = public, scratch; SET session_replication_role = replica; SET jit = off;
SET work_mem = '256MB'; SET maintenance_work_mem = '512MB'; SET synchronize_seqscans = off;
SET max_parallel_maintenance_workers = 0; SET enable_mergejoin = off
"""
COLUMNS = """
SELECT column_name, data_type, is_identity = 'YES' FROM information_schema.columns
WHERE table_schema = 'public' AND table_name = %s
"""
KEYS = """
SELECT conrelid::regclass, conname, pg_get_constraintdef(oid) FROM pg_constraint
WHERE contype = ANY(%s) AND coalesce(nullif(confrelid, 0), conrelid) = ANY(%s::regclass[])
"""
INDEXES = """
SELECT indexname, indexdef FROM pg_indexes
WHERE tablename = %s AND indexname NOT IN (SELECT conname FROM pg_constraint)
"""
HEARTBEAT = """
UPDATE payments_installation
SET heartbeat_at = now(), server_started_at = pg_postmaster_start_time()
"""


def sizes(scale):
    return [round(100_000 * scale), round(1_000_000 * scale)]


def run(scale):
    for size in sizes(scale):
        _filled(size)


def filled_stack(size):
    """With no worker and no beat. The database is kept for the next part: see `discard`."""
    return Stack(_filled(size), workers=0, beat=False)


@contextmanager
def filled_stacks(scale):
    run(scale)
    small, large = map(filled_stack, sizes(scale))
    with small, large:
        yield [small, large]


def discard(scale):
    for size in sizes(scale):
        shutil.rmtree(FOLDER / str(size))


def beat_heart(database):
    """Otherwise the restart, or beat's silence, would start a recovery, which skips some work."""
    database.execute(HEARTBEAT)


def _filled(size):
    folder = FOLDER / str(size)
    if not (folder / "filled").exists():
        print(f"Filling {folder} with {size:,} orders", flush=True)
        began = time.monotonic()
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with Stack(folder, fsync=False, web_processes=1) as stack:
            fill(stack, size)
        os.sync()
        (folder / "filled").touch()
        print(f"Filled in {time.monotonic() - began:.0f} s", flush=True)
    return folder


def fill(stack, size):
    """It leaves the service's own processes stopped."""
    with Shop(stack) as shop, connect(stack) as database:
        originals = _make_originals(shop, database)
        stack.stop("beat", "worker", "web")
        for name, value in UNLOGGED.items():
            database.execute(f"ALTER SYSTEM SET {name} = {value}")
    stack.stop("database")
    stack.start("database")
    with connect(stack) as database:
        database.execute("ALTER SYSTEM RESET ALL")
        _plan(database, originals, size)
        # Keys and indexes are far quicker to build afterwards than to keep up row by row.
        references = database.execute(KEYS, [["f"], list(copies.TABLES)]).fetchall()
        for table, name, _ in references:
            database.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda table: _write(stack, table), copies.TABLES))
        for table, name, definition in references:
            database.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition} NOT VALID")
        database.execute("DROP SCHEMA scratch CASCADE")
        # Again: while one table was being written, no other's rows could be marked visible to all.
        # Without that mark, PostgreSQL cannot answer from an index alone.
        database.execute("VACUUM")


def _make_originals(shop, database):
    """Each slot's name, its order, refund or payout, and a paid order at its provider."""
    stack, key, originals = shop.stack, shop.stack.api_key, []
    with closing(Client(stack.url)) as api, Sandbox(stack.providers_url) as fakes:
        seller = api.json(market.new_seller(key, 0))["id"]
        for provider in PROVIDERS:
            kept, returned = shop.customer(provider, math.inf, 2, **market.shared_with(seller))
            made = {"order": kept, "refund": api.json(market.new_refund(key, returned))["id"]}
            if provider == market.PAID_AT:
                made["payout"] = api.json(market.new_payout(key, seller, 1000))["id"]
            originals += [(f"{matter} {provider}", id, kept) for matter, id in made.items()]
        wait_until(lambda: not database.execute(PENDING).rowcount)
        fakes.fault("refuse", market.PAID_AT, "payout")
        api.send(market.new_payout(key, seller, 2000))
        wait_until(lambda: database.execute("SELECT FROM payments_case").rowcount)
    backlog.wait_for_background_work(stack, database)
    return originals


def _plan(database, originals, size):
    database.execute(f"CREATE SCHEMA scratch; {IN_BULK}; SET search_path = scratch, public")
    [(merchant,)] = database.execute("SELECT id FROM payments_merchant")
    [(annexe,)] = database.execute(ANNEXE, ["0" * 32])
    terms = {"size": size, "days": copies.DAYS, "sellers": copies.SELLERS}
    database.execute(copies.PLAN, terms | {"merchant": merchant, "annexe": annexe})
    database.execute("CREATE TABLE originals (slot text, original text, original_order text)")
    database.cursor().executemany("INSERT INTO originals VALUES (%s, %s, %s)", originals)
    for table, (models, _, _) in copies.TABLES.items():
        columns = database.execute(COLUMNS, [table])
        renamed = ", ".join(f'found."{name}" AS model_{name}' for name, _, _ in columns)
        database.execute(
            f"CREATE TABLE {table}_models AS SELECT slot, {renamed} "
            f"FROM originals, LATERAL (SELECT * FROM {table} {models}) found;"
            f"ANALYZE {table}_models; CREATE TABLE {table}_real AS TABLE {table}"
        )


def _write(stack, table):
    began = time.monotonic()
    with connect(stack) as database:
        database.execute(IN_BULK)
        keys = database.execute(KEYS, [["p", "u"], [table]]).fetchall()
        indexes = database.execute(INDEXES, [table]).fetchall()
        for _, name, _ in keys:
            database.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        for name, _ in indexes:
            database.execute(f"DROP INDEX {name}")
        with database.transaction():
            database.execute(f"TRUNCATE {table}")
            count = _copy(database, table)
            database.execute(f"INSERT INTO {table} TABLE {table}_real")
        for _, name, definition in keys:
            database.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")
        for _, definition in indexes:
            database.execute(definition)
        database.execute(f"VACUUM ANALYZE {table}")
    print(f"  {table}: {count:,} in {time.monotonic() - began:.1f} s\n", end="", flush=True)


def _copy(database, table):
    _, rows, changes = copies.TABLES[table]
    planned = {column.name for column in database.execute(f"{rows} LIMIT 0").description}
    columns, values = database.execute(COLUMNS, [table]).fetchall(), {}
    for name, kind, _ in columns:
        model = f"model_{name} - age" if kind.startswith("timestamp") else f"model_{name}"
        values[name] = name if name in planned else "NULL" if name == "due_at" else model
    values |= changes
    unmatched = f"SELECT slot FROM ({rows}) planned EXCEPT SELECT slot FROM {table}_models"
    assert not (slots := database.execute(unmatched).fetchall()), f"No {table} to copy for {slots}."
    names = ", ".join(f'"{name}"' for name in values)
    count = database.execute(
        f"INSERT INTO {table} ({names}) SELECT {', '.join(values.values())} "
        f"FROM ({rows}) planned JOIN {table}_models USING (slot)"
    ).rowcount
    for name in (name for name, _, is_numbered in columns if is_numbered):
        sequence = f"pg_get_serial_sequence('{table}', '{name}')"
        database.execute(f"SELECT setval({sequence}, max({name})) FROM {table}")
    return count
