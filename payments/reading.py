"""The transaction in which a list is read."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def reading(**options: str | int) -> Iterator[None]:
    """A transaction under these options of PostgreSQL's, which end with it. It keeps no write."""
    # Compiling a query that only looks costly takes longer than the whole page may. Parallel
    # workers read thousands of rows past a LIMIT, on cores that payments need.
    options = {"jit": "off", "max_parallel_workers_per_gather": 0, **options}
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(";".join(f"SET LOCAL {name} = {value}" for name, value in options.items()))
        yield
        transaction.set_rollback(True)
