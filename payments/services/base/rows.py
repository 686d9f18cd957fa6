"""Reading one row."""

from typing import TypeVar

from django.db.models import Model, QuerySet

Row = TypeVar("Row", bound=Model)


def one_or_none(rows: QuerySet[Row], **unique: object) -> Row | None:
    """By a unique key. `first()` would have Django build a sort, and PostgreSQL plan it."""
    return next(iter(rows.filter(**unique).order_by()), None)
