"""The page, the part of it that is polled, and where providers send customers back to."""

import hmac
import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.encoding import iri_to_uri
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_http_methods, require_safe

from idempotency.policy import Policy
from idempotency.problems import DATABASE_DOWN
from payments.logs import logging_ids
from payments.models import Order, Payment
from payments.money import format_amount
from payments.page.receipt import extras_of, receipt_of
from payments.page.rendering import LANGUAGE_COOKIE, LANGUAGES, language_of, page_headers, render
from payments.page.standing import Returned, awaited_attempt, standing_of
from payments.providers.transport import waiting_at_most
from payments.rates import within_limit
from payments.services.sync import fetch_latest_attempts, poll_soon
from payments.states import OrderStatus

logger = logging.getLogger(__name__)

# For each order. Polls and returns are counted apart, so that open tabs cannot starve a return.
LOOK_UPS_PER_MINUTE = 12
# How long a provider gets to answer. A customer who returns has a blank screen meanwhile.
RETURN_SECONDS = 1.5
POLL_SECONDS = 8
# For 15 seconds after a return, the page offers no way to pay.
RETURNED_COOKIE, CONFIRMING_SECONDS = "pay_returned", 15
# The attempt that the customer came back from, until they have been sent on to the shop.
AWAITED_COOKIE, AWAITED_SECONDS = "pay_awaited", 3600


def _order_page(view: Callable[[HttpRequest, Order], HttpResponse]) -> Callable[..., HttpResponse]:
    def answer(request: HttpRequest, order_id: str, token: str) -> HttpResponse:
        order = Order.objects.select_related("merchant").filter(id=order_id).first()
        if order is None or not hmac.compare_digest(order.page_token, token):
            return render(request, "missing", 404)
        with logging_ids(order=order.id):
            return view(request, order)

    @gzip_page
    @wraps(view)
    def entrance(request: HttpRequest, order_id: str = "", token: str = "") -> HttpResponse:
        try:
            response = answer(request, order_id, token)
        except DATABASE_DOWN as error:
            logger.warning("The database is unavailable or busy: %s", error)
            response = render(request, "unavailable", 503)
            response["Retry-After"] = response["Refresh"] = "5"
        return _private(response)

    return entrance


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    return _private(render(request, "home"))


@require_safe
@_order_page
def page(request: HttpRequest, order: Order) -> HttpResponse:
    # It was confirmed since the return, and no script was running to see that.
    if request.COOKIES.get(AWAITED_COOKIE) and _moves_on(order):
        return _to_the_shop(request, order)
    response = render(request, "page", **_context(request, order))
    if (language := request.GET.get("lang")) in LANGUAGES:
        # The provider's way back has no room for it.
        response.set_cookie(LANGUAGE_COOKIE, language, path="/pay/", httponly=True, samesite="Lax")
    return response


@require_safe
@_order_page
def status(request: HttpRequest, order: Order) -> HttpResponse:
    if request.GET.get("ask") != "no":
        _ask_provider(order, "page", POLL_SECONDS)
    response = render(request, "standing", **_context(request, order))
    if request.COOKIES.get(AWAITED_COOKIE) and _moves_on(order):
        response.delete_cookie(AWAITED_COOKIE, path=_path(order))
    return response


@Policy(exempt=True)
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
@_order_page
def come_back(request: HttpRequest, order: Order) -> HttpResponse:
    """Whatever the provider put in the query or the body, anyone could have typed. It is unread."""
    if _ask_provider(order, "return", RETURN_SECONDS):
        poll_soon(order)
    if _moves_on(order):
        return _to_the_shop(request, order)
    path = _path(order)
    response = _redirect(request, path)
    if link := awaited_attempt(order):
        for name, seconds in (
            (RETURNED_COOKIE, CONFIRMING_SECONDS),
            (AWAITED_COOKIE, AWAITED_SECONDS),
        ):
            response.set_cookie(name, link.id, seconds, path=path, httponly=True, samesite="Lax")
    return response


def _ask_provider(order: Order, source: str, seconds: float) -> bool:
    """Even for an order that has ended, since a link that we left may have been paid."""
    asks = _has_watched_links(order) and within_limit(f"{source}:{order.id}", LOOK_UPS_PER_MINUTE)
    if asks:
        with waiting_at_most(seconds):
            fetch_latest_attempts(order, source)
        order.refresh_from_db()
    return asks


def _has_watched_links(order: Order) -> bool:
    return order.attempts.filter(due_at__isnull=False).exists()


def _moves_on(order: Order) -> bool:
    """A customer who has paid twice stays, to read what becomes of the second payment."""
    is_paid = order.status in (OrderStatus.PAID, OrderStatus.AUTHORIZED)
    surplus = order.payments.filter(role=Payment.Role.SURPLUS)
    return is_paid and bool(order.return_url) and not surplus.exists()


def _to_the_shop(request: HttpRequest, order: Order) -> HttpResponse:
    response = _redirect(request, order.return_url)
    response.delete_cookie(AWAITED_COOKIE, path=_path(order))
    return response


def _context(request: HttpRequest, order: Order) -> dict[str, Any]:
    language = language_of(request)
    receipt, extras = receipt_of(order, language), extras_of(order, language)
    is_returning = any(extra.fate == "returning" for extra in extras)
    return {
        "order": order,
        "path": _path(order),
        "standing": standing_of(order, _returned(request, order)),
        "amount": format_amount(order.amount, order.currency, language),
        "receipt": receipt,
        "extras": extras,
        "moves_on": _moves_on(order),
        "may_change": order.status == OrderStatus.OPEN
        or bool(is_returning or (receipt and receipt.being_refunded))
        or _has_watched_links(order),
        "lease_seconds": round(settings.PAYONCE_LEASE_SECONDS),
    }


def _returned(request: HttpRequest, order: Order) -> Returned:
    link = awaited_attempt(order) if request.COOKIES.get(AWAITED_COOKIE) else None
    if link is None or request.COOKIES[AWAITED_COOKIE] != link.id:
        return Returned.NEVER
    return Returned.JUST_NOW if RETURNED_COOKIE in request.COOKIES else Returned.EARLIER


def _redirect(request: HttpRequest, address: str) -> HttpResponse:
    response = HttpResponseRedirect("/", status=303 if request.method == "POST" else 302)
    # Set apart, because Django refuses an app's link. A `return_url` is checked when it is given.
    response["Location"] = iri_to_uri(address)
    return response


def _private(response: HttpResponse) -> HttpResponse:
    for name, value in page_headers().items():
        response[name] = value
    return response


def _path(order: Order) -> str:
    return f"/pay/{order.id}/{order.page_token}"
