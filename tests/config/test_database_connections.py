import psycopg
import pytest
from django.db import close_old_connections, connection, transaction

from config.postgres import base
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


def test_a_connection_that_the_server_just_ended_is_replaced(transactional_db, monkeypatch):
    monkeypatch.setattr(base, "TRUSTED_SECONDS", float("inf"))
    ended = ask("SELECT pg_backend_pid()")
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("SELECT pg_terminate_backend(%s, 60000)", [ended])
    close_old_connections()
    assert ask("SELECT pg_backend_pid()") != ended
