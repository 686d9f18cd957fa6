"""The parameters of our calls about payments and refunds."""

import uuid
from typing import TYPE_CHECKING

from stripe import RequestOptions

from payments.providers import requests
from payments.providers.owners import ORDER_FIELD
from payments.providers.stripe.objects import MARKER
from payments.providers.stripe.sdk import Call

if TYPE_CHECKING:
    from stripe.params import PaymentIntentCreateParams
    from stripe.params.checkout import SessionCreateParams

WITH_FEE = "latest_charge.balance_transaction"


def _intent_metadata(request: requests.StartPayment) -> dict[str, str]:
    return {MARKER: request.key} | ({ORDER_FIELD: request.order} if request.order else {})


def create_intent(request: requests.StartPayment) -> Call:
    params: PaymentIntentCreateParams = {
        "amount": request.amount,
        "currency": request.currency.lower(),
        "metadata": _intent_metadata(request),
    }
    if request.manual_capture:
        params["capture_method"] = "manual"
    return lambda v1: v1.payment_intents.create(params, {"idempotency_key": request.key})


def create_session(request: requests.StartPayment) -> Call:
    # No expires_at: it would differ on a resend, or be too near by then. We expire links ourselves.
    params: SessionCreateParams = {
        "mode": "payment",
        "line_items": [
            {
                "quantity": 1,
                "price_data": {
                    "currency": request.currency.lower(),
                    "unit_amount": request.amount,
                    "product_data": {"name": request.description[:250]},
                },
            }
        ],
        "success_url": request.return_url,
        "cancel_url": request.return_url,
        "client_reference_id": request.key,
        "metadata": {MARKER: request.key},
        "payment_intent_data": {"metadata": _intent_metadata(request)},
    }
    if request.manual_capture:
        params["payment_intent_data"]["capture_method"] = "manual"
    if request.email:
        params["customer_email"] = request.email
    return lambda v1: v1.checkout.sessions.create(params, {"idempotency_key": request.key})


def create_refund(request: requests.SendRefund) -> Call:
    return lambda v1: v1.refunds.create(
        {
            "payment_intent": request.payment_id,
            "amount": request.amount,
            "metadata": {MARKER: request.key},
        },
        {"idempotency_key": request.key},
    )


def retrieve_intent(intent_id: str) -> Call:
    return lambda v1: v1.payment_intents.retrieve(intent_id, {"expand": [WITH_FEE]})


def single_use_key(key: str) -> RequestOptions:
    """For calls that the object's state guards. A stable key would replay a 500 for a day."""
    return {"idempotency_key": f"{key}:{uuid.uuid4().hex}"}
