"""What the API answers. Statuses and codes are plain text, since the service may add to them.

A secret is left out of `repr`, so that logging an object does not leak it.
"""

from dataclasses import field
from datetime import datetime
from typing import Any

from payonce_client.reading import Object


class Customer(Object):
    email: str
    phone: str
    name: str


class Attempt(Object):
    id: str
    provider: str
    flow: str
    status: str
    url: str | None = field(repr=False)
    client_secret: str | None = field(repr=False)
    failure_code: str
    created_at: datetime


class Split(Object):
    seller: str
    seller_reference: str
    amount: int
    commission: int
    net: int
    refunded: int
    released: bool


class ExternalPayment(Object):
    id: str
    reference: str
    method: str
    collected_by: str | None
    created_at: datetime


class Order(Object):
    id: str
    reference: str
    status: str
    amount: int
    currency: str
    amount_paid: int
    amount_refunded: int
    amount_disputed: int
    capture: str
    description: str
    customer: Customer
    country: str
    providers: list[str]
    return_url: str
    expires_at: datetime | None
    attempts: list[Attempt]
    pay_url: str = field(repr=False)
    client_token: str = field(repr=False)
    created_at: datetime
    metadata: dict[str, Any]
    commission_bps: int
    hold: bool
    splits: list[Split]
    external_payment: ExternalPayment | None


class Checkout(Object):
    order: Order
    attempt: Attempt | None


class Transfer(Object):
    """What refunds and payouts share. `pending` includes an unknown outcome."""

    id: str
    reference: str
    status: str
    amount: int
    currency: str
    provider: str
    origin: str
    order: str | None
    needs_review: bool
    waiting_for: str | None
    failure_code: str | None
    retry_of: str | None
    external: bool
    created_at: datetime


class Refund(Transfer):
    reason: str
    destination: dict[str, str] | None
    repaid_by: str | None
    surplus: bool


class Payout(Transfer):
    seller: str | None
    run: str | None
    description: str
    destination: dict[str, str]


class Tally(Object):
    count: int
    amount: int


class Group(Tally):
    reason: str


class RunSummary(Object):
    id: str
    reference: str
    status: str
    currency: str
    minimum: int
    description: str
    created_at: datetime


class Run(RunSummary):
    waiting_for: str | None
    sellers_done: int
    sellers_to_come: int
    pending: Tally
    succeeded: Tally
    failed: Tally
    to_retry: Tally
    waiting: list[Group]
    left_out: list[Group]


class Planned(Object):
    """What a run pays one seller. An `amount` of zero leaves the seller out."""

    seller: str
    seller_reference: str
    available: int
    amount: int
    reason: str | None


class RunLine(Planned):
    payout: str | None
    status: str | None
    not_retried: str


class Need(Object):
    """What a run asks of one account. `balance` and `shortfall` are None if it cannot be read."""

    provider: str
    count: int
    amount: int
    waiting: int
    fees: int
    balance: int | None
    shortfall: int | None
    balance_error: str


class RunPreview(Object):
    """The totals cover every seller. `results` has the first 100, and `payout_runs.preview` all."""

    preview: bool
    reference: str
    currency: str
    minimum: int
    existing_run: str | None
    count: int
    amount: int
    left_out: list[Group]
    accounts: list[Need]
    results: list[Planned]
    next: str | None


class Seller(Object):
    id: str
    reference: str
    name: str
    provider: str
    destination: dict[str, str]
    payouts: str
    balances: dict[str, int]
    held: dict[str, int]
    created_at: datetime


class StatementLine(Object):
    number: int
    created_at: datetime
    type: str
    description: str
    amount: int
    balance: int
    held: int
    gross: int | None
    commission: int | None
    order: str | None
    order_reference: str | None
    subject: str
    reference: str | None


class Statement(Object):
    seller: str
    currency: str
    opening: int
    closing: int
    opening_held: int
    closing_held: int
    results: list[StatementLine]
    next: str | None


class Adjustment(Object):
    id: str
    reference: str
    seller: str
    amount: int
    currency: str
    reason: str
    created_at: datetime


class Endpoint(Object):
    id: str
    url: str
    scopes: list[str]
    created_at: datetime
    disabled_at: datetime | None


class EndpointWithSecret(Endpoint):
    secret: str = field(repr=False)


class Delivery(Object):
    event: str
    endpoint: str
    status: str
    tries: int
    last_error: str
    next_try_at: datetime | None
    finished_at: datetime | None


class Fault(Object):
    field: str
    cause: str
