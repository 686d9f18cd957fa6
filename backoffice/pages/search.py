"""One search box for whatever the customer has."""

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from backoffice.base.display import address_of, list_address
from backoffice.base.records import sorted_apart
from backoffice.base.terms import Terms
from backoffice.navigation import record_admin
from idempotency.models import RequestKey
from payments.models import Event, Operation, Order, Payment, Payout, Refund, Seller
from webhooks.models import InboundDelivery

SEARCHED = (Order, Payment, Refund, Payout, Seller, Operation, RequestKey, InboundDelivery, Event)
MOST_RESULTS = 20


def search(request: HttpRequest) -> HttpResponse:
    terms = Terms(request.GET.get("q", ""))
    tables, found = [], []
    for pages in map(record_admin, SEARCHED if terms.text else ()):
        if pages.has_view_permission(request):
            matching = pages.get_queryset(request).filter(pages.matches(terms))
            rows = list(sorted_apart(matching, pages.order_by)[: MOST_RESULTS + 1])
            more = f"{list_address(pages.model)}?{urlencode({'q': terms.safe_text})}"
            more = more if len(rows) > MOST_RESULTS else ""
            tables.append(pages.table(request, rows[:MOST_RESULTS], more=more))
            found += [(row, pages.order_id(row)) for row in rows]

    if found:
        first, order_id = found[0]
        is_one_order = isinstance(first, Order) and all(order_id == other for _row, other in found)
        if is_one_order or len(found) == 1:
            return redirect(address_of(first))
    context = {"title": _("Search"), "typed": terms.safe_text, "tables": tables, "found": found}
    return render(request, "backoffice/search.html", admin.site.each_context(request) | context)
