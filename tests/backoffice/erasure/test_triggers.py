"""The erasure opens no other way to edit what never changes."""

import pytest
from django.db import DatabaseError, connection, transaction

from tests.backoffice.erasure.records import erase, paid, traces

AUDIT = """
    INSERT INTO payments_history (what, subject_id, source, detail, created_at)
    VALUES ('staff.erase_customer', '', '', 'a_b 100%', transaction_timestamp());
"""
HISTORY, OPERATION = "UPDATE payments_history SET", "UPDATE payments_operation SET"


def refused(statement):
    with (
        pytest.raises(DatabaseError, match="pgtrigger: Cannot"),
        transaction.atomic(),
        connection.cursor() as cursor,
    ):
        cursor.execute(statement)


def test_only_an_audited_erasure_passes(shop):
    paid(shop)
    erase("--email", "aissa.d+shop@example.com", "--yes", "--reason", "She asked")
    refused(f"{HISTORY} detail = '[erased]' WHERE detail = 'She asked'")
    refused(f"""{OPERATION} parameters = parameters || '{{"description": "[erased]"}}'""")
    for statement in [
        "DELETE FROM payments_history",
        f"{HISTORY} source = '[erased]'",
        f"{HISTORY} detail = 'He [erased]' WHERE detail = 'She asked'",
        f"{HISTORY} detail = '%' WHERE detail = 'She asked'",
        f"{HISTORY} detail = 'S_e asked' WHERE detail = 'She asked'",
        f"{HISTORY} detail = '' WHERE detail = 'She asked'",
        f"{OPERATION} provider = 'wave'",
        f"{OPERATION} parameters = parameters - 'email'",
        *(
            f"{OPERATION} parameters = parameters || '{change}'"
            for change in (
                '{"amount": 1}',
                '{"currency": "[erased]"}',
                '{"email": "someone@example.com"}',
                '{"url": "[erased]"}',
            )
        ),
        "UPDATE payments_line SET amount = amount",
    ]:
        refused(AUDIT + statement)


def test_it_needs_no_superuser_and_leaves_nothing_on_the_connection(shop):
    paid(shop)
    with connection.cursor() as cursor:
        cursor.execute(
            "CREATE ROLE eraser;"
            "GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO eraser;"
            "SET ROLE eraser"
        )
        try:
            erase()
            refused(f"{HISTORY} detail = detail")
        finally:
            cursor.execute("RESET ROLE; DROP OWNED BY eraser; DROP ROLE eraser")
    assert traces() == set()
