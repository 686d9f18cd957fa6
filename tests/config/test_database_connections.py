import re

import psycopg
import pytest
from django.db import OperationalError, close_old_connections, connection, transaction

from payments.models import Merchant


def ask(question):
    with connection.cursor() as cursor:
        cursor.execute(question)
        return cursor.fetchone()[0]


def test_a_transaction_has_time_limits_that_end_with_it(transactional_db):
    limits = "SELECT current_setting('lock_timeout') || ' ' || current_setting('{}')"
    limits = limits.format("idle_in_transaction_session_timeout")
    with transaction.atomic():
        assert ask(limits) == "5s 1min"
    assert ask(limits) == "0 0"


def test_a_transaction_names_its_own_isolation_as_it_begins(transactional_db, tmp_path):
    """So it costs no trip, and leaves nothing on a connection that PgBouncer lends to another."""
    ask("SELECT set_config('default_transaction_isolation', 'serializable', false)")
    wire = connection.connection.pgconn
    with (tmp_path / "trace").open("w") as trace:
        wire.trace(trace.fileno())
        with transaction.atomic():
            level = ask("SHOW transaction_isolation")
        wire.untrace()
    connection.close()
    begin, *others = re.findall(
        r"\tF\t\d+\t(?:Query|Parse)\t(.*)", (tmp_path / "trace").read_text()
    )
    assert (level, len(others)) == ("read committed", 2)  # the question, the commit
    assert "BEGIN ISOLATION LEVEL READ COMMITTED" in begin


def test_a_failed_transaction_leaves_nothing_and_the_next_commits(transactional_db):
    @transaction.atomic
    def create(name, divisor):
        Merchant.objects.create(name=name)
        return 1 / divisor

    with pytest.raises(ZeroDivisionError):
        create("Undone", 0)
    create("Kept", 1)
    connection.close()
    assert [merchant.name for merchant in Merchant.objects.all()] == ["Kept"]


def end_our_connection():
    ended = ask("SELECT pg_backend_pid()")
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("SELECT pg_terminate_backend(%s, 60000)", [ended])
    return ended


def test_a_connection_that_the_server_just_ended_is_replaced(transactional_db):
    ended = end_our_connection()
    close_old_connections()
    assert ask("SELECT pg_backend_pid()") != ended


def test_writes_after_a_transaction_that_could_not_begin_are_committed(transactional_db):
    end_our_connection()
    with pytest.raises(OperationalError), transaction.atomic():
        pass
    Merchant.objects.create(name="Kept")
    connection.close()
    assert Merchant.objects.get().name == "Kept"
