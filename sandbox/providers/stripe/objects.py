"""Records as Stripe shows them."""

from typing import Any

from ..bank import AUTHORIZATION_SECONDS, DAY, Bank
from ..funds import settled
from ..store import Record
from ..wire import Json
from .params import invalid, on_wire

KINDS = {
    "cs": "link",
    "pi": "intent",
    "ch": "charge",
    "re": "refund",
    "tr": "payout",
    "dp": "dispute",
    "po": "settlement",
}
EXPANDABLE = (
    *("payment_intent", "latest_charge", "charge"),
    *("balance_transaction", "failure_balance_transaction"),
)
PAYOUT_STATUSES = {"pending": "in_transit", "succeeded": "paid", "failed": "failed"}
INTENT_STATUSES = {
    "succeeded": "succeeded",
    "authorized": "requires_capture",
    "processing": "processing",
    "canceled": "canceled",
}
CHARGE_STATUSES = {"declined": "failed", "processing": "pending"}
DISPUTE_STATUSES = {"inquiry": "warning_needs_response", "open": "needs_response"}
# The statuses of a dispute under which its charge can be refunded.
REFUNDABLE = ("inquiry", "won")
DECLINE = {
    "type": "card_error",
    "code": "card_declined",
    "decline_code": "generic_decline",
    "message": "Your card was declined.",
}


