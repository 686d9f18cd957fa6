"""Reading a seller's statement. Each line holds its totals, so no period is ever added up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from payments.filters import moment_from, moment_to
from payments.models import Order, Seller, StatementLine
from payments.services.base import clock
from payments.services.base.locks import lock_seller

_LINES_PER_BATCH = 1000


@dataclass(frozen=True)
class Edge:
    """How things stood after the line with this number."""

    number: int = 0
    balance: int = 0
    held: int = 0
    totals: Mapping[str, int] = field(default_factory=dict)
    sales_commission: int = 0


@dataclass(frozen=True)
class Statement:
    """A run of lines that is fixed once it is made, whatever is booked while it is being read."""

    seller: Seller
    currency: str
    opening: Edge
    closing: Edge

    @property
    def sales_commission(self) -> int:
        return self.closing.sales_commission - self.opening.sales_commission

    def total(self, *kinds: str) -> int:
        """What its lines of these kinds add to the balance and to what is held, together."""
        before, after = self.opening.totals, self.closing.totals
        return sum(after.get(kind, 0) - before.get(kind, 0) for kind in kinds)

    def page(self, after: int, limit: int) -> list[StatementLine]:
        """Oldest first. Numbers have no gaps, so a page is a range of them."""
        after = max(after, self.opening.number)
        last = min(after + limit, self.closing.number)
        lines = self.seller.lines.filter(currency=self.currency, number__gt=after, number__lte=last)
        # PostgreSQL expects far more lines than there are. For a join it would read every order,
        # and without the LIMIT it might start parallel workers or compile the query.
        reference = Subquery(Order.objects.filter(id=OuterRef("order_id")).values("reference"))
        return list(lines.annotate(order_reference=reference).order_by("number")[:limit])

    def latest(self, limit: int) -> list[StatementLine]:
        return self.page(self.closing.number - limit, limit)[::-1]

    def batches(self) -> Iterator[list[StatementLine]]:
        for after in range(self.opening.number, self.closing.number, _LINES_PER_BATCH):
            yield self.page(after, _LINES_PER_BATCH)


def statement_of(
    seller: Seller,
    currency: str,
    first: date | None = None,
    last: date | None = None,
    *,
    up_to: int | None = None,
) -> Statement:
    """Each bound is a day or a time, and is included. `up_to` is an earlier reading's last line."""
    lines = seller.lines.filter(currency=currency)
    if last and moment_to(last) <= clock.now():
        _wait_for_writers(seller, lines.filter(booked_at__gt=moment_to(last)))
    closing = _edge(lines.filter(booked_at__lte=moment_to(last)) if last else lines)
    if up_to is not None and up_to < closing.number:
        closing = _edge(lines.filter(number=up_to))
    opening = _edge(lines.filter(booked_at__lt=moment_from(first))) if first else Edge()
    return Statement(seller, currency, min(opening, closing, key=lambda e: e.number), closing)


def _wait_for_writers(seller: Seller, later: QuerySet[StatementLine]) -> None:
    """A line written just before midnight may commit after it, and change a day already read."""
    if not later.exists():
        with transaction.atomic():
            lock_seller(seller.id)


def _edge(lines: QuerySet[StatementLine]) -> Edge:
    latest_first = lines.order_by("-booked_at", "-number")
    columns = ("number", "balance", "held_balance", "totals", "sales_commission")
    return Edge(*latest_first.values_list(*columns).first() or ())
