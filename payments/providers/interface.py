"""The one interface that every provider's adapter implements."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import ClassVar

from payments.providers.destinations import Field, Reach
from payments.providers.facts import (
    BalanceFact,
    DisputeFact,
    LinkFact,
    MovementFact,
    Notification,
    PaymentFact,
    PayoutFact,
    RefundFact,
)
from payments.providers.methods import Method, offered_in
from payments.providers.outcomes import Outcome
from payments.providers.requests import Request, SendPayout, SendRefund, StartPayment

# Some lists filter on when a link was made, and a customer may pay it days later.
LATE_PAYMENT = timedelta(days=7)


class Unavailable(Exception):
    """A look-up gave no answer that we can trust. It never means "absent"."""

    def __init__(self, reason: str, retry_after_seconds: float = 0) -> None:
        super().__init__(reason)
        self.retry_after_seconds = retry_after_seconds


class LookUpNotAllowed(Unavailable):
    """The provider has no such look-up, or refuses it to this account for good."""


class BadWebhook(Exception):
    """A webhook that is not authentic, or not readable. The message is safe to show."""


@dataclass(frozen=True)
class Resend:
    """When a send whose outcome is unknown may be repeated under the same key."""

    window: timedelta | None = None  # counted from the first send; None is for ever


@dataclass(frozen=True)
class Limits:
    minimum: int
    maximum: int


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What a provider can do, as data, so that nothing else knows a provider by name."""

    title: str
    payments: Mapping[str, Limits]  # by currency
    payouts: Mapping[str, Limits] = field(default_factory=dict)  # empty if it pays no sellers
    methods: tuple[Method, ...]
    destination: tuple[Field, ...] = ()  # what a seller gives to be paid, in the order of a form
    # Whether customers know a payment by its alias, which then goes on their receipt.
    alias_on_receipt: bool = False
    minimum_refunds: Mapping[str, int] = field(default_factory=dict)
    flows: frozenset[str] = frozenset({"hosted"})
    manual_capture: bool = False
    needs_email: bool = False
    closes_links: bool = False
    # False if a link reads the same, untouched or with a customer in mid-payment.
    shows_payments_in_progress: bool = True
    partial_refunds: bool = True
    needs_recipient: bool = False
    # Whether a payout with a `payment_id` can be paid out of that, whatever the balance.
    pays_out_of_payments: bool = False
    # One field is both a payout's key and its marker, so `read_payouts` is given the key.
    finds_payouts_by_key: bool = False
    reports_disputes: bool = False
    # Whether `PaymentFact.touched` is sure to be set once the payment has a refund, or a dispute.
    marks_refunds: bool = False
    marks_disputes: bool = False
    # A lost dispute may also be listed as a refund, with or without a `dispute_id`.
    disputes_may_show_as_refunds: bool = False
    # A sentence on what is unverified about its balance, for finance to read beside a difference.
    balance_caveat: str = ""
    resend_start: Resend | None = None  # None: never resend
    resend_refund: Resend | None = None
    resend_payout: Resend | None = None
    # The kinds of request whose `NO_FUNDS` refusal leaves nothing behind, so that the same key is
    # judged anew if it is sent again. With any other, that key may be spent or replay the refusal.
    resend_after_no_funds: frozenset[str] = frozenset()
    # By country ("" for any), a well-formed destination. Only a fake is ever paid one.
    example_destinations: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def resend_of(self, kind: str) -> Resend | None:
        """For a kind of request. The kinds that have no rule do no harm when repeated."""
        return {
            StartPayment.kind: self.resend_start,
            SendRefund.kind: self.resend_refund,
            SendPayout.kind: self.resend_payout,
        }.get(kind, Resend())


@dataclass(frozen=True, kw_only=True)
class Variables:
    """The ends of an account's variables. Each begins with the account's name, in upper case."""

    default_api_url: str  # for `API_URL`
    secret_key: str = "SECRET_KEY"
    webhook_secret: str = "WEBHOOK_SECRET"
    signing_secret: str = ""


@dataclass(frozen=True, kw_only=True)
class Account:
    """One set of keys at a provider."""

    name: str  # the provider's, or that with a suffix, such as "wave_ci"
    countries: frozenset[str] = frozenset()  # empty for wherever the provider works
    api_url: str
    secret_key: str = field(repr=False)
    webhook_secret: str = field(repr=False)  # several, comma-separated, during a rotation
    signing_secret: str = field(default="", repr=False)
    timeout_seconds: float  # the whole of one HTTP exchange
    calls_in_flight: int = 4  # in one process

    @property
    def fingerprint(self) -> str:
        """Tells one key from another, and is safe to store."""
        return hashlib.sha256(self.secret_key.encode()).hexdigest()[:32]


