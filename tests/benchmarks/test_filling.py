"""The filler writes past every trigger, so a change of schema could make it write nonsense."""

import pytest

from tests.benchmarks import copies, filling
from tests.benchmarks.stacks import connect
from tests.support.stack import running_stack

pytestmark = pytest.mark.slow

UNCHECKED = "SELECT conrelid::regclass, conname FROM pg_constraint WHERE NOT convalidated"
# What the service works out as it writes, and `verify_books` does not check.
UNTRUE = """
SELECT id FROM payments_order sold
WHERE may_have_splits <> EXISTS (SELECT FROM payments_split WHERE order_id = sold.id)
UNION ALL SELECT id FROM payments_attempt WHERE turn IS DISTINCT FROM number
UNION ALL SELECT subject_id FROM payments_statementline line
WHERE (totals, sales_commission) <> (
    SELECT jsonb_object_agg(kind, net), coalesce(sum(commission) FILTER (WHERE kind = 'sale'), 0)
    FROM (
        SELECT kind, sum(amount + held), sum(commission) FROM payments_statementline
        WHERE (seller_id, currency) = (line.seller_id, line.currency) AND number <= line.number
        GROUP BY kind
    ) so_far (kind, net, commission))
"""


def test_the_copies_keep_their_foreign_keys_and_the_books():
    with running_stack(web_processes=1) as stack:
        filling.fill(stack, 2000)

        with connect(stack) as database:
            for table, name in database.execute(UNCHECKED).fetchall():
                database.execute(f"ALTER TABLE {table} VALIDATE CONSTRAINT {name}")
            for table in copies.TABLES:
                assert database.execute(f"SELECT FROM {table}").rowcount > 10, table
            assert database.execute(UNTRUE).fetchall() == []
        verified = stack.run("verify_books", check=False)
        assert verified.returncode == 0, (verified.stdout + verified.stderr)[:3000]
