"""The parts of API requests that call a provider, and the answers of invalidated keys.

Their names, and their arguments, are stored with request keys: keep them across releases.
"""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse

from idempotency.finishers import Run, finisher
from idempotency.subjects import presenter
from payments.api.answers import json_answer, refusal_answer
from payments.api.run_answers import show_preview
from payments.logs import logging_ids
from payments.models import Attempt, Merchant, Order
from payments.representations import (
    AttemptSerializer,
    CustomerOrderSerializer,
    OrderSerializer,
    show,
    with_order_details,
)
from payments.services.actions.cancellations import cancel_order
from payments.services.actions.checkout import Checkout
from payments.services.actions.finish_checkout import finish_checkout
from payments.services.base import clock
from payments.services.base.errors import Refusal
from payments.states import AttemptStatus

CHECKOUT = "payments.checkout"
CANCEL = "payments.cancel"
ORDER = "payments.order"
PREVIEW_RUN = "payments.preview_run"


@finisher(CHECKOUT)
def finish_checkout_request(argument: dict[str, Any], run: Run) -> HttpResponse:
    def finish() -> HttpResponse:
        attempt = finish_checkout(Checkout(**argument["checkout"]), run.age_seconds)
        return _checkout_answer(attempt.order, attempt, argument)

    return _answer(finish, argument, run)


@presenter(CHECKOUT)
def present_checkout(argument: dict[str, Any]) -> HttpResponse:
    """Its attempt is the one that was paid or, failing that, the one that was chosen last."""
    order = _read_order(argument)
    paid = (each for each in order.all_attempts() if each.status == AttemptStatus.SUCCEEDED)
    last = max(order.all_attempts(), key=lambda each: each.place, default=None)
    return _checkout_answer(order, next(paid, last), argument)


@finisher(CANCEL)
def finish_cancel_request(argument: dict[str, Any], run: Run) -> HttpResponse:
    def finish() -> HttpResponse:
        insist = run.age_seconds > clock.leases(1).total_seconds()
        cancel_order(argument["order"], "api", insist=insist)
        return json_answer(_show(_read_order(argument), argument), 202)

    return _answer(finish, argument, run)


@finisher(PREVIEW_RUN)
def finish_run_preview(argument: dict[str, Any], run: Run) -> HttpResponse:
    merchant = Merchant.objects.get(pk=argument["merchant"])
    terms = (argument[name] for name in ("reference", "currency", "minimum"))
    return json_answer(show_preview(merchant, *terms))


@presenter(ORDER)
def present_order(argument: dict[str, Any]) -> HttpResponse:
    return json_answer(_show(_read_order(argument), argument))


def _checkout_answer(
    order: Order, attempt: Attempt | None, argument: dict[str, Any]
) -> HttpResponse:
    shown = show(AttemptSerializer, attempt) if attempt else None
    return json_answer({"order": _show(order, argument), "attempt": shown})


def _read_order(argument: dict[str, Any]) -> Order:
    return with_order_details(Order.objects.all()).get(id=argument["order"])


def _show(order: Order, argument: dict[str, Any]) -> dict[str, Any]:
    return show(CustomerOrderSerializer if argument.get("customer") else OrderSerializer, order)


def _answer(finish: Callable[[], HttpResponse], argument: dict[str, Any], run: Run) -> HttpResponse:
    with logging_ids(order=argument["order"]):
        try:
            return finish()
        except Refusal as refusal:
            if refusal.retry_after and run.last_chance:
                detail = "The provider did not let this finish in time. Try again with a new key."
                return refusal_answer(Refusal("provider_refused", detail))
            return refusal_answer(refusal)
