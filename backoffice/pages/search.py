"""One search box for whatever the customer has."""

from typing import Any

from django.contrib import admin
from django.db.models import Model, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from backoffice.base.display import address_of, list_address
from backoffice.base.matching import Match
from backoffice.base.paging import load, sorted_apart
from backoffice.base.records import RecordAdmin
from backoffice.base.terms import Terms
from backoffice.navigation import record_admin
from idempotency.models import RequestKey
from payments.models import (
    Adjustment,
    Event,
    Operation,
    Order,
    Payment,
    Payout,
    PayoutRun,
    Refund,
    Seller,
)
from payments.reading import reading
from webhooks.models import InboundDelivery

SEARCHED = (
    *(Order, Payment, Refund, Payout, PayoutRun, Seller, Adjustment),
    *(Operation, RequestKey, InboundDelivery, Event),
)
MOST_RESULTS = 20

Found = dict[RecordAdmin, list[Any]]


def search(request: HttpRequest) -> HttpResponse:
    terms = Terms(request.GET.get("q", ""))
    found = {
        pages: _named_exactly(pages, request, terms)
        for pages in map(record_admin, SEARCHED if terms.text else ())
        if pages.has_view_permission(request)
    }
    only = _only_result(found)
    # An order's whole reference leads to it, although longer references contain it too.
    if not (isinstance(only, Order) and (only.reference in terms.spellings or terms.ids)):
        with reading():
            for pages, rows in found.items():
                rows += [row for row in _with_words(pages, request, terms) if row not in rows]
        only = _only_result(found)
    if only:
        return redirect(address_of(only))

    query = urlencode({"q": terms.for_address})
    tables = [
        pages.table(
            request,
            rows[:MOST_RESULTS],
            more=f"{list_address(pages.model)}?{query}" if len(rows) > MOST_RESULTS else "",
        )
        for pages, rows in found.items()
        if rows
    ]
    context = {"title": _("Search"), "typed": terms.safe_text, "terms": terms, "tables": tables}
    return render(request, "backoffice/search.html", admin.site.each_context(request) | context)


def _named_exactly(pages: RecordAdmin, request: HttpRequest, terms: Terms) -> list[Any]:
    matching = pages.get_queryset(request).filter(pages.matches(terms))
    return list(sorted_apart(matching, pages.order_by)[: MOST_RESULTS + 1])


def _with_words(pages: RecordAdmin, request: HttpRequest, terms: Terms) -> list[Any]:
    match, rows = Match(pages.model, terms), pages.get_queryset(request)
    if not match.has_words:
        return []
    return load(rows, match.first_keys(rows, Q(), pages.order_by, MOST_RESULTS + 1))


def _only_result(found: Found) -> Model | None:
    """The one row that was found, or the order that all of them are about."""
    results = [(row, pages.order_id(row)) for pages, rows in found.items() for row in rows]
    if not results:
        return None
    first, order_id = results[0]
    is_one_order = isinstance(first, Order) and all(order_id == other for _row, other in results)
    return first if is_one_order or len(results) == 1 else None
