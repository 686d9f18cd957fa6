"""What we can ask a provider to change. A request is stored whole before it is sent.

Fields are JSON values, and their names are stored data. Amounts are in ISO minor units.
`key` is the operation's lower-case UUID: the idempotency key and our marker at the provider.
"""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, kw_only=True)
class StartPayment:
    kind: ClassVar[str] = "start"
    key: str
    amount: int
    currency: str
    flow: str  # "hosted" or "embedded"
    manual_capture: bool
    description: str  # never empty
    return_url: str  # ours; used for success, failure and "back" alike
    email: str = ""
    phone: str = ""  # E.164
    name: str = ""
    order: str = ""  # its id, which `return_url` has too
    preselect: str = ""  # the `code` of the `Method` that the customer chose


@dataclass(frozen=True, kw_only=True)
class CloseLink:
    kind: ClassVar[str] = "close"
    key: str
    link_id: str
    url: str


@dataclass(frozen=True, kw_only=True)
class Capture:
    kind: ClassVar[str] = "capture"
    key: str
    payment_id: str
    amount: int
    currency: str


@dataclass(frozen=True, kw_only=True)
class CancelAuthorization:
    kind: ClassVar[str] = "cancel"
    key: str
    payment_id: str


@dataclass(frozen=True, kw_only=True)
class SendRefund:
    kind: ClassVar[str] = "refund"
    key: str
    payment_id: str
    amount: int
    currency: str


@dataclass(frozen=True, kw_only=True)
class CreateRecipient:
    kind: ClassVar[str] = "recipient"
    key: str
    name: str
    destination: dict[str, str]
    currency: str


@dataclass(frozen=True, kw_only=True)
class SendPayout:
    kind: ClassVar[str] = "payout"
    key: str
    amount: int
    currency: str
    name: str
    destination: dict[str, str]  # mobile numbers are E.164
    recipient: str = ""  # from `CreateRecipient`, where the provider needs one
    seller_tag: str = ""  # text for the provider to keep with it
    description: str = ""  # for the seller; it is cut to what the provider's field has room for
    # The payment at this same account that the money came from, which the provider may let it draw
    # on while its balance is still pending.
    payment_id: str = ""
    # How many keys were spent on failures for lack of funds. `key` stays the marker.
    key_number: int = 0

    @property
    def idempotency_key(self) -> str:
        return numbered_key(self.key, self.key_number)


def numbered_key(key: str, number: int) -> str:
    return f"{key}-{number}" if number else key


Request = (
    StartPayment
    | CloseLink
    | Capture
    | CancelAuthorization
    | SendRefund
    | CreateRecipient
    | SendPayout
)
