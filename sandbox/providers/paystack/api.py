"""Paystack's endpoints."""

import math
import re
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..keys import Keys
from ..money import from_scaled
from ..provider import Routes, Trouble
from ..store import Record
from ..wire import Call, ErrorReply, Json, Operation, parse_time, whole_number
from .account import Account, subunits
from .recipients import complaint

# The currencies taken, each with its least payment on the wire.
MINIMUMS = {"NGN": 5000, "USD": 200, "GHS": 10, "ZAR": 100, "KES": 300, "XOF": 100}
REFUND_MINIMUMS = {"GHS": 100}
TRANSFER_MINIMUMS = {"NGN": 10_000}
NO_BALANCE = "Your balance is not enough to fulfil this request"
OVER_CAP = "Total refund amount cannot exceed original transaction amount"
NO_CURRENCY = "Currency not supported by merchant"
NOT_AUTHORIZED = "You are not authorized to access this resource"
REFUSALS = {
    "start": (NO_CURRENCY, "unsupported_currency"),
    "refund": (OVER_CAP, "unknown"),
    "recipient": ("Cannot resolve account", "invalid_bank_code"),
    "payout": ("Recipient specified is invalid", "invalid_transfer_recipient"),
}
TROUBLES = {
    "rate_limit": ("Rate limit exceeded", "rate_limited"),
    "no_route": ("Not found", "not_found"),
}
# What the list filter `status` selects, as the statuses of our records.
STATUS_FILTERS = {
    "link": {"success": "paid", "abandoned": "open", "failed": "open"},
    "payout": {"success": "succeeded"},
    "refund": {"processed": "succeeded"},
    "settlement": {"success": "succeeded"},
    "dispute": {"awaiting-merchant-feedback": "open"},
}


def error(message: str, code: str, type: str = "validation_error") -> Json:
    meta = {"nextStep": "Check the request and try again"}
    return {"status": False, "message": message, "meta": meta, "type": type, "code": code}


def refused(message: str, code: str = "invalid_params", status: int = 400) -> ErrorReply:
    return ErrorReply(status, error(message, code))


def success(message: str, data: Any) -> Json:
    return {"status": True, "message": message, "data": data}


def required(body: Json, name: str) -> str:
    if not body.get(name):
        raise refused(f"{name} is required", "missing_params")
    return str(body[name])


def currency_of(body: Json) -> str:
    currency = str(body.get("currency") or "NGN")
    if currency not in MINIMUMS:
        raise refused(NO_CURRENCY, "unsupported_currency")
    return currency


def amount_of(body: Json, currency: str, minimum: int = 1) -> int:
    """In ISO minor units. Fractions of a franc are dropped without a word."""
    sent = whole_number(required(body, "amount")) or 0
    amount = from_scaled(sent, currency, 2)
    if sent < minimum or not amount:
        raise refused("Invalid Amount Sent", "invalid_amount")
    return amount


def _cancel_action(metadata: object) -> str:
    return str(metadata.get("cancel_action") or "") if isinstance(metadata, dict) else ""