class Provider(ABC):
    """An adapter. It is shared between threads, and its look-ups raise `Unavailable`."""

    variables: ClassVar[Variables]
    rules: ClassVar[Rules]

    def __init__(self, account: Account) -> None:
        self.account = account
        self.name = account.name

    @property
    @abstractmethod
    def live(self) -> bool:
        """Whether the key moves real money."""

    @property
    def methods(self) -> tuple[Method, ...]:
        """What this account can take, which may be less than its provider can."""
        return offered_in(self.account.countries, self.rules.methods)

    @property
    def reach(self) -> Reach:
        """Where this account can pay, which may be less than its provider can."""
        countries = self.account.countries
        return Reach(countries or None, any_currency=not countries and not self.live)

    @abstractmethod
    def clean_destination(self, destination: Mapping[str, str]) -> dict[str, str]:
        """A new or changed destination in its one spelling, or `BadDestination`."""

    def former_spellings(self, destination: Mapping[str, str]) -> list[dict[str, str]]:
        """What an older release may have stored for a destination that is still valid."""
        return []

    def check_payable(self, destination: Mapping[str, str], currency: str = "") -> None:
        """Raise `BadDestination` unless this account can send it a whole payout. It calls nobody.

        The destination is a stored one, so it may predate today's checks of its spelling. The
        currency is one of `rules.payouts`; given none, it is enough that some currency would do.
        """
        return

    @abstractmethod
    def send(self, request: Request, deadline: float) -> Outcome:
        """Send once, and never raise. Nothing leaves after `deadline` (`time.monotonic`)."""

    @abstractmethod
    def read_link(self, marker: str, link_id: str) -> LinkFact | None:
        """A link's present state. Without `link_id`, None if the marker cannot find it."""

    @abstractmethod
    def read_payment(self, payment_id: str, alias: str = "") -> PaymentFact | None:
        """A payment by its id or, where the provider allows, its alias. None if no money is in."""

    @abstractmethod
    def read_refund(self, refund_id: str, currency: str = "") -> RefundFact | None:
        """One refund. Where refunds name no currency, it is read in `currency`, its payment's.

        Given none, such a fact has none either, and only tells which payment to take it from.
        """

    @abstractmethod
    def read_refunds(self, payment_id: str, alias: str) -> list[RefundFact]:
        """Every refund of a payment, whoever made it."""

    def search_refunds(
        self,
        payment_id: str,
        alias: str,
        start: datetime,
        end: datetime,
        most_rows: int | None = None,
    ) -> list[RefundFact]:
        """As `read_refunds`, even if it takes a search of [start, end), too slow for each send.

        A search that passes `most_rows` rows without an answer raises `LookUpNotAllowed`.
        """
        return self.read_refunds(payment_id, alias)

    def read_disputes(self, payment_id: str, alias: str = "") -> list[DisputeFact]:
        """Every dispute of a payment, where the rules say that the provider reports them.

        An account that may not read them gets `LookUpNotAllowed`, never an empty list.
        """
        return []

    def read_payouts(
        self, marker: str, payout_id: str = "", payment_ids: Sequence[str] = ()
    ) -> list[PayoutFact]:
        """The payout with this id or, without one, every payout that carries the marker.

        `payment_ids` has each that it may have been sent with, as `SendPayout.payment_id`.
        """
        return self._no_payouts()

    def read_balances(self) -> dict[str, BalanceFact]:
        """By currency, for those in the rules. `LookUpNotAllowed` if the key may not read them."""
        raise LookUpNotAllowed(f"{self.rules.title} shows no balance")

    @abstractmethod
    def list_payments(
        self, start: datetime, end: datetime, link_age: timedelta = LATE_PAYMENT
    ) -> Iterator[PaymentFact]:
        """All those made in [start, end), to the last page. Some outside it do no harm.

        A payment may be left out if its link was made more than `link_age` before `start`.
        """

    @abstractmethod
    def list_refunds(self, start: datetime, end: datetime) -> Iterator[RefundFact]: ...

    def list_payouts(self, start: datetime, end: datetime) -> Iterator[PayoutFact]:
        return iter(self._no_payouts())

    def _no_payouts(self) -> list[PayoutFact]:
        # From an adapter that sends payouts, "none" would pass for proof that one never left.
        if self.rules.payouts:
            raise LookUpNotAllowed(f"The adapter of {self.rules.title} cannot read payouts")
        return []

    def list_disputes(self, start: datetime, end: datetime) -> Iterator[DisputeFact]:
        return iter(())

    def list_movements(self, start: datetime, end: datetime) -> Iterator[MovementFact]:
        """All those made or changed in [start, end). Others do no harm."""
        return iter(())

    @abstractmethod
    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> Notification:
        """Authenticate the raw bytes and say what they point at, or raise `BadWebhook`."""

    @abstractmethod
    def check_credentials(self) -> None:
        """Make one harmless call that a wrong key would fail."""
