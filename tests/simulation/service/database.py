"""A throwaway PostgreSQL whose clock we set. One database serves every world, emptied between."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
import psycopg
from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models.functions import Now

from sandbox.launcher.servers import create_database
from tests.simulation.audit.evidence import FINANCE
from tests.support import servers

_APPS = ("config", "idempotency", "payments", "webhooks")
_PREPARATIONS = (
    # Statistics and vacuums come when they like, and would change the order of unsorted rows.
    "ALTER SYSTEM SET autovacuum = off",
    "ALTER SYSTEM SET synchronous_commit = off",
    "ALTER SYSTEM SET jit = off",
    "SELECT pg_reload_conf()",
    # The service reads the time only by this name. With pg_catalog second, ours is the one found.
    "ALTER DATABASE payonce SET search_path = public, pg_catalog",
    # A sequence, because no rollback turns it back and no two readings are equal.
    "CREATE SEQUENCE public.simulated_clock",
    """
    CREATE FUNCTION public.statement_timestamp() RETURNS timestamptz STABLE LANGUAGE plpgsql AS $$
    BEGIN
        RETURN timestamptz 'epoch' + nextval('simulated_clock') * interval '1 microsecond';
    END $$
    """,
    "CREATE SEQUENCE public.simulated_start",
    """
    CREATE FUNCTION public.pg_postmaster_start_time() RETURNS timestamptz STABLE LANGUAGE sql AS $$
        SELECT timestamptz 'epoch' + last_value * interval '1 microsecond' FROM simulated_start
    $$
    """,
)
# The books refuse to be emptied or written directly, by triggers that this role does not fire.
_PAST_THE_TRIGGERS = "SET LOCAL session_replication_role = replica"


@contextmanager
def running_database() -> Iterator[None]:
    """Start PostgreSQL and set Django up. The service can be imported only after this."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    with servers.running_servers():
        with psycopg.connect(create_database(servers.FOLDER, "payonce"), autocommit=True) as first:
            for statement in _PREPARATIONS:
                first.execute(statement)
        django.setup()
        # Wave takes no return address on plain HTTP. Nothing is ever sent to it.
        settings.PAYONCE_PUBLIC_URL = "https://payonce.invalid"
        try:
            migrations = MigrationExecutor(connection)
            migrations.migrate([n for n in migrations.loader.graph.leaf_nodes() if n[0] in _APPS])
            for name in FINANCE:
                get_user_model().objects.create(username=name, last_login=Now())
            yield
        finally:
            connection.close()


def query(sql: str, *values: object) -> list[tuple]:
    """The simulation's own reading, which no crash or freeze interrupts."""
    return connection.connection.execute(sql, values).fetchall()


def set_clock(microseconds: int) -> None:
    connection.connection.pgconn.exec_(b"SELECT setval('simulated_clock', %d)" % microseconds)


def restart(microseconds: int) -> None:
    query("SELECT setval('simulated_start', %s)", microseconds)


def skip_heartbeats(seconds: float) -> None:
    """A jump in time stands for sweeps that found nothing to do, each with its heartbeat."""
    sql = "UPDATE payments_installation SET heartbeat_at = heartbeat_at + %s * interval '1 second'"
    connection.connection.execute(sql, [seconds])


def empty() -> None:
    """New files, not deleted rows: where a row lands must not depend on the worlds before."""
    restart(1)
    if tables := ", ".join(_tables_in_use()):
        connection.connection.execute(
            f"BEGIN; {_PAST_THE_TRIGGERS}; TRUNCATE {tables} RESTART IDENTITY CASCADE; COMMIT"
        )
        connection.connection.execute("VACUUM pg_class")


def copy_rows() -> dict[str, bytes]:
    rows, cursor = {}, connection.connection.cursor()
    for table in _tables_in_use():
        with cursor.copy(f"COPY {table} TO STDOUT") as copy:
            rows[table] = b"".join(copy)
    return rows


def put_back(rows: dict[str, bytes], *, as_another_database: bool) -> None:
    with connection.connection.transaction(), connection.connection.cursor() as cursor:
        cursor.execute(_PAST_THE_TRIGGERS)
        for table in _tables_in_use():
            cursor.execute(f"DELETE FROM {table}")
        for table, text in rows.items():
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                copy.write(text)
        if as_another_database:
            cursor.execute("UPDATE payments_installation SET lineage = 'the one that was lost'")


def _tables_in_use() -> list[str]:
    tables = query(
        "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace "
        "AND relkind = 'r' AND relname NOT IN ('django_migrations', 'auth_user') "
        "AND pg_relation_size(oid) > 0"
    )
    return sorted(name for (name,) in tables)
