"""A typed client for the PayOnce API. `objects` and `inputs` have the types of nested values."""

from payonce_client.client import PayOnce
from payonce_client.errors import (
    ApiError,
    Conflict,
    InvalidEvent,
    InvalidRequest,
    NotAllowed,
    NotFound,
    OutcomeUnknown,
    PayOnceError,
    Unavailable,
)
from payonce_client.events import (
    Event,
    OrderEvent,
    PayoutEvent,
    RefundEvent,
    SellerEvent,
    UnknownEvent,
    verify_event,
)
from payonce_client.objects import Order, Payout, Refund, Seller

__all__ = [
    "ApiError",
    "Conflict",
    "Event",
    "InvalidEvent",
    "InvalidRequest",
    "NotAllowed",
    "NotFound",
    "Order",
    "OrderEvent",
    "OutcomeUnknown",
    "PayOnce",
    "PayOnceError",
    "Payout",
    "PayoutEvent",
    "Refund",
    "RefundEvent",
    "Seller",
    "SellerEvent",
    "Unavailable",
    "UnknownEvent",
    "verify_event",
]
