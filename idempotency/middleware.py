"""Protects every POST and PATCH that carries an Idempotency-Key. It goes last in MIDDLEWARE."""

import logging
from collections.abc import Callable
from typing import Any, NoReturn

from asgiref.sync import async_to_sync, iscoroutinefunction
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.http import HttpRequest, HttpResponseBase
from django.template.response import SimpleTemplateResponse

from idempotency import conf, drf
from idempotency.django_internals import in_atomic_block, non_atomic_databases
from idempotency.exchange import Answered, Exchange
from idempotency.identity import HEADER
from idempotency.policy import policy_of

logger = logging.getLogger(__name__)

EXCHANGE = "_idempotency_exchange"


class IdempotencyMiddleware:
    """The key's transaction opens in `process_view` and ends in `__call__`.

    So Django renders the response and handles the view's errors inside it, in its usual way.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.observe = conf.observer()

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        try:
            response = self.get_response(request)
            exchange = _exchange_of(request)
            return exchange.conclude(response) if exchange else response
        except BaseException:
            if exchange := _exchange_of(request):
                exchange.abort()
            raise
        finally:
            if exchange := vars(request).pop(EXCHANGE, None):
                self._report(exchange)

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], args: Any, kwargs: Any
    ) -> HttpResponseBase | None:
        if request.method not in ("POST", "PATCH"):
            return None
        policy = policy_of(view, request.method.lower())
        if policy.exempt or not (policy.required or HEADER in request.META):
            return None
        exchange = Exchange(request, policy)
        setattr(request, EXCHANGE, exchange)
        call = _as_django_would_call(view)
        try:
            if drf.is_drf(view):
                drf.after_checks(view, request, exchange.admit)
            else:
                exchange.admit(getattr(request, "user", None))
            response = call(request, *args, **kwargs)
            if not isinstance(response, HttpResponseBase):
                # Given None, Django would run the view a second time.
                raise ValueError(f"The view {view!r} did not return a response.")
        except Answered as answered:
            return exchange.answer(answered)
        except Exception as error:
            exchange.view_raised()
            return _Raised(error)
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> None:
        if exchange := _exchange_of(request):
            exchange.view_raised()

    def _report(self, exchange: Exchange) -> None:
        if self.observe:
            try:
                self.observe(exchange.outcome, exchange.own_seconds)
            except Exception:
                # The request has taken effect: a broken metric must not hide its answer.
                logger.exception("IDEMPOTENCY_OBSERVER failed")


class _Raised(SimpleTemplateResponse):
    """Django offers an error to `process_exception` if rendering raises it, not `process_view`."""

    def __init__(self, error: Exception) -> None:
        super().__init__("", {})
        self.error = error

    def render(self) -> NoReturn:
        raise self.error


def _exchange_of(request: HttpRequest) -> Exchange | None:
    return getattr(request, EXCHANGE, None)


def _as_django_would_call(view: Callable[..., Any]) -> Callable[..., Any]:
    opted_out = non_atomic_databases(view)
    if iscoroutinefunction(view):
        view = async_to_sync(view)
    for alias, options in connections.settings.items():
        # On the default database, the key's own transaction stands in for ATOMIC_REQUESTS.
        ours = alias == DEFAULT_DB_ALIAS
        wanted = options["ATOMIC_REQUESTS"] and alias not in opted_out
        if wanted and (not ours or in_atomic_block(alias)):
            view = transaction.atomic(using=alias)(view)
    return view