class Objects:
    def __init__(self, bank: Bank) -> None:
        self.bank = bank

    def show(self, record: Record) -> Json:
        fields = {
            "link": self._session,
            "intent": self._intent,
            "charge": self._charge,
            "refund": self._refund,
            "payout": self._transfer,
            "dispute": self._dispute,
            "settlement": self._payout,
            "dispute_fee": self._adjustment,
        }[record.kind](record)
        return {
            "id": record.id,
            "created": int(record.created),
            "currency": record.currency.lower(),
            "livemode": False,
            "metadata": record.data.get("metadata", {}),
            **fields,
        }

    def by_id(self, id: str) -> Json | None:
        prefix, _, rest = id.partition("_")
        if prefix == "txn":
            if failed := self.bank.get("settlement", f"po_{rest}"):
                return self._payout_failure(failed)
            if line := self.bank.get("dispute_fee", id):
                return self.show(line)
            charge = self.bank.get("charge", f"ch_{rest}")
            return self._balance_transaction(charge) if charge else None
        record = self.bank.get(KINDS.get(prefix, ""), id)
        return self.show(record) if record else None

    def expand(self, shown: Json, paths: Any) -> Json:
        for path in paths or []:
            self._expand(shown, path.split("."))
        return shown

    def _expand(self, node: Json, path: list[str]) -> None:
        name, *rest = path
        if name == "refunds" and node["object"] == "charge":
            refunds = self.bank.listed("refund", parent=node["id"])
            node[name] = listing(f"/v1/charges/{node['id']}/refunds", [*map(self.show, refunds)])
        elif name == "data" and node["object"] == "list" and rest:
            for item in node["data"]:
                self._expand(item, rest)
            return
        elif name not in EXPANDABLE or name not in node:
            raise invalid("expand", f"This property cannot be expanded ({name}).")
        elif isinstance(node[name], str):
            node[name] = self.by_id(node[name])
        if rest and node[name]:
            self._expand(node[name], rest)

    def _session(self, link: Record) -> Json:
        charge = self.bank.latest("charge", parent=link.id)
        money = charge or link
        status = session_status(link)
        return {
            "object": "checkout.session",
            "mode": "payment",
            "status": status,
            "payment_status": "paid" if link.status == "paid" else "unpaid",
            "amount_subtotal": on_wire(_asked(money), money.currency),
            "amount_total": on_wire(_asked(money), money.currency),
            "currency": money.currency.lower(),
            "payment_intent": link.reference,
            "url": self.bank.page_url(link) if status == "open" else None,
            "expires_at": int(link.data["expires"]),
            "success_url": link.data["return_url"],
            "customer": None,
            "client_secret": None,
            **link.data["echo"],
        }

    def _intent(self, intent: Record) -> Json:
        link = self.bank.parent(intent)
        charge = self.bank.latest("charge", parent=link.id)
        state = charge.status if charge else None
        status = INTENT_STATUSES.get(state or "", "requires_payment_method")
        if charge and state == "processing" and charge.data["stage"] == "authenticating":
            status = "requires_action"
        # A session that completed and then failed to be paid leaves its intent as it was.
        if link.status == "closed" and not link.data.get("complete"):
            status = "canceled"
        money = charge or link
        amount = on_wire(money.amount, money.currency)
        ended = charge if charge and link.data.get("complete") else link
        return {
            "object": "payment_intent",
            "status": status,
            "amount": on_wire(_asked(money), money.currency),
            "amount_capturable": amount if status == "requires_capture" else 0,
            "amount_received": amount if status == "succeeded" else 0,
            "currency": money.currency.lower(),
            "capture_method": "manual" if link.data.get("manual_capture") else "automatic",
            "client_secret": link.data["client_secret"],
            "latest_charge": charge.id if charge else None,
            "last_payment_error": DECLINE if state == "declined" else None,
            "canceled_at": int(ended.data["updated"]) if status == "canceled" else None,
            "cancellation_reason": ended.data.get("cancellation_reason"),
            "customer": None,
            "description": link.data.get("title"),
            "next_action": {"type": "use_stripe_sdk"} if status == "requires_action" else None,
            "transfer_group": None,
        }

    def _charge(self, charge: Record) -> Json:
        captured = charge.status == "succeeded"
        refunded = charge.amount - self.bank.refundable(charge)
        declined = charge.status == "declined"
        card = {"brand": "visa", "last4": "4242"}
        deadline = {"capture_before": int(charge.created + AUTHORIZATION_SECONDS)}
        return {
            "object": "charge",
            "status": CHARGE_STATUSES.get(charge.status, "succeeded"),
            "amount": on_wire(_asked(charge), charge.currency),
            "amount_captured": on_wire(charge.amount, charge.currency) if captured else 0,
            "amount_refunded": on_wire(refunded, charge.currency),
            "balance_transaction": f"txn_{charge.id[3:]}" if captured else None,
            "captured": captured,
            "paid": charge.status not in CHARGE_STATUSES,
            "refunded": refunded >= charge.amount or charge.status == "canceled",
            "disputed": self.bank.latest("dispute", parent=charge.id) is not None,
            "failure_code": DECLINE["code"] if declined else None,
            "failure_message": DECLINE["message"] if declined else None,
            "payment_intent": charge.reference,
            "payment_method_details": {
                "type": "card",
                "card": card | deadline if charge.status == "authorized" else card,
            },
            "transfer_group": charge.data.get("transfer_group"),
        }

    def _balance_transaction(self, charge: Record) -> Json:
        code, gross = settled(charge, charge.amount)
        amount = on_wire(gross, code)
        fee = on_wire(settled(charge, charge.data.get("fee", 0))[1], code)
        currency = code.lower()
        details = {"amount": fee, "currency": currency, "type": "stripe_fee"}
        return {
            "id": f"txn_{charge.id[3:]}",
            "object": "balance_transaction",
            "amount": amount,
            "fee": fee,
            "net": amount - fee,
            "fee_details": [details] if fee else [],
            "currency": currency,
            "exchange_rate": None if code == charge.currency else 1,
            "created": int(charge.data["updated"]),
            "available_on": int(charge.data.get("available_at") or charge.data["updated"]),
            "source": charge.id,
            "status": "pending" if self.bank.funds.is_pending(charge) else "available",
            "type": "charge",
            "reporting_category": "charge",
        }

    def _refund(self, refund: Record) -> Json:
        # Stripe leaves this field out, rather than null, unless the refund failed.
        failure = {"failure_reason": refund.data.get("code") or "expired_or_canceled_card"}
        return {
            "object": "refund",
            "status": refund.data.get("shown_as") or refund.status,
            "amount": on_wire(refund.amount, refund.currency),
            "charge": refund.parent,
            "payment_intent": refund.reference,
            "balance_transaction": None,
            "reason": refund.data.get("reason"),
            **(failure if refund.status == "failed" else {}),
        }

    def _transfer(self, payout: Record) -> Json:
        amount, undone = on_wire(payout.amount, payout.currency), payout.status == "reversed"
        reversal = {
            "id": f"trr_{payout.id[3:]}",
            "object": "transfer_reversal",
            "amount": amount,
            "currency": payout.currency.lower(),
            "created": int(payout.data["updated"]),
            "transfer": payout.id,
        }
        return {
            "object": "transfer",
            "amount": amount,
            "amount_reversed": amount if undone else 0,
            "reversed": undone,
            "reversals": listing(f"/v1/transfers/{payout.id}/reversals", [reversal] * undone),
            "destination": payout.data["destination"]["account"],
            "destination_payment": f"py_{payout.id[3:]}",
            "description": payout.data.get("description"),
            "transfer_group": payout.reference,
            "balance_transaction": None,
            "source_transaction": payout.data.get("source"),
            "source_type": "card",
        }

    def _dispute(self, dispute: Record) -> Json:
        status = DISPUTE_STATUSES.get(dispute.status, dispute.status)
        return {
            "object": "dispute",
            "status": "warning_closed" if dispute.data.get("closed_as_inquiry") else status,
            "amount": on_wire(dispute.amount, dispute.currency),
            "charge": dispute.parent,
            "payment_intent": dispute.reference,
            "is_charge_refundable": dispute.status in REFUNDABLE,
            "balance_transactions": [],
            "reason": "fraudulent",
        }

    def _payout(self, settlement: Record) -> Json:
        failed, paid = settlement.status == "failed", settlement.status == "succeeded"
        arrival = settlement.data["updated"] if paid else settlement.created + 2 * DAY
        return {
            "object": "payout",
            "status": PAYOUT_STATUSES[settlement.status],
            "amount": on_wire(settlement.amount, settlement.currency),
            "arrival_date": int(arrival),
            "automatic": True,
            "destination": "ba_sandbox",
            "failure_code": "account_closed" if failed else None,
            "failure_balance_transaction": f"txn_{settlement.id[3:]}" if failed else None,
            "type": "bank_account",
        }

    def _payout_failure(self, settlement: Record) -> Json:
        amount = on_wire(settlement.amount, settlement.currency)
        return {
            "id": f"txn_{settlement.id[3:]}",
            "object": "balance_transaction",
            "amount": amount,
            "fee": 0,
            "net": amount,
            "currency": settlement.currency.lower(),
            "created": int(settlement.data["updated"]),
            "source": settlement.id,
            "type": "payout_failure",
            "reporting_category": "payout_reversal",
        }

    def _adjustment(self, line: Record) -> Json:
        dispute = self.bank.get("dispute", line.parent)
        assert dispute is not None
        sign = 1 if line.amount > 0 else -1
        disputed = settled(self.bank.parent(dispute), dispute.amount)[1]
        amount = -sign * on_wire(disputed, line.currency)
        fee = sign * on_wire(abs(line.amount), line.currency)
        return {
            "object": "balance_transaction",
            "amount": amount,
            "fee": fee,
            "net": amount - fee,
            "source": dispute.id,
            "type": "adjustment",
            "reporting_category": "dispute" if sign > 0 else "dispute_reversal",
        }


def session_status(link: Record) -> str:
    if link.data.get("complete"):
        return "complete"
    return "expired" if link.status == "closed" else "open"


def listing(url: str, data: list[Json], has_more: bool = False) -> Json:
    return {"object": "list", "url": url, "has_more": has_more, "data": data}


def _asked(record: Record) -> int:
    """The amount from before any partial capture."""
    return int(record.data.get("authorized", record.amount))
