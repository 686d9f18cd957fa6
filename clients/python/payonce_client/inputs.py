"""The keyword arguments of each call. Where one is `order` or `seller`, an id or reference serves.

`None` is sent as null and never dropped: a refund whose amount is left out returns everything.
"""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, Required, TypedDict


class Post(TypedDict, total=False):
    idempotency_key: str | None


class CustomerInput(TypedDict, total=False):
    email: str | None
    phone: str | None
    name: str | None


class SplitInput(TypedDict, total=False):
    seller: Required[str]
    amount: Required[int]


class OrderSplitInput(SplitInput, total=False):
    commission: int | None


class OrderInput(Post, total=False):
    reference: Required[str]
    amount: Required[int]
    currency: Required[str]
    customer: CustomerInput | None
    country: str | None
    providers: Sequence[str] | None
    description: str | None
    capture: str
    return_url: str | None
    expires_at: datetime | None
    metadata: Mapping[str, Any] | None
    splits: Sequence[OrderSplitInput] | None
    commission_bps: int
    hold: bool


class CheckoutInput(Post, total=False):
    order: Required[str]
    provider: Required[str]
    flow: str | None
    method: str | None
    amount: int
    customer: CustomerInput | None


class CaptureInput(Post, total=False):
    amount: int


class ReleaseInput(Post, total=False):
    seller: str


class ExternalPaymentInput(Post, total=False):
    reference: Required[str]
    method: Required[str]
    collected_by: str | None


class RefundInput(Post, total=False):
    order: Required[str]
    reference: Required[str]
    amount: int
    reason: str | None
    splits: Sequence[SplitInput] | None
    external: bool
    destination: Mapping[str, str] | None
    repaid_by: str | None


class SellerInput(Post, total=False):
    reference: Required[str]
    name: Required[str]
    provider: Required[str]
    destination: Required[Mapping[str, str]]
    payouts: str


class SellerChangeInput(Post, total=False):
    name: str
    provider: str
    destination: Mapping[str, str]
    payouts: str


class PayoutInput(Post, total=False):
    reference: Required[str]
    seller: Required[str]
    amount: Required[int]
    currency: Required[str]
    description: str | None
    external: bool


class AdjustmentInput(Post, total=False):
    reference: Required[str]
    seller: Required[str]
    amount: Required[int]
    currency: Required[str]
    reason: Required[str]


class RunTerms(Post, total=False):
    reference: Required[str]
    currency: Required[str]
    minimum: int
    description: str | None


class RunInput(RunTerms, total=False):
    preview: bool


class EndpointInput(Post, total=False):
    url: Required[str]


class ResendInput(Post, total=False):
    event: Required[str]


class PageQuery(TypedDict, total=False):
    limit: int  # of each page, not of the whole list
    created_from: date | datetime
    created_to: date | datetime


class CursorQuery(PageQuery, total=False):
    cursor: str


class ListQuery(CursorQuery, total=False):
    reference: str
    provider: str


class OrderQuery(ListQuery, total=False):
    status: str
    seller: str


class TransferQuery(ListQuery, total=False):
    status: str
    seller: str
    order: str


class AdjustmentQuery(CursorQuery, total=False):
    reference: str
    seller: str


class PayoutQuery(TransferQuery, total=False):
    run: str


class RunQuery(CursorQuery, total=False):
    reference: str
    status: str


class RunLineQuery(TypedDict, total=False):
    limit: int
    cursor: str
    left_out: bool


class RunPreviewQuery(RunLineQuery, total=False):
    currency: Required[str]
    minimum: int


class StatementQuery(TypedDict, total=False):
    currency: str
    from_: date | datetime
    to: date | datetime
    language: str
    limit: int  # of each page, not of the whole statement
    cursor: str


class DeliveryQuery(CursorQuery, total=False):
    status: str


class EventQuery(PageQuery, total=False):
    after: str | None
    order: str
    type: str
