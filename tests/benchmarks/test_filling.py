"""The filler writes past every trigger, so a change of schema could make it write nonsense."""

import pytest

from tests.benchmarks import copies, filling
from tests.benchmarks.stacks import connect
from tests.support.stack import running_stack

pytestmark = pytest.mark.slow

UNCHECKED = "SELECT conrelid::regclass, conname FROM pg_constraint WHERE NOT convalidated"


def test_the_copies_keep_their_foreign_keys_and_the_books():
    with running_stack(web_processes=1) as stack:
        filling.fill(stack, 2000)

        with connect(stack) as database:
            for table, name in database.execute(UNCHECKED).fetchall():
                database.execute(f"ALTER TABLE {table} VALIDATE CONSTRAINT {name}")
            for table in copies.TABLES:
                assert database.execute(f"SELECT FROM {table}").rowcount > 10, table
        verified = stack.run("verify_books", check=False)
        assert verified.returncode == 0, (verified.stdout + verified.stderr)[:3000]
