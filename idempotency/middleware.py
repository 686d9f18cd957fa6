"""Protects every POST and PATCH that carries an Idempotency-Key. It goes last in MIDDLEWARE."""

import logging
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from idempotency import conf, drf, ninja
from idempotency.exchange import Answered, Exchange
from idempotency.identity import HEADER
from idempotency.policy import policy_of

logger = logging.getLogger(__name__)

EXCHANGE = "_idempotency_exchange"


class IdempotencyMiddleware:
    """The key's transaction opens before the view's own code runs, and ends in `__call__`.

    Django calls the view, renders its response and handles its errors inside it, in its usual way.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.observe = conf.observer()

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return self._respond(request)
        except BaseException:
            if exchange := _exchange_of(request):
                exchange.abort()
            raise
        finally:
            if exchange := vars(request).pop(EXCHANGE, None):
                exchange.inputs.finish()
                self._report(exchange)

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], args: Any, kwargs: Any
    ) -> HttpResponseBase | None:
        if request.method not in ("POST", "PATCH"):
            return None
        operation = ninja.operation_of(view, request.method)
        policy = policy_of(view, request.method.lower())
        if operation and not policy:
            policy = policy_of(operation.view_func, request.method.lower())
        is_keyed = HEADER in request.META or (policy and policy.required)
        if not is_keyed or (policy and policy.exempt):
            return None
        exchange = Exchange(request, policy, timed=self.observe is not None)
        setattr(request, EXCHANGE, exchange)
        if drf.is_drf(view):
            drf.after_checks(view, request, exchange.admit)
        elif ninja.can_step_into(operation):
            ninja.after_checks(operation, request, exchange.admit)
        else:
            try:
                exchange.admit(getattr(request, "user", None), None)
            except Answered as answered:
                return answered.respond()
        return None

    def process_exception(
        self, request: HttpRequest, exception: Exception
    ) -> HttpResponseBase | None:
        exchange = _exchange_of(request)
        return exchange.view_raised(exception) if exchange else None

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        try:
            response = self.get_response(request)
        except Answered as answered:
            return answered.respond()
        exchange = _exchange_of(request)
        return exchange.conclude(response) if exchange else response

    def _report(self, exchange: Exchange) -> None:
        if self.observe:
            try:
                self.observe(exchange.outcome, exchange.own_seconds)
            except Exception:
                # The request has taken effect: a broken metric must not hide its answer.
                logger.exception("IDEMPOTENCY_OBSERVER failed")


def _exchange_of(request: HttpRequest) -> Exchange | None:
    return getattr(request, EXCHANGE, None)
