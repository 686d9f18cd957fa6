"""What a provider says is so. Amounts are in ISO minor units, currencies in upper case.

A status that an adapter does not recognise is `pending` (a link is `processing`, a dispute
`open`), never success and never failure. `marker` is our operation's key, or "" if the object
carries none. `live` is None where the provider does not say. `attention` explains why the provider
is waiting for a person, or what it did that we cannot book.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

TransferStatus = Literal["pending", "succeeded", "failed"]
# `unconfirmed`: the provider lists it, and nothing says whether it has left the balance.
MovementStatus = Literal["unconfirmed", "pending", "succeeded", "failed"]
DisputeOutcome = Literal["open", "won", "lost"]


@dataclass(frozen=True)
class Fee:
    """What the provider kept from the merchant, in the currency that it kept it in."""

    amount: int
    currency: str


@dataclass(frozen=True, kw_only=True)
class PaymentFact:
    """One transaction that holds or took a customer's money. A decline is none."""

    id: str  # what refunds and captures are sent to
    alias: str = ""  # another name by which the provider's refunds point at it
    marker: str
    status: Literal["authorized", "succeeded", "canceled"]
    asked: int  # the amount that was requested of the customer
    received: int  # the amount taken: 0 until it succeeds, less than asked after a part capture
    currency: str
    live: bool | None = None
    # The payment itself shows a refund or a dispute, which the provider's lists may not yet.
    touched: bool = False
    order_id: str = ""  # the order that we named when we made its link, if the reply shows that
    method: str = ""  # a kind of `Method`, if the provider says what the customer paid with
    fee: Fee | None = None
    occurred_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class LinkFact:
    """A way to pay, and the payments made through it.

    `open` is payable and untouched, or declined; `processing` has a customer in mid-payment;
    `closed` is known to take no more money.
    """

    marker: str
    status: Literal["open", "processing", "closed"]
    id: str = ""
    url: str = ""
    client_secret: str = ""
    decline_code: str = ""
    # The customer has done their part of a payment that takes days, such as a bank debit.
    clearing: bool = False
    payments: tuple[PaymentFact, ...] = ()
    attention: str = ""


@dataclass(frozen=True, kw_only=True)
class RefundFact:
    id: str
    marker: str
    payment_id: str  # the payment's id or its alias
    status: TransferStatus
    amount: int
    currency: str
    failure_code: str = ""
    may_revive: bool = False  # failed, but the provider may try it again by itself
    dispute_id: str = ""  # the dispute that it repays: the two are the same money
    alias: str = field(default="", compare=False)  # its name in the dashboard, if that is not `id`
    attention: str = ""
    occurred_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class PayoutFact:
    id: str
    marker: str
    status: TransferStatus  # a reversed payout is failed, with the code "reversed"
    amount: int
    currency: str
    # Where it went, as far as this reply tells: keys and spelling of `SendPayout.destination`,
    # "recipient" for the provider's recipient code, and "wallet_ending" for the last digits of a
    # number that the provider may have respelt.
    destination: dict[str, str]
    seller_prefix: str = ""  # the start of the id of the seller that we named when we sent it
    fee: Fee | None = None
    failure_code: str = ""
    lacks_funds: bool = False  # it failed because the account could not cover it; its key is spent
    key_number: int | None = None  # that of the `SendPayout` that made it, if the provider tells
    attention: str = ""
    occurred_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class DisputeFact:
    id: str
    payment_id: str  # the payment's id or its alias
    status: DisputeOutcome
    withdrawn: bool  # the provider holds or has repaid the money
    inquiry: bool = False  # nothing is withdrawn or at stake, and the payment is still refundable
    amount: int  # may change between reads, as when only a part is accepted
    currency: str
    occurred_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class RecipientFact:
    id: str


@dataclass(frozen=True, kw_only=True)
class BalanceFact:
    currency: str
    available: int  # what payouts can draw on; refunds and disputes can take it below zero
    pending: int | None = None  # paid in, and not yet available; None if the provider does not say


@dataclass(frozen=True, kw_only=True)
class MovementFact:
    """A change to the balance that is no payment, refund, dispute or payout."""

    id: str
    # A settlement goes to our own bank. What is `unknown` is shown to finance, and never booked.
    kind: Literal["settlement", "fee", "unknown"]
    status: MovementStatus = "succeeded"
    amount: int  # what it does to the balance: a settlement or a fee is below zero
    currency: str
    description: str  # the provider's own word for it
    occurred_at: datetime
    arrived_at: datetime | None = None  # when it reached the bank, if that is a later step
    returned_at: datetime | None = None  # when a failed one came back to the balance


Fact = LinkFact | PaymentFact | RefundFact | PayoutFact | DisputeFact


@dataclass(frozen=True, kw_only=True)
class Notification:
    """What a webhook tells us to go and look at. Fields are JSON values and are stored."""

    event_id: str  # "" where the provider gives events no sound id
    event_type: str
    subject: Literal["payment", "refund", "payout", "dispute", "none"]
    # The status that a look-up must show, or pass, before the notification is done; "" if none.
    announced: Literal["", "authorized", "succeeded", "failed", "closed", "pending"] = ""
    marker: str = ""  # the subject's own
    link_id: str = ""
    payment_id: str = ""  # id or alias of the payment that is, or that owns, the subject
    object_id: str = ""  # the refund, payout or dispute
    # A dispute's amount, or a refund's where the event gives no id to tell it by; 0 if not known.
    amount: int = 0
    live: bool | None = None
