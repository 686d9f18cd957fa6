"""What a Flutterwave account shows and announces."""

import json
import secrets
from collections.abc import Sequence
from html import escape

from ..bank import DAY
from ..money import to_major
from ..outbox import Policy
from ..provider import Provider, with_query
from ..store import Record
from ..wire import Json, iso_time

ACCOUNT = 1967796
TRY_STATUSES = {"succeeded": "successful", "declined": "failed"}
TRANSFER_STATUSES = {"pending": "PENDING", "succeeded": "SUCCESSFUL"}
# A refund names its payment by an internal id, which is not the one that the API takes.
INTERNAL_ID_GAP = 10**12


def major(amount: int, currency: str) -> int | float:
    value = to_major(amount, currency)
    return int(value) if value == int(value) else float(value)


def flw_ref(charge_id: str | None) -> str:
    return f"FLW-MOCK-{charge_id}"


class Account(Provider):
    title = "Flutterwave"
    settlement_statuses = ("pending", "succeeded", "failed")
    settles_to_wallet = True
    has_disputes = True
    holds_disputed_money = True

    def new_id(self, kind: str) -> str:
        return f"flwlnk-{secrets.token_hex(13)}" if kind == "link" else str(self.store.number())

    def is_payable(self, link: Record) -> bool:
        again = link.status == "paid" and self.switches.second_payment
        return (again and not link.data.get("disabled")) or super().is_payable(link)

    def close(self, link: Record) -> None:
        # A try that is in progress goes on, and may yet succeed.
        link.data["disabled"], link.due_at = True, None
        self.change(link, "paid" if link.status == "paid" else "closed")

    def return_url(self, link: Record, charge: Record) -> str | None:
        url = super().return_url(link, charge)
        return with_query(url, status="successful", tx_ref=link.reference, transaction_id=charge.id)

    def dashboard_link(self, amount: int, currency: str) -> Record:
        data = {"customer": {"email": "customer@example.com"}}
        reference = f"Links-{self.store.number()}"
        return self.new_link(None, amount, currency, reference=reference, data=data)

    def dashboard_payout(self, amount: int, currency: str) -> Record:
        destination = {"bank_code": "044", "account_number": "0690000040"}
        return self.payout(None, amount, currency, destination, reference=secrets.token_hex(8))

    # Objects

    def transaction(self, charge: Record) -> Json:
        link, fee = self.parent(charge), charge.data.get("fee", 0)
        status = TRY_STATUSES.get(charge.status, "pending")
        customer = link.data["customer"]
        return {
            "id": int(charge.id),
            "tx_ref": charge.reference,
            "flw_ref": flw_ref(charge.id),
            "status": status,
            "amount": major(charge.amount, charge.currency),
            "charged_amount": major(charge.amount, charge.currency),
            "app_fee": major(fee, charge.currency),
            "merchant_fee": 0,
            "amount_settled": major(charge.amount - fee, charge.currency),
            "currency": charge.currency,
            "processor_response": "Declined" if status == "failed" else status,
            "payment_type": link.data.get("payment_type", "card"),
            "created_at": iso_time(charge.created),
            "account_id": ACCOUNT,
            "card": {"last_4digits": "2950", "type": "MASTERCARD", "token": f"flw-t1nf-{link.id}"},
            "meta": link.data.get("meta"),
            "customer": {
                "name": customer.get("name"),
                "phone_number": customer.get("phonenumber") or customer.get("phone_number"),
                "email": customer["email"],
            },
        }

    def refund_meta(self, refund: Record) -> Json:
        partial = refund.amount < self.parent(refund).amount
        meta = {"source": "ledgerbalance", "isPartialRefund": partial}
        return meta | {"disburse_status": "failed"} if refund.status == "failed" else meta

    def show_refund(self, refund: Record) -> Json:
        """As fetched or listed. The reply to its creation and its webhook each differ."""
        status = "completed-mpgs" if refund.status == "succeeded" else "completed"
        return {
            "id": int(refund.id),
            "amount_refunded": major(refund.amount, refund.currency),
            "status": refund.data.get("shown_as") or status,
            "flw_ref": flw_ref(refund.parent),
            "comment": refund.marker and escape(refund.marker),
            "settlement_id": "NEW",
            "meta": json.dumps(self.refund_meta(refund)),
            "created_at": iso_time(refund.created),
            "account_id": ACCOUNT,
            "transaction_id": int(refund.parent or 0) - INTERNAL_ID_GAP,
        }

    def chargeback(self, dispute: Record) -> Json:
        return {
            "id": int(dispute.id),
            "amount": major(dispute.amount, dispute.currency),
            "flw_ref": flw_ref(dispute.parent),
            "status": "initiated" if dispute.status == "open" else dispute.status,
            "stage": "new",
            "comment": "The customer does not recognise the payment",
            "meta": {"uploaded_proof": None, "history": []},
            "due_date": iso_time(dispute.created + 2 * DAY),
            "settlement_id": "NEW",
            "created_at": iso_time(dispute.created),
            "transaction_id": int(dispute.parent or 0),
            "tx_ref": dispute.reference,
        }

    def show_settlement(self, settlement: Record) -> Json:
        amount = major(settlement.amount, settlement.currency)
        is_done = settlement.status == "succeeded"
        return {
            "id": int(settlement.id),
            "status": "completed" if is_done else settlement.status,
            "currency": settlement.currency,
            "gross_amount": amount,
            "app_fee": 0,
            "net_amount": amount,
            "destination": "account" if settlement.data["destination"] == "bank" else "autowallet",
            "settlement_account": "0690000031",
            "due_date": iso_time(settlement.created),
            "processed_date": iso_time(settlement.data["updated"]) if is_done else None,
            "created_at": iso_time(settlement.created),
        }

    def transfer(self, payout: Record) -> Json:
        status = TRANSFER_STATUSES.get(payout.status, "FAILED")
        messages = {
            "SUCCESSFUL": "Successful",
            "FAILED": payout.data.get("code") or "DISBURSE FAILED: Account could not be credited",
        }
        return {
            "id": int(payout.id),
            **payout.data["destination"],
            "full_name": payout.data.get("name"),
            "bank_name": "TEST BANK",
            "status": payout.data.get("shown_as") or status,
            "reference": payout.reference,
            "amount": major(payout.amount, payout.currency),
            "fee": major(payout.data["fee"], payout.currency),
            "currency": payout.currency,
            "debit_currency": payout.currency,
            "narration": payout.data.get("narration"),
            "meta": None,
            "complete_message": messages.get(status, ""),
            "requires_approval": 0,
            "is_approved": 1,
            "created_at": iso_time(payout.created),
        }

    # Webhooks

    def webhook_policy(self) -> Policy:
        return Policy(self.signature, tries=4, timeout_seconds=60, only_200=True)

    @staticmethod
    def sign(body: bytes, secrets: Sequence[str], now: int) -> dict[str, str]:
        return {"verif-hash": secrets[0]}

    def announce(self, record: Record, was: str | None) -> None:
        legacy = self.switches.legacy_webhooks
        if record.kind == "charge" and record.status != "processing":
            data = self.transaction(record)
            del data["card"]["token"], data["meta"], data["amount_settled"]
            payload: Json = {"event": "charge.completed", "data": data}
            if legacy:
                kept = ("id", "amount", "charged_amount", "currency", "status", "customer")
                payload = {name: data[name] for name in kept}
                payload |= {"txRef": data["tx_ref"], "flwRef": data["flw_ref"]}
            self.emit("charge.completed", record, {**payload, "event.type": "CARD_TRANSACTION"})
        elif record.kind == "payout" and record.status != "pending":
            data = self.transfer(record)
            data["fullname"] = data.pop("full_name")
            payload = (
                {"transfer": data} if legacy else {"event": "transfer.completed", "data": data}
            )
            self.emit("transfer.completed", record, {**payload, "event.type": "Transfer"})
        elif record.kind == "refund" and record.status != "pending":
            if self.switches.refund_webhooks or record.data.get("callbackurl"):
                self.emit("refund", record, self._refund_webhook(record))
        elif record.kind == "dispute":
            data = self.chargeback(record)
            event = f"chargeback.{data['status']}"
            self.emit(event, record, {"event": event, "data": data})

    def _refund_webhook(self, refund: Record) -> Json:
        shown = self.show_refund(refund)
        return {
            "id": shown["id"],
            "AmountRefunded": shown["amount_refunded"],
            "status": shown["status"],
            "FlwRef": shown["flw_ref"],
            "destination": "payment_source",
            "comments": shown["comment"],
            "settlement_id": "NEW",
            "meta": shown["meta"],
            "createdAt": shown["created_at"],
            "updatedAt": iso_time(refund.data["updated"]),
            "AccountId": ACCOUNT,
            "TransactionId": shown["transaction_id"],
        }
