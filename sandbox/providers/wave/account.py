"""What a Wave wallet shows, announces and writes in its statement."""

import secrets
from collections.abc import Sequence

from ..money import to_major
from ..outbox import Policy
from ..provider import Provider
from ..store import Record
from ..wire import Json, hmac_sha256, iso_time

SESSION_SECONDS = 30 * 60
PREFIXES = {"link": "cos-", "payout": "pt-"}
DECLINE = {"code": "insufficient-funds", "message": "Insufficient balance"}


def major(amount: int, currency: str) -> str:
    return str(to_major(amount, currency))


def wave_time(seconds: float) -> str:
    return iso_time(seconds, fraction="")


class Account(Provider):
    title = "Wave"
    settlement_statuses = ("succeeded",)
    instant = True
    statusless = ("refund",)
    partial_refunds = False
    refunds_its_fee = True

    def new_id(self, kind: str) -> str:
        suffix = secrets.token_hex(7)
        return PREFIXES[kind] + suffix if kind in PREFIXES else f"T{suffix.upper()}"

    def dashboard_link(self, amount: int, currency: str) -> Record:
        data = {"return_url": "https://example.com/", "error_url": "https://example.com/"}
        return self.new_link(None, amount, currency, SESSION_SECONDS, data=data)

    def dashboard_payout(self, amount: int, currency: str) -> Record:
        return self.payout(None, amount, currency, {"mobile": "+221555110219"})

    # Objects

    def session(self, link: Record) -> Json:
        charge = self.latest("charge", parent=link.id)
        paid = charge if link.status == "paid" else None
        money = paid or link
        statuses = {"paid": ("complete", "succeeded"), "closed": ("expired", "cancelled")}
        checkout_status, payment_status = statuses.get(link.status, ("open", "processing"))
        shown = {
            "id": link.id,
            "amount": major(money.amount, money.currency),
            "currency": money.currency,
            "checkout_status": checkout_status,
            "payment_status": payment_status,
            "client_reference": link.reference,
            "business_name": "Sandbox",
            "success_url": link.data["return_url"],
            "error_url": link.data["error_url"],
            "wave_launch_url": self.page_url(link),
            "last_payment_error": DECLINE if charge and charge.status == "declined" else None,
            "when_created": wave_time(link.created),
            "when_expires": wave_time(link.data["expires"]),
            "when_completed": wave_time(paid.data["updated"]) if paid else None,
        }
        return {**shown, "transaction_id": paid.id} if paid else shown

    def show_payout(self, payout: Record) -> Json:
        status = "processing" if payout.status == "pending" else payout.status
        shown = {
            **payout.data.get("echo", {}),
            "id": payout.id,
            "currency": payout.currency,
            "receive_amount": major(payout.amount, payout.currency),
            "fee": major(payout.data["fee"], payout.currency),
            "mobile": payout.data["destination"]["mobile"],
            "status": payout.data.get("shown_as") or status,
            "timestamp": wave_time(payout.created),
        }
        if payout.status == "failed":
            shown["payout_error"] = {
                "error_code": payout.data.get("code") or "recipient-limit-exceeded",
                "error_message": "The recipient cannot receive this payout.",
            }
        return shown

    def _enter(self, record: Record, type: str, change: int, fee: int, **more: object) -> None:
        """Add a line to the statement, whose amount is the change to the balance."""
        line = self.new("statement", "", change, record.currency)
        line.data = {
            "timestamp": wave_time(line.created),
            "transaction_id": record.id,
            "transaction_type": type,
            "amount": major(change, record.currency),
            "fee": major(fee, record.currency),
            "currency": record.currency,
            **{name: value for name, value in more.items() if value},
        }
        self.store.save(line)

    # Webhooks

    def webhook_policy(self) -> Policy:
        return Policy(self.signature, timeout_seconds=5)

    def signature(self, body: bytes) -> dict[str, str]:
        if self.switches.bearer_webhooks and self.webhook_secrets:
            return {"Authorization": f"Bearer {self.webhook_secrets[0]}"}
        return super().signature(body)

    @staticmethod
    def sign(body: bytes, secrets: Sequence[str], now: int) -> dict[str, str]:
        signatures = [f"v1={hmac_sha256(secret, b'%d%s' % (now, body))}" for secret in secrets]
        return {"Wave-Signature": ",".join([f"t={now}", *signatures])}

    def announce(self, record: Record, was: str | None) -> None:
        fee = record.data.get("fee", 0)
        if record.kind == "charge" and record.status == "succeeded":
            link = self.parent(record)
            self._enter(record, "api_checkout", record.amount - fee, fee, **_origin(link))
            self._event("checkout.session.completed", link, self.session(link))
        elif record.kind == "charge" and record.status == "declined":
            data = {"id": record.parent, "payment_status": "failed", "last_payment_error": DECLINE}
            self._event("checkout.session.payment_failed", self.parent(record), data)
        elif record.kind == "refund":
            charge = self.parent(record)
            fee, origin = charge.data["fee"], _origin(self.parent(charge))
            self._enter(record, "api_checkout_refund", fee - record.amount, fee, **origin)
        elif record.kind == "settlement":
            self._enter(record, "merchant_sweep", -record.amount, 0)
        elif record.kind == "payout" and (was == "succeeded") != (record.status == "succeeded"):
            back = was == "succeeded"
            self._enter(
                record,
                "api_payout_reversal" if back else "api_payout",
                (record.amount + fee) * (1 if back else -1),
                fee,
                is_reversal=back,
                client_reference=record.reference,
                counterparty_mobile=record.data["destination"]["mobile"],
            )

    def _event(self, type: str, subject: Record, data: Json) -> None:
        self.emit(type, subject, {"id": f"EV_{secrets.token_hex(6)}", "type": type, "data": data})


def _origin(link: Record) -> Json:
    return {"checkout_api_session_id": link.id, "client_reference": link.reference}
