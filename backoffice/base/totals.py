"""How many rows a list has, and their sums in each currency. A total is whole, or absent."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import OperationalError
from django.db.models import Count, Model, Sum
from django.utils.translation import gettext as _
from psycopg.errors import QueryCanceled

from backoffice.base import display
from backoffice.base.filtering import Statuses
from backoffice.base.paging import Rows
from payments.filters import has_field
from payments.reading import reading

# Of the 300 ms that a page may take, the share of its rows and its totals together.
PATIENCE_MS = 160
# The totals get this much even after slow rows.
_LEAST_MS = 30
# More rows than this are never added up in that time, so it is not spent on trying.
HOPELESS_ROWS = 200_000
# Nor are fewer, if this many must be read to find them, as all orders are for a large seller's.
HOPELESS_READS = 500_000


@dataclass(frozen=True)
class Totals:
    count: int
    headers: Sequence[object] = ()
    # One for each currency.
    rows: Sequence[Sequence[object]] = ()


def add_up(rows: Rows, statuses: Statuses) -> Totals:
    if not (has_field(rows.model, "amount") and has_field(rows.model, "currency")):
        return Totals(rows.count())
    return by_currency(rows, _sums_of(rows.model, statuses))


def by_currency(rows: Rows, sums: Mapping[str, Sum], count: int | None = None) -> Totals:
    """`sums` are by title. Give `count` if `rows` are not the list's own, but their parts."""
    named = {f"sum_{number}": each for number, each in enumerate(sums.values())}
    groups: Any = rows.prefetch_related(None).order_by("currency").values_list("currency")
    groups = list(groups.annotate(rows=Count("*"), **named))
    return Totals(
        sum(group[1] for group in groups) if count is None else count,
        [_("Currency"), *sums],
        [
            [currency, *(display.money(amount or 0, currency) for amount in amounts)]
            for currency, _count, *amounts in groups
        ],
    )


def _sums_of(model: type[Model], statuses: Statuses) -> dict[str, Sum]:
    """One sum would pass unpaid orders and failed refunds off as money that moved."""
    sums = {_("Amount, whatever the status") if statuses else _("Amount"): Sum("amount")}
    for name, title in (("amount_paid", _("Of which paid")), ("amount_refunded", _("Paid back"))):
        if has_field(model, name):
            sums[title] = Sum(name)
    for status, title in (("succeeded", _("Of which succeeded")), ("pending", _("Under way"))):
        if status in statuses:
            sums[title] = Sum("amount", filter=statuses[status][1])
    return sums


def in_time(add: Callable[[Rows], Totals], rows: Rows, started: float) -> Totals | None:
    """The totals, unless they would hold up a page that was begun at this monotonic time."""
    left_ms = round(PATIENCE_MS - 1000 * (time.monotonic() - started))
    try:
        with reading(statement_timeout=max(left_ms, _LEAST_MS)):
            (plan,) = json.loads(rows.values("pk").explain(format="json"))
            found, read = plan["Plan"]["Plan Rows"], _largest_step(plan["Plan"])
            return add(rows) if found <= HOPELESS_ROWS and read <= HOPELESS_READS else None
    except OperationalError as error:
        if isinstance(error.__cause__, QueryCanceled):
            return None
        raise


def _largest_step(plan: Mapping[str, Any]) -> int:
    """The most rows that PostgreSQL expects from any one step of a query's plan."""
    return max([int(plan["Plan Rows"]), *map(_largest_step, plan.get("Plans", []))])
