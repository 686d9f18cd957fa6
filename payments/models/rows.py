"""Rows by a condition in SQL, for the few reads and writes that every payment makes.

For a row found by its key, building the query costs Django more than running it costs PostgreSQL.
Anything less frequent uses a QuerySet.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model

Row = TypeVar("Row", bound=Model)


def rows_where(model: type[Row], condition: str, *values: Any) -> list[Row]:
    query = f"SELECT * FROM {model._meta.db_table} WHERE {condition}"
    return list(model._default_manager.raw(query, values))


def row_where(model: type[Row], condition: str, *values: Any) -> Row | None:
    return next(iter(rows_where(model, condition, *values)), None)


def is_true(condition: str, *values: Any) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {condition}", values)
        return bool(cursor.fetchone()[0])


def save_plainly(row: Model, names: Sequence[str]) -> None:
    """As `save(update_fields=names)`, for plain values: no JSON, and no expressions."""
    columns = ", ".join(f"{name} = %s" for name in names)
    values = (getattr(row, name) for name in names)
    change(f"UPDATE {row._meta.db_table} SET {columns} WHERE id = %s", *values, row.pk)


def change(statement: str, *values: Any) -> int:
    """Run an UPDATE. Returns how many rows it changed."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return int(cursor.rowcount)
