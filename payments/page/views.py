"""The page, the part of it that is polled, and where providers send customers back to."""

import hmac
import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from idempotency.problems import DATABASE_DOWN
from payments.logs import logging_ids
from payments.models import Order
from payments.money import format_amount
from payments.page.rendering import LANGUAGE_COOKIE, LANGUAGES, language_of, page_headers, render
from payments.page.standing import standing_of
from payments.rates import within_limit
from payments.services.sync import fetch_latest_attempts
from payments.states import OrderStatus

logger = logging.getLogger(__name__)

# For each order. Polls and returns are counted apart, so that open tabs cannot starve a return.
LOOK_UPS_PER_MINUTE = 12
RETURNED_COOKIE = "pay_returned"
# For this long after a return, the page offers no way to pay.
CONFIRMING_SECONDS = 15


def _order_page(view: Callable[[HttpRequest, Order], HttpResponse]) -> Callable[..., HttpResponse]:
    def answer(request: HttpRequest, order_id: str, token: str) -> HttpResponse:
        order = Order.objects.select_related("merchant").filter(id=order_id).first()
        if order is None or not hmac.compare_digest(order.page_token, token):
            return render(request, "missing", 404)
        with logging_ids(order=order.id):
            return view(request, order)

    @require_safe
    @gzip_page
    @wraps(view)
    def entrance(request: HttpRequest, order_id: str = "", token: str = "") -> HttpResponse:
        try:
            response = answer(request, order_id, token)
        except DATABASE_DOWN as error:
            logger.warning("The database is unavailable or busy: %s", error)
            response = render(request, "unavailable", 503)
            response["Retry-After"] = response["Refresh"] = "5"
        for name, value in page_headers().items():
            response[name] = value
        return response

    return entrance


@_order_page
def page(request: HttpRequest, order: Order) -> HttpResponse:
    response = render(request, "page", **_context(request, order))
    if (language := request.GET.get("lang")) in LANGUAGES:
        # The provider's way back has no room for it.
        response.set_cookie(LANGUAGE_COOKIE, language, path="/pay/", httponly=True, samesite="Lax")
    return response


@_order_page
def status(request: HttpRequest, order: Order) -> HttpResponse:
    _ask_provider(order, "page")
    return render(request, "standing", **_context(request, order))


@_order_page
def come_back(request: HttpRequest, order: Order) -> HttpResponse:
    """Whatever the provider put in the query, anyone could have typed. It is never read."""
    _ask_provider(order, "return")
    if order.return_url and order.status in (OrderStatus.PAID, OrderStatus.AUTHORIZED):
        return HttpResponseRedirect(order.return_url)
    path = _path(order)
    response = HttpResponseRedirect(path)
    response.set_cookie(
        RETURNED_COOKIE, "1", CONFIRMING_SECONDS, path=path, httponly=True, samesite="Lax"
    )
    return response


def _ask_provider(order: Order, source: str) -> None:
    if order.status == OrderStatus.OPEN and within_limit(
        f"{source}:{order.id}", LOOK_UPS_PER_MINUTE
    ):
        fetch_latest_attempts(order, source)
        order.refresh_from_db()


def _context(request: HttpRequest, order: Order) -> dict[str, Any]:
    language = language_of(request)
    return {
        "order": order,
        "path": _path(order),
        "standing": standing_of(order, just_returned=RETURNED_COOKIE in request.COOKIES),
        "amount": format_amount(order.amount, order.currency, language),
        "paid": format_amount(order.amount_paid, order.currency, language),
        "refunded": format_amount(order.amount_refunded, order.currency, language),
    }


def _path(order: Order) -> str:
    return f"/pay/{order.id}/{order.page_token}"
