"""How money moves at any provider. Subclasses only speak a protocol over it."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .funds import Funds
from .store import Record, Store
from .switches import Switches
from .wire import Call, Json

DAY = 86_400
AUTHORIZATION_SECONDS = 7 * DAY
IN_PROGRESS = ("processing", "authenticating")
# A refund that only repeats a lost dispute is the dispute's money, and moves none of its own.
NOT_AN_ECHO = ("json_extract(data, ?) IS NULL", "$.echo_of")


class Bank(ABC):
    # Whether a refund or a payout succeeds in the very reply that accepts it.
    instant = False
    # Kinds that have no status on the wire: they exist only once they have succeeded.
    statusless: tuple[str, ...] = ()
    payout_fees = True
    refunds_its_fee = False
    holds_disputed_money = False  # from the start, and not only once the dispute is lost

    def __init__(self, name: str, store: Store, url: str) -> None:
        self.name = name  # the account's
        self.store = store
        self.url = url
        self.funds = Funds(self)

    def new_id(self, kind: str) -> str:
        return f"{kind}_{secrets.token_hex(8)}"

    @abstractmethod
    def announce(self, record: Record, was: str | None) -> None:
        """Tell the merchant, in this provider's way, that a record was made or changed status."""

    @property
    def switches(self) -> Switches:
        return Switches(**self.store.setting(f"switches {self.name}", {}))

    def page_url(self, record: Record) -> str:
        return f"{self.url}/pay/{self.name}/{record.token}"

    def get(self, kind: str, id: object) -> Record | None:
        return self.store.latest(id=str(id), provider=self.name, kind=kind)

    def latest(self, kind: str, **equal: Any) -> Record | None:
        return self.store.latest(provider=self.name, kind=kind, **equal)

    def parent(self, record: Record) -> Record:
        found = self.get("link" if record.kind in ("charge", "intent") else "charge", record.parent)
        assert found is not None
        return found

    def listed(self, kind: str, where: Sequence[tuple[str, Any]] = (), **rest: Any) -> list[Record]:
        """What a list shows: not the objects that it lags behind."""
        where = [*where, self._is_listed()]
        records = self.store.find(where, provider=self.name, kind=kind, **rest)
        if kind == "refund" and self.switches.stale_refund_lists:
            return [replace(each, status=each.data.get("was") or each.status) for each in records]
        return records

    def count_listed(self, kind: str, where: Sequence[tuple[str, Any]], **equal: Any) -> int:
        where = [*where, self._is_listed()]
        return self.store.count(where, provider=self.name, kind=kind, **equal)

    def _is_listed(self) -> tuple[str, float]:
        return "listed_at <= ?", -1 if self.switches.empty_lists else self.store.now()

    def unit(self, kind: str) -> int:
        """What 1 on the wire is really worth, for a kind of record or for the `balance`."""
        other = self.switches.other_unit
        return 100 if other == "everywhere" or (other, kind) == ("payouts", "payout") else 1

    def page_size(self, asked: int) -> int:
        return min(asked, self.switches.page_size or asked)

    def new(self, kind: str, status: str, amount: int, currency: str, **fields: Any) -> Record:
        id = fields.pop("id", None) or self.new_id(kind)
        record = Record(self.name, kind, id, status, amount, currency, **fields)
        record.created = self.store.moment()
        if lag := self.switches.list_lag_seconds:
            record.listed_at = self.store.now() + lag
        return record

    def change(self, record: Record, status: str, *, new: bool = False) -> Record:
        was = None if new else record.status
        record.status = status
        record.data["updated"] = self.store.moment()
        self.store.save(record)
        self.announce(record, was)
        return record

    def fee(self, amount: int) -> int:
        return amount * self.switches.fee_bps // 10_000

    # Payments

    def new_link(
        self,
        call: Call | None,
        amount: int,
        currency: str,
        lifetime_seconds: float | None = None,
        **fields: Any,
    ) -> Record:
        link = self.new("link", "open", amount, currency, **fields)
        link.token = link.token or link.id
        if call:
            link.data |= {"other_amount": call.other_amount, "other_currency": call.other_currency}
        if lifetime_seconds:
            link.due_at = self.store.now() + lifetime_seconds
            link.data["expires"] = link.created + lifetime_seconds
        return self.store.save(link)

    def running_try(self, link: Record) -> Record | None:
        charge = self.latest("charge", parent=link.id)
        return charge if charge and charge.status == "processing" else None

    def is_payable(self, link: Record) -> bool:
        return link.status == "open" or self.running_try(link) is not None

    def new_try(self, link: Record) -> Record:
        return self.new(
            "charge",
            "new",
            link.data.get("other_amount") or link.amount,
            link.data.get("other_currency") or link.currency,
            parent=link.id,
            reference=link.reference,
            marker=link.marker,
            token=link.token,
        )

    def pay(
        self, link: Record, outcome: str, amount: int | None = None, currency: str | None = None
    ) -> Record:
        charge = self.running_try(link) or self.new_try(link)
        charge.amount, charge.currency = amount or charge.amount, currency or charge.currency
        if outcome in IN_PROGRESS:
            status, link_status = "processing", "processing"
            charge.data["stage"] = outcome
        elif outcome == "declined":
            status, link_status = "declined", self.status_after_decline(link, charge)
        elif link.data.get("manual_capture"):
            status, link_status = "authorized", "authorized"
            charge.due_at = self.store.now() + AUTHORIZATION_SECONDS
        else:
            status, link_status = "succeeded", "paid"
            self.book(charge)
        if link.status in ("open", "processing") or link_status == "paid":
            link.status = link_status
        if link.status not in ("open", "processing"):
            link.due_at = None
        self.store.save(link)
        return self.change(charge, status)

    def book(self, charge: Record) -> None:
        """Note how a charge that is about to succeed enters the balance."""
        charge.data["fee"] = self.fee(charge.amount)

    def status_after_decline(self, link: Record, charge: Record) -> str:
        return "open"

    def close(self, link: Record) -> None:
        if charge := self.running_try(link):
            charge.status = "declined"
            self.store.save(charge)
        link.due_at = None
        self.change(link, "closed")

    def end_authorization(self, charge: Record, status: str) -> None:
        link = self.parent(charge)
        link.status = "paid" if status == "succeeded" else "closed"
        self.store.save(link)
        charge.due_at = None
        if status == "succeeded":
            self.book(charge)
        self.change(charge, status)

    # Refunds and payouts

    def refunds_of(self, charge: Record) -> list[Record]:
        """Those that count against the payment: pending ones too."""
        where = [("status != ?", "failed"), NOT_AN_ECHO]
        return self.store.find(where, provider=self.name, kind="refund", parent=charge.id)

    def refundable(self, charge: Record) -> int:
        return charge.amount - sum(refund.amount for refund in self.refunds_of(charge))

    def exceeds_cap(self, charge: Record, amount: int) -> bool:
        return self.switches.refund_cap and amount > self.refundable(charge)

    def refund(self, call: Call | None, charge: Record, amount: int, **fields: Any) -> Record:
        refund = self.new("refund", "pending", amount, charge.currency, **fields)
        refund.parent, refund.token = charge.id, charge.token
        return self._begin(call, refund, self.switches.refunds)

    def can_afford(self, amount: int, currency: str) -> bool:
        return self.funds.covers(amount + self.payout_fees * self.fee(amount), currency)

    def payout(
        self, call: Call | None, amount: int, currency: str, destination: Json, **fields: Any
    ) -> Record:
        payout = self.new("payout", "pending", amount, currency, **fields)
        payout.data |= {"destination": destination, "fee": self.payout_fees * self.fee(amount)}
        return self._begin(call, payout, self.payout_fate())

    def payout_fate(self) -> str:
        return self.switches.payouts

    def _begin(self, call: Call | None, record: Record, fate: str) -> Record:
        if call:
            record.amount = call.other_amount or record.amount
            record.currency = call.other_currency or record.currency
        if record.kind in self.statusless:
            status = "succeeded"
        elif call and call.refuse:
            status = "failed"
        elif fate == "pending":
            status = "pending"
        else:
            status = "succeeded" if fate == "succeed" else "failed"
            if not self.instant:
                record.data["fate"], status = status, "pending"
                record.due_at = self.store.now() + self.switches.settle_seconds
        self.funds.follow(record, "failed", status)
        return self.change(record, status, new=True)

    def settle(self, record: Record, status: str, shown_as: str | None = None) -> None:
        if record.kind in self.statusless and status == "failed":
            status = "reversed"
        record.due_at = None
        record.data |= {"shown_as": shown_as, "was": record.status}
        self.funds.follow(record, record.status, status)
        self.change(record, status)

    # Disputes

    def open_dispute(self, charge: Record, status: str, amount: int) -> Record:
        dispute = self.new("dispute", status, amount, charge.currency, data={"claimed": amount})
        dispute.parent, dispute.token, dispute.reference = charge.id, charge.token, charge.reference
        return self.change(dispute, status, new=True)

    def move_dispute(self, dispute: Record, status: str, amount: int | None) -> None:
        self.change(dispute, status)

    # Any record

    def fall_due(self, record: Record) -> None:
        if record.kind == "link":
            self.close(record)
        elif record.kind == "charge":
            record.data["cancellation_reason"] = "automatic"
            self.end_authorization(record, "canceled")
        else:
            self.settle(record, record.data["fate"])

    def describe(self, record: Record) -> Json:
        """The record as the controls show it, the same for every provider."""
        row: Json = {
            "provider": record.provider,
            "account": record.provider,
            "kind": record.kind,
            "id": record.id,
            "amount": record.amount * self.unit(record.kind),
            "currency": record.currency,
            "status": record.status,
            "marker": record.marker,
            "fee": record.data.get("fee", 0),
            "created": record.created,
        }
        if record.token:
            row["url"] = self.page_url(record)
        if record.kind == "charge":
            row |= {"link": record.parent, "surcharge": record.data.get("surcharge", 0)}
        elif record.kind in ("refund", "dispute"):
            row["payment"] = record.parent
        elif record.kind in ("payout", "recipient", "settlement"):
            row["destination"] = record.data["destination"]
        if record.kind == "payout":
            row["reversed"] = record.status == "reversed"
            row["status"] = "failed" if row["reversed"] else record.status
        return row