class Paystack(Account):
    keys = Keys(test_shape="sk_test_{}", live_pattern="_live_", webhook_secret="SECRET_KEY")
    wire_amounts = {"XOF": (25_000, 2_500_000), "GHS": (1999, 1999)}

    @staticmethod
    def destination(number: int) -> dict[str, str]:
        return {"type": "mobile_money", "bank_code": "MTN", "account_number": f"07{number:08d}"}

    def routes(self) -> Routes:
        return [
            ("POST /transaction/initialize", "start", self.initialize),
            ("GET /transaction/verify/*", "read", self.verify),
            ("GET /transaction/*", "read", self.read_transaction),
            ("GET /transaction", "list", self.list_transactions),
            ("POST /refund", "refund", self.create_refund),
            ("GET /refund/*", "read", self.read_refund),
            ("GET /refund", "list", self.list_refunds),
            ("GET /dispute/*", "read", self.read_dispute),
            ("GET /dispute", "list", self.list_disputes),
            ("POST /transferrecipient", "recipient", self.create_recipient),
            ("GET /transferrecipient/*", "read", self.read_recipient),
            ("POST /transfer", "payout", self.create_transfer),
            ("GET /transfer/verify/*", "read", self.verify_transfer),
            ("GET /transfer/*", "read", self.read_transfer),
            ("GET /transfer", "list", self.list_transfers),
            ("GET /settlement", "list", self.list_settlements),
            ("GET /balance", "read", self.read_balance),
            ("GET /bank", "list", lambda call: success("Banks retrieved", [])),
        ]

    def authenticate(self, call: Call) -> None:
        if call.path != f"{self.prefix}/bank" and not self.has_key(call):
            raise refused("Invalid key", "invalid_Key", 401)

    def trouble(self, kind: Trouble) -> Json:
        message, code = TROUBLES.get(kind, ("An error occurred", "unknown"))
        return error(message, code, "api_error")

    def refusal(self, operation: Operation, code: str | None) -> ErrorReply:
        message, usual = REFUSALS.get(operation, ("Request refused", "unknown"))
        return refused(message if code in (None, usual) else "Request refused", code or usual)

    def rate_limit_headers(self, seconds: float) -> dict[str, str]:
        return {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(math.ceil(seconds))}

    def is_repeat(self, call: Call, operation: Operation) -> bool:
        if operation == "payout" and self.switches.pays_repeated_reference:
            return False
        kind = {"start": "link", "payout": "payout"}.get(operation)
        return bool(kind and self.latest(kind, reference=str(call.body.get("reference"))))

    # Payments

    def initialize(self, call: Call) -> Json:
        body = call.body
        if not body.get("email"):
            raise refused("Email Address is required", "missing_params")
        email = str(body["email"])
        if not re.fullmatch(r"[^@\s]+@[^@\s]+\.\w+", email) or email.endswith(".example"):
            raise refused("Invalid Email Address Passed", "invalid_email_address")
        currency = currency_of(body)
        amount = amount_of(body, currency, MINIMUMS[currency])
        reference = str(body.get("reference") or secrets.token_hex(5))
        if not re.fullmatch(r"[A-Za-z0-9.=-]+", reference):
            raise refused("Invalid character in transaction reference", "invalid_character")
        if self.is_repeat(call, "start"):
            raise refused("Duplicate Transaction Reference", "duplicate_reference")
        link = self.new_link(
            call,
            amount,
            currency,
            reference=reference,
            marker=reference,
            token=secrets.token_hex(8),
            data={
                "email": email,
                "error_url": _cancel_action(body.get("metadata")),
                "channel": str((body.get("channels") or ["card"])[0]),
                "metadata": body.get("metadata", ""),
                "return_url": str(body.get("callback_url") or ""),
            },
        )
        data = {
            "authorization_url": self.page_url(link),
            "access_code": link.token,
            "reference": reference,
        }
        return success("Authorization URL created", data)

    def verify(self, call: Call, reference: str) -> Json:
        link = self.latest("link", reference=reference)
        if link is None:
            raise refused("Transaction reference not found.", "transaction_not_found")
        return success("Verification successful", self.transaction(link))

    def read_transaction(self, call: Call, id: str) -> Json:
        link = self.get("link", id)
        if link is None:
            raise refused("Transaction not found", "transaction_not_found", 404)
        return success("Transaction retrieved", self.transaction(link))

    def list_transactions(self, call: Call) -> Json:
        where, status = [], call.query.get("status")
        if status in ("abandoned", "failed"):
            tried = "SELECT 1 FROM objects AS c WHERE c.id = objects.id AND c.kind = ?"
            where = [(f"{'NOT ' if status == 'abandoned' else ''}EXISTS ({tried})", "charge")]
        elif status == "success":
            # A payment that reads `reversed` or `reversal-pending` is not a `success`.
            returned = (
                "SELECT 1 FROM objects AS r WHERE r.provider = ? AND r.parent = objects.id "
                "AND r.kind IN ('refund', 'dispute') "
                "AND r.status IN ('pending', 'succeeded', 'lost')"
            )
            where = [(f"NOT EXISTS ({returned})", self.name)]
        return self._page(call, "Transactions retrieved", "link", self.transaction, where)

    # Refunds

    def create_refund(self, call: Call) -> Json:
        body = call.body
        named = required(body, "transaction")
        link = self.get("link", named) or self.latest("link", reference=named)
        if link is None:
            raise refused("Transaction not found", "transaction_not_found", 404)
        charge = self.get("charge", link.id)
        if charge is None or charge.status != "succeeded":
            raise refused("This transaction failed", "unknown")
        if body.get("currency", charge.currency) != charge.currency:
            raise refused("Transaction currency must match refund currency")
        # Without an amount it asks for the whole payment, not for what is left.
        amount = charge.amount
        if "amount" in body:
            amount = amount_of(body, charge.currency, REFUND_MINIMUMS.get(charge.currency, 1))
        if self.exceeds_cap(charge, 1):
            raise refused("Transaction has been fully reversed", "transaction_reversed")
        if self.exceeds_cap(charge, amount):
            raise refused(OVER_CAP, "unknown")
        data = {"customer_note": body.get("customer_note")}
        refund = self.refund(call, charge, amount, marker=body.get("merchant_note"), data=data)
        shown = self.show_refund(refund)
        del shown["transaction_reference"]
        paid = self.transaction(link)
        kept = ("id", "domain", "reference", "amount", "currency", "paid_at", "channel")
        shown["transaction"] = {name: paid[name] for name in kept}
        return success("Refund has been queued for processing", shown)

    def read_refund(self, call: Call, id: str) -> Json:
        if whole_number(id) is None:
            raise refused("Invalid request", status=401)
        refund = self.get("refund", id)
        if refund is None:
            raise refused("Refund not found", "not_found", 404)
        return success("Refund retrieved", self.show_refund(refund))

    def list_refunds(self, call: Call) -> Json:
        # Only the numeric id matches: a reference finds nothing, and is no error.
        where = [("parent = ?", call.query.get("transaction"))]
        return self._page(call, "Refunds retrieved", "refund", self.show_refund, where)

    # Disputes

    def read_dispute(self, call: Call, id: str) -> Json:
        self._require_access_to_disputes()
        dispute = self.get("dispute", id)
        if dispute is None:
            raise refused("Dispute not found", "not_found", 404)
        return success("Dispute retrieved", self.show_dispute(dispute))

    def list_disputes(self, call: Call) -> Json:
        self._require_access_to_disputes()
        where = [("parent = ?", call.query.get("transaction"))]
        if call.query.get("status") == "resolved":
            call = replace(call, query={**call.query, "status": None})
            where.append(("status != ?", "open"))
        return self._page(call, "Disputes retrieved", "dispute", self.show_dispute, where)

    def _require_access_to_disputes(self) -> None:
        if self.switches.dispute_list_unauthorized:
            raise refused(NOT_AUTHORIZED, "unauthorized", 401)

    # Transfers

    def create_recipient(self, call: Call) -> Json:
        names = ("type", "bank_code", "account_number")
        destination = {name: required(call.body, name) for name in names}
        name, currency = required(call.body, "name"), currency_of(call.body)
        if found := complaint(destination, currency, self.switches.local_currency_only):
            raise refused(*found)
        recipient = self.recipient_for(name, currency, destination)
        return success("Transfer recipient created successfully", self.show_recipient(recipient))

    def read_recipient(self, call: Call, code: str) -> Json:
        recipient = self.latest("recipient", reference=code) or self.get("recipient", code)
        if recipient is None:
            raise refused("Recipient not found", "not_found", 404)
        return success("Recipient retrieved", self.show_recipient(recipient))

    def create_transfer(self, call: Call) -> Json:
        body = call.body
        if body.get("source") != "balance":
            raise refused("Source is invalid")
        reference = required(body, "reference")
        if not re.fullmatch(r"[a-z0-9_-]{16,50}", reference):
            raise refused("Reference must be 16 to 50 characters of a-z, 0-9, - and _")
        if self.is_repeat(call, "payout"):
            message = "Please provide a unique reference. Reference already exists on a transfer"
            raise refused(message, "duplicate_transfer_reference")
        currency = currency_of(body)
        amount = amount_of(body, currency, TRANSFER_MINIMUMS.get(currency, 1))
        recipient = self.latest("recipient", reference=required(body, "recipient"))
        if recipient is None or recipient.currency != currency:
            raise refused("Recipient specified is invalid", "invalid_transfer_recipient")
        if recipient.data["destination"]["type"] == "mobile_money_business":
            required(body, "account_reference")
        if not self.can_afford(amount, currency):
            raise refused(NO_BALANCE, "insufficient_balance")
        otp = self.switches.transfer_otp and not call.refuse
        payout = self.payout(
            call,
            amount,
            currency,
            recipient.data["destination"],
            parent=recipient.id,
            reference=reference,
            marker=reference,
            data={"reason": body.get("reason"), "shown_as": "otp" if otp else None},
        )
        shown = {**self.transfer(payout), "recipient": int(recipient.id)}
        del shown["fee_charged"]
        message = "Transfer requires OTP to continue" if otp else "Transfer has been queued"
        return success(message, shown)

    def verify_transfer(self, call: Call, reference: str) -> Json:
        return self._transfer_found(self.latest("payout", reference=reference))

    def read_transfer(self, call: Call, id: str) -> Json:
        return self._transfer_found(self.get("payout", id.removeprefix("TRF_")))

    def _transfer_found(self, payout: Record | None) -> Json:
        if payout is None:
            raise refused("Transfer not found", "not_found", 404)
        return success("Transfer retrieved", self.transfer(payout))

    def list_transfers(self, call: Call) -> Json:
        return self._page(call, "Transfers retrieved", "payout", self.transfer, [])

    def list_settlements(self, call: Call) -> Json:
        return self._page(call, "Settlements retrieved", "settlement", self.show_settlement, [])

    def read_balance(self, call: Call) -> Json:
        if self.switches.balance_unauthorized:
            raise refused(NOT_AUTHORIZED, "unauthorized", 401)
        balances = [
            {"currency": currency, "balance": subunits(amount, currency)}
            for currency, (amount, _) in self.funds.balances("NGN", "XOF").items()
        ]
        return success("Balances retrieved", balances)

    def _page(
        self,
        call: Call,
        message: str,
        kind: str,
        show: Callable[[Record], Json],
        where: list[tuple[str, Any]],
    ) -> Json:
        query = call.query
        size = self.page_size(min(whole_number(query.get("perPage")) or 50, 100))
        status = query.get("status")
        where = [*where, ("status = ?", STATUS_FILTERS[kind].get(status or "", status))]
        try:
            cursor = float(query["next"]) if "next" in query else None
            where.append(("created <= ?", cursor))
            # A bare date is its midnight, so `to` leaves that day out.
            for name, operator in (("from", ">="), ("to", "<=")):
                if name in query:
                    where.append((f"created {operator} ?", parse_time(query[name])))
        except ValueError:
            raise refused("from, to or next is invalid") from None
        if query.get("use_cursor") == "true" and kind in ("link", "payout"):
            records = self.listed(kind, where, limit=size + 1)
            following = repr(records.pop().created) if len(records) > size else None
            meta: Json = {"next": following, "previous": None, "perPage": size}
        else:
            page, total = whole_number(query.get("page")) or 1, self.count_listed(kind, where)
            skipped = (page - 1) * size
            records = self.listed(kind, where, limit=size, offset=skipped)
            meta = {"total": total, "skipped": skipped, "perPage": size, "page": page}
            meta["pageCount"] = math.ceil(total / size)
        return {**success(message, [show(record) for record in records]), "meta": meta}
