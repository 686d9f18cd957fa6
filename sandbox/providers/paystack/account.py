"""What a Paystack account shows and announces."""

import hashlib
import hmac
import secrets
from collections.abc import Sequence

from ..money import to_scaled
from ..outbox import Policy
from ..provider import Provider, with_query
from ..store import Record
from ..wire import Json, iso_time

INTEGRATION = 463433
TRY_STATUSES = {"succeeded": "success", "declined": "failed", "processing": "ongoing"}
RESPONSES = {"succeeded": "Successful", "declined": "Declined"}
RESOLUTIONS = {"won": "declined", "lost": "merchant-accepted"}


def subunits(amount: int, currency: str) -> int:
    """Major units times 100, even where the currency has no subunit."""
    return to_scaled(amount, currency, 2)


class Account(Provider):
    title = "Paystack"
    settlement_statuses = ("pending", "succeeded", "failed")
    has_disputes = True
    reverses_unpaid_links = True

    def new_id(self, kind: str) -> str:
        return str(self.store.number())

    def new_try(self, link: Record) -> Record:
        # A link is one transaction, however often it is tried.
        charge = super().new_try(link)
        charge.id = link.id
        return charge

    def pay(
        self, link: Record, outcome: str, amount: int | None = None, currency: str | None = None
    ) -> Record:
        link.data["customer_pays_fee"] = self.switches.customer_pays_fee
        return super().pay(link, outcome, amount, currency)

    def payout_fate(self) -> str:
        return "pending" if self.switches.transfer_otp else super().payout_fate()

    def return_url(self, link: Record, charge: Record) -> str | None:
        url = super().return_url(link, charge)
        return with_query(url, trxref=link.reference, reference=link.reference)

    def recipient_for(self, name: str, currency: str, destination: Json) -> Record:
        account = f"{destination['bank_code']} {destination['account_number']} {currency}"
        code = f"RCP_{hashlib.sha256(account.encode()).hexdigest()[:15]}"
        data = {"name": name, "destination": destination}
        return self.latest("recipient", reference=code) or self.store.save(
            self.new("recipient", "active", 0, currency, reference=code, data=data)
        )

    def dashboard_link(self, amount: int, currency: str) -> Record:
        data = {"email": "customer@example.com", "metadata": ""}
        return self.new_link(None, amount, currency, reference=f"T{self.new_id('')}", data=data)

    def dashboard_payout(self, amount: int, currency: str) -> Record:
        destination = {"type": "nuban", "bank_code": "058", "account_number": "0000000000"}
        recipient = self.recipient_for("Dashboard", currency, destination)
        reference = secrets.token_hex(8)
        return self.payout(
            None, amount, currency, destination, parent=recipient.id, reference=reference
        )

    def move_dispute(self, dispute: Record, status: str, amount: int | None) -> None:
        claimed = dispute.data.get("claimed", dispute.amount)
        dispute.amount = min(amount, claimed) if amount and status == "lost" else claimed
        if echo := self.get("refund", dispute.data.pop("echo", None)):
            self.change(echo, "failed")
        super().move_dispute(dispute, status, amount)
        if status == "lost" and self.switches.lost_dispute_as_refund:
            self._echo_as_refund(dispute)

    def _echo_as_refund(self, dispute: Record) -> None:
        named = self.switches.lost_dispute_as_refund == "named"
        data = {"echo_of": dispute.id, "dispute": int(dispute.id) if named else None}
        echo = self.new("refund", "succeeded", dispute.amount, dispute.currency, data=data)
        echo.parent, echo.token = dispute.parent, dispute.token
        dispute.data["echo"] = echo.id
        self.store.save(dispute)
        self.change(echo, "succeeded", new=True)

    # Objects

    def transaction(self, link: Record) -> Json:
        charge = self.get("charge", link.id)
        money, state = charge or link, charge.status if charge else ""
        status, paid = TRY_STATUSES.get(state, "abandoned"), state == "succeeded"
        if paid:
            status = self._paid_status(money)
        elif link.data.get("reversed"):
            status = "reversed"
        paid_at = iso_time(money.data["updated"]) if paid else None
        card = {"authorization_code": f"AUTH_{link.token}", "last4": "4081", "reusable": True}
        return {
            "id": int(link.id),
            "domain": "test",
            "status": status,
            "reference": link.reference,
            "amount": subunits(money.amount + money.data.get("surcharge", 0), money.currency),
            "requested_amount": subunits(money.amount, money.currency),
            "fees": subunits(money.data["fee"], money.currency) if paid else None,
            "currency": money.currency,
            "gateway_response": RESPONSES.get(state, "The transaction was not completed"),
            "message": None,
            "channel": link.data.get("channel", "card"),
            "paid_at": paid_at,
            "paidAt": paid_at,
            "created_at": iso_time(link.created),
            "createdAt": iso_time(link.created),
            "metadata": link.data["metadata"],
            "authorization": card if paid else {},
            "customer": {"first_name": None, "last_name": None, "email": link.data["email"]},
        }

    def _paid_status(self, charge: Record) -> str:
        refunds = self.refunds_of(charge)
        if any(refund.status == "pending" for refund in refunds):
            return "reversal-pending"
        lost = self.latest("dispute", parent=charge.id, status="lost")
        return "reversed" if refunds or lost else "success"

    def show_dispute(self, dispute: Record) -> Json:
        is_open = dispute.status == "open"
        return {
            "id": int(dispute.id),
            "domain": "test",
            "status": "awaiting-merchant-feedback" if is_open else "resolved",
            "resolution": RESOLUTIONS.get(dispute.status),
            "refund_amount": subunits(dispute.amount, dispute.currency),
            "currency": dispute.currency,
            "category": "chargeback",
            "transaction": self.transaction(self.parent(self.parent(dispute))),
            "transaction_reference": None,
            "resolvedAt": None if is_open else iso_time(dispute.data["updated"]),
            "createdAt": iso_time(dispute.created),
            "updatedAt": iso_time(dispute.data["updated"]),
        }

    def show_refund(self, refund: Record) -> Json:
        charge, amount = self.parent(refund), subunits(refund.amount, refund.currency)
        done = refund.status == "succeeded"
        note = f"Refund for transaction {charge.reference}"
        return {
            "id": int(refund.id),
            "integration": INTEGRATION,
            "domain": "test",
            "transaction": int(charge.id),
            "transaction_reference": charge.reference,
            "status": refund.data.get("shown_as") or ("processed" if done else refund.status),
            "amount": amount,
            "deducted_amount": amount if done else 0,
            "fully_deducted": done,
            "currency": refund.currency,
            "dispute": refund.data.get("dispute"),
            "merchant_note": refund.marker or f"{note} by owner@example.com",
            "customer_note": refund.data.get("customer_note") or note,
            "refunded_at": iso_time(refund.data["updated"]) if done else None,
            "createdAt": iso_time(refund.created),
            "updatedAt": iso_time(refund.data["updated"]),
        }

    def show_settlement(self, settlement: Record) -> Json:
        amount = subunits(settlement.amount, settlement.currency)
        return {
            "id": int(settlement.id),
            "domain": "test",
            "status": "success" if settlement.status == "succeeded" else settlement.status,
            "currency": settlement.currency,
            "integration": INTEGRATION,
            "total_processed": amount,
            "total_fees": 0,
            "total_amount": amount,
            "deductions": None,
            "effective_amount": amount,
            "settlement_date": iso_time(settlement.created // 86_400 * 86_400),
            "createdAt": iso_time(settlement.created),
            "updatedAt": iso_time(settlement.data["updated"]),
        }

    def show_recipient(self, recipient: Record) -> Json:
        destination = recipient.data["destination"]
        return {
            "id": int(recipient.id),
            "integration": INTEGRATION,
            "domain": "test",
            "active": True,
            "is_deleted": False,
            "currency": recipient.currency,
            "name": recipient.data["name"],
            "recipient_code": recipient.reference,
            "type": destination["type"],
            "details": {
                "authorization_code": None,
                "account_number": destination["account_number"],
                "account_name": None,
                "bank_code": destination["bank_code"],
                "bank_name": "Test Bank",
            },
            "createdAt": iso_time(recipient.created),
        }

    def transfer(self, payout: Record) -> Json:
        recipient = self.get("recipient", payout.parent)
        assert recipient is not None
        status = "success" if payout.status == "succeeded" else payout.status
        left = payout.status in ("succeeded", "reversed")
        return {
            "id": int(payout.id),
            "integration": INTEGRATION,
            "domain": "test",
            "status": payout.data.get("shown_as") or status,
            "amount": subunits(payout.amount, payout.currency),
            "fee_charged": subunits(payout.data["fee"], payout.currency),
            "currency": payout.currency,
            "reference": payout.reference,
            "transfer_code": f"TRF_{payout.id}",
            "source": "balance",
            "reason": payout.data.get("reason"),
            "failures": None,
            "gateway_response": "Account could not be credited" if status == "failed" else None,
            "recipient": self.show_recipient(recipient),
            "transferred_at": iso_time(payout.data["updated"]) if left else None,
            "createdAt": iso_time(payout.created),
            "updatedAt": iso_time(payout.data["updated"]),
        }

    # Webhooks

    def webhook_policy(self) -> Policy:
        return Policy(self.signature, only_200=True)

    @staticmethod
    def sign(body: bytes, secrets: Sequence[str], now: int) -> dict[str, str]:
        digest = hmac.new(secrets[0].encode(), body, hashlib.sha512)
        return {"x-paystack-signature": digest.hexdigest()}

    def announce(self, record: Record, was: str | None) -> None:
        if record.kind == "charge" and record.status == "succeeded":
            link = self.parent(record)
            if link.data["customer_pays_fee"]:
                record.data["surcharge"] = record.data["fee"]
                self.store.save(record)
            data = self.transaction(link)
            del data["requested_amount"]
            self._event("charge.success", record, data)
        elif record.kind == "refund":
            shown = self.show_refund(record)
            kept = ("status", "transaction_reference", "currency", "domain", "integration")
            data = {name: shown[name] for name in kept}
            data["refund_reference"] = None
            data["amount"] = shown["amount"] if record.status == "failed" else str(shown["amount"])
            if shown["status"] == "needs-attention":
                data |= {"id": record.id, "merchant_note": shown["merchant_note"]}
            self._event(f"refund.{shown['status']}", record, data)
        elif record.kind == "payout":
            data = self.transfer(record)
            if data["status"] in ("success", "failed", "reversed"):
                self._event(f"transfer.{data['status']}", record, data)
        elif record.kind == "dispute":
            step = "create" if record.status == "open" else "resolve"
            self._event(f"charge.dispute.{step}", record, self.show_dispute(record))

    def _event(self, event: str, subject: Record, data: Json) -> None:
        self.emit(event, subject, {"event": event, "data": data})
