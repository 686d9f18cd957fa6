"""What a Stripe account does by itself: its ids, its sessions' intents and its events."""

import secrets
import time
from collections.abc import Sequence
from typing import Any

from ..bank import DAY
from ..provider import Provider
from ..store import Record
from ..wire import Call, Json, hmac_sha256
from .objects import KINDS, Objects

API_VERSION = "2026-12-16.endive"
PENDING_SECONDS = 2 * DAY
PREFIXES = {kind: prefix for prefix, kind in KINDS.items()} | {
    "link": "cs_test",
    "dispute_fee": "txn",
}
INTENT_EVENTS = {
    "succeeded": "succeeded",
    "authorized": "amount_capturable_updated",
    "declined": "payment_failed",
    "canceled": "canceled",
}


class Account(Provider):
    title = "Stripe"
    settlement_statuses = ("pending", "succeeded", "failed")
    instant = True
    statusless = ("payout",)
    payout_fees = False
    has_disputes = True
    has_inquiries = True
    holds_disputed_money = True
    locks_keys = True

    @property
    def objects(self) -> Objects:
        return Objects(self)

    def new_id(self, kind: str) -> str:
        return f"{PREFIXES[kind]}_{secrets.token_hex(12)}"

    def add_intent(self, link: Record, id: str) -> Record:
        intent = self.new("intent", "", link.amount, link.currency, parent=link.id)
        intent.id, intent.token = id, link.token
        intent.data["metadata"] = link.data["intent_metadata"]
        link.reference = id
        link.data["client_secret"] = f"{id}_secret_{secrets.token_hex(12)}"
        self.store.save(link)
        return self.store.save(intent)

    def open_intent(self, call: Call | None, amount: int, currency: str, **data: Any) -> Record:
        """An intent without a session. Its link shares its id and gives it a page."""
        id = self.new_id("intent")
        link = self.new_link(call, amount, currency, id=id, marker=call and call.key, data=data)
        self.add_intent(link, id)
        return link

    def new_try(self, link: Record) -> Record:
        if link.reference is None:
            self.add_intent(link, self.new_id("intent"))
        charge = super().new_try(link)
        charge.data["metadata"] = link.data["intent_metadata"]
        charge.data["client_secret"] = link.data["client_secret"]
        return charge

    def book(self, charge: Record) -> None:
        super().book(charge)
        charge.data["available_at"] = self.store.now() + PENDING_SECONDS
        charge.data["settled_in"] = self.switches.settlement_currency

    def status_after_decline(self, link: Record, charge: Record) -> str:
        return "closed" if link.data.get("complete") else "open"

    def return_url(self, link: Record, charge: Record) -> str | None:
        url = super().return_url(link, charge)
        return url and url.replace("{CHECKOUT_SESSION_ID}", link.id)

    def dashboard_link(self, amount: int, currency: str) -> Record:
        return self.open_intent(None, amount, currency, intent_metadata={})

    def dashboard_refund(self, charge: Record, amount: int) -> Record:
        return self.refund(None, charge, amount, reference=charge.reference)

    def dashboard_payout(self, amount: int, currency: str) -> Record:
        return self.payout(None, amount, currency, {"account": "acct_dashboard"})

    def move_dispute(self, dispute: Record, status: str, amount: int | None) -> None:
        dispute.data["closed_as_inquiry"] = (dispute.status, status) == ("inquiry", "won")
        super().move_dispute(dispute, status, amount)

    def describe(self, record: Record) -> Json:
        row = super().describe(record)
        row["metadata"] = record.data.get("metadata", record.data.get("intent_metadata", {}))
        if record.kind in ("link", "charge"):
            row |= {"intent": record.reference, "client_secret": record.data.get("client_secret")}
        elif record.kind == "payout":
            row["source"] = record.data.get("source")
        return row

    @staticmethod
    def sign(body: bytes, secrets: Sequence[str], now: int) -> dict[str, str]:
        signatures = [f"v1={hmac_sha256(secret, b'%d.%s' % (now, body))}" for secret in secrets]
        return {"Stripe-Signature": ",".join([f"t={now}", *signatures, f"v0={'0' * 64}"])}

    def announce(self, record: Record, was: str | None) -> None:
        match record.kind:
            case "link":
                if is_session(record):
                    self._event("checkout.session.expired", record)
                self._intent_event("canceled", record)
            case "charge":
                self._announce_try(record, was)
            case "refund" if was is None:
                self._event("refund.created", record)
                failed = record.status == "failed"
                subject = record if failed else self.parent(record)
                self._event("refund.failed" if failed else "charge.refunded", subject)
            case "refund":
                self._event("refund.updated", record)
                if record.status == "failed":
                    self._event("refund.failed", record)
                self._event("charge.refund.updated", record)
            case "payout":
                self._event("transfer.reversed" if was else "transfer.created", record)
            case "dispute":
                self._announce_dispute(record, was)

    def _announce_dispute(self, dispute: Record, was: str | None) -> None:
        if dispute.status in ("won", "lost"):
            self._event("charge.dispute.closed", dispute)
        else:
            self._event(f"charge.dispute.{'updated' if was == 'inquiry' else 'created'}", dispute)
        if dispute.status == "open" or (was, dispute.status) == ("inquiry", "lost"):
            self._event("charge.dispute.funds_withdrawn", dispute)
        elif dispute.status == "won" and was != "inquiry":
            self._event("charge.dispute.funds_reinstated", dispute)

    def _announce_try(self, charge: Record, was: str | None) -> None:
        link = self.parent(charge)
        event = INTENT_EVENTS.get(charge.status)
        if event is None:
            event = "processing" if charge.data["stage"] == "processing" else "requires_action"
        was_complete = link.data.get("complete")
        completes = event in ("succeeded", "amount_capturable_updated", "processing")
        if completes and (is_session(link) or charge.status == "authorized"):
            link.data["complete"], link.due_at = True, None
            self.store.save(link)
        self._intent_event(event, link)
        if not is_session(link):
            return
        if completes and not was_complete:
            self._event("checkout.session.completed", link)
        elif was_complete and was == "processing" and event in ("succeeded", "payment_failed"):
            result = "succeeded" if event == "succeeded" else "failed"
            self._event(f"checkout.session.async_payment_{result}", link)

    def _intent_event(self, event: str, link: Record) -> None:
        if intent := self.get("intent", link.reference):
            self._event(f"payment_intent.{event}", intent)

    def _event(self, type: str, record: Record) -> None:
        payload = {
            "id": f"evt_{secrets.token_hex(12)}",
            "object": "event",
            "api_version": API_VERSION,
            "created": int(time.time()),
            "data": {"object": self.objects.show(record)},
            "livemode": False,
            "pending_webhooks": 1,
            "request": {"id": None, "idempotency_key": None},
            "type": type,
        }
        self.emit(type, record, payload)


def is_session(link: Record) -> bool:
    return link.id.startswith("cs_")
