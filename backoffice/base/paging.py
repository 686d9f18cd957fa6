"""Reading a large table a page at a time, by its indexes."""

from typing import Any

from django.db.models import F, Model, Q, QuerySet
from django.db.models.functions import Greatest

Rows = QuerySet[Any]


def in_order(rows: Rows, column: str) -> Rows:
    return rows.order_by(column, "-pk" if column.startswith("-") else "pk")


def sorted_apart(rows: Rows, column: str) -> Rows:
    """Pick the rows first, and sort them after.

    Given a plain ORDER BY with a LIMIT, PostgreSQL may walk that column's index through the whole
    table in search of a few rows that another index holds.
    """
    name = column.lstrip("-")
    key = Greatest(F(name), F(name))
    return rows.order_by(*((key.desc(), "-pk") if name != column else (key.asc(), "pk")))


def following(last: Model, column: str) -> Q:
    """The rows that come after this one, in that order."""
    name = column.lstrip("-")
    beyond = "gt" if name == column else "lt"
    value = getattr(last, name)
    return Q(
        Q(**{f"{name}__{beyond}e": value}),
        Q(**{f"{name}__{beyond}": value}) | Q(**{f"pk__{beyond}": last.pk}),
    )


def first_keys(rows: Rows, limit: int) -> list[Any]:
    return list(rows.values_list("pk", flat=True)[:limit])


def load(rows: Rows, keys: list[Any]) -> list[Any]:
    """Fetching rows once they are picked keeps their joins out of the search for them."""
    found = {row.pk: row for row in rows.filter(pk__in=keys).order_by()}
    return [found[key] for key in keys if key in found]
