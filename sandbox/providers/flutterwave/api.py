"""Flutterwave's v3 endpoints."""

import math
import secrets
from collections.abc import Callable
from typing import Any

from ..bank import DAY
from ..keys import Keys
from ..money import from_major
from ..provider import Routes, Trouble
from ..store import Record
from ..wire import Call, ErrorReply, Json, Operation, Reply, parse_time, whole_number
from .account import Account, flw_ref, major
from .beneficiaries import complaint, missing_fields

CURRENCIES = "NGN USD EUR GBP GHS XAF XOF ZAR MWK KES UGX RWF TZS ZMW EGP"
# In ISO minor units.
REFUND_MINIMUMS = {"NGN": 10_000, "KES": 1_000}
NOT_FOUND = "No transaction was found for this id"
NO_FUNDS = "Error: Insufficient Wallet Balance"
REFUND_RUNNING = (
    "A partial refund is currently processing on this transaction. Please, try again in 2 mins."
)
REFUSALS = {
    "start": "Merchant is not enabled for this currency",
    "close": "Invalid Link",
    "payout": "Please enable IP Whitelisting to access this service",
}
STATUS_FILTERS = {
    "charge": {"successful": "succeeded", "failed": "declined", "pending": "processing"},
    "payout": {"successful": "succeeded"},
    "refund": {},
    "settlement": {"completed": "succeeded"},
    "dispute": {"initiated": "open"},
}


def error(message: str, data: Any = None) -> Json:
    return {"status": "error", "message": message, "data": data}


def refused(message: str, data: Any = None, status: int = 400) -> ErrorReply:
    return ErrorReply(status, error(message, data))


def refund_refused(cause: str) -> ErrorReply:
    # The spelling is Flutterwave's.
    return refused("Some error occured", cause)


def success(message: str, data: Any) -> Json:
    return {"status": "success", "message": message, "data": data}


def missing(*names: str) -> ErrorReply:
    errors = [{"field": name, "message": f"{name} is required"} for name in names]
    message = "One or more required parameters missing"
    return ErrorReply(400, {"status": "error", "errors": errors, "message": message})


def required(body: Any, name: str) -> str:
    if not isinstance(body, dict) or not body.get(name):
        raise missing(name)
    return str(body[name])


def money_of(body: Json) -> tuple[int, str]:
    currency = str(body.get("currency") or "NGN")
    if currency not in CURRENCIES.split():
        raise refused("Invalid currency provided")
    amount = from_major(required(body, "amount"), currency)
    if amount is None:
        raise refused("Invalid amount provided")
    return amount, currency


class Flutterwave(Account):
    keys = Keys(test_shape="FLWSECK_TEST-{}-X", live_pattern="FLW(SEC|PUB)K-")
    api_path = "/v3"
    wire_amounts = {"XOF": (25_000, 25_000), "GHS": (1999, 19.99)}

    @staticmethod
    def destination(number: int) -> dict[str, str]:
        return {"bank_code": "FMM", "account_number": f"22507{number:08d}"}

    def routes(self) -> Routes:
        return [
            ("POST /payments", "start", self.create_link),
            ("POST /payments/link/disable", "close", self.disable_link),
            ("GET /transactions/verify_by_reference", "read", self.verify_by_reference),
            ("GET /transactions/*/verify", "read", self.verify),
            ("GET /transactions", "list", self.list_transactions),
            ("POST /transactions/*/refund", "refund", self.create_refund),
            ("GET /refunds/*", "read", self.read_refund),
            ("GET /refunds", "list", self.list_refunds),
            ("GET /chargebacks", "list", self.list_chargebacks),
            ("POST /transfers", "payout", self.create_transfer),
            ("GET /transfers/*", "read", self.read_transfer),
            ("GET /transfers", "list", self.list_transfers),
            ("GET /settlements", "list", self.list_settlements),
            ("GET /balances", "read", self.read_balances),
            ("GET /balances/*", "read", self.read_balances),
        ]

    def authenticate(self, call: Call) -> None:
        if not self.has_key(call):
            raise refused("Invalid authorization key", status=401)

    def trouble(self, kind: Trouble) -> Json:
        if kind == "error":
            return {"error_id": "ERRNO1", "message": "Application error", "code": "app_error"}
        messages = {"rate_limit": "Too many requests", "no_route": "Not found"}
        return error(messages.get(kind, "An error occurred. Please contact support"))

    def refusal(self, operation: Operation, code: str | None) -> ErrorReply:
        if operation == "refund":
            return refund_refused(code or NO_FUNDS)
        return refused(code or REFUSALS.get(operation, "unauthorized"))

    def is_repeat(self, call: Call, operation: Operation) -> bool:
        if operation != "payout" or self.switches.pays_repeated_reference:
            return False
        return self.latest("payout", reference=str(call.body.get("reference"))) is not None

    # Payments

    def create_link(self, call: Call) -> Json:
        body = call.body
        return_url, reference = required(body, "redirect_url"), required(body, "tx_ref")
        required(body.get("customer"), "email")
        if len(reference) > 100:
            raise refused("tx_ref must be at most 100 characters")
        data = {
            "return_url": return_url,
            "customer": body["customer"],
            "meta": body.get("meta"),
            "payment_type": str(body.get("payment_options") or "card").partition(",")[0],
            "title": (body.get("customizations") or {}).get("title"),
        }
        # A repeated tx_ref is not noticed, and a requested expiry is not kept.
        amount, currency = money_of(body)
        link = self.new_link(
            call, amount, currency, reference=reference, marker=reference, data=data
        )
        return success("Hosted Link", {"link": self.page_url(link)})

    def disable_link(self, call: Call) -> Json:
        link = self.get("link", required(call.body, "link").rpartition("/")[2])
        if link is None:
            raise refused("Invalid Link")
        if link.data.get("disabled"):
            raise refused("This payment link is currently inactive")
        self.close(link)
        return success("LINK DISABLED", True)

    def verify_by_reference(self, call: Call) -> Json:
        return self._verified(self.latest("charge", reference=required(call.query, "tx_ref")))

    def verify(self, call: Call, id: str) -> Json:
        return self._verified(self.get("charge", id))

    def _verified(self, charge: Record | None) -> Json:
        if charge is None:
            raise refused(NOT_FOUND)
        return success("Transaction fetched successfully", self.transaction(charge))

    def list_transactions(self, call: Call) -> Json:
        def show(charge: Record) -> Json:
            return {**self.transaction(charge), "id": charge.id}

        reference = call.query.get("tx_ref")
        if reference and not self.switches.lists_by_reference:
            reference = ""
        return self._page(call, "Transactions fetched", "charge", show, 10, reference=reference)

    # Refunds

    def create_refund(self, call: Call, id: str) -> Json:
        body, charge = call.body, self.get("charge", id)
        if charge is None or charge.status != "succeeded":
            raise refused(NOT_FOUND)
        amount = from_major(body["amount"], charge.currency) if "amount" in body else charge.amount
        if amount is None or amount < REFUND_MINIMUMS.get(charge.currency, 1):
            raise refund_refused("Error: Refund amount is invalid or below the minimum")
        running = any(refund.status == "pending" for refund in self.refunds_of(charge))
        if running and self.switches.one_refund_at_a_time:
            raise refund_refused(REFUND_RUNNING)
        if self.exceeds_cap(charge, amount):
            raise refund_refused("Error: Amount cannot be more than the amount left to refund")
        marker = str(body["comments"]) if body.get("comments") else None
        data = {"callbackurl": body.get("callbackurl")}
        refund = self.refund(call, charge, amount, marker=marker, data=data)
        shown = self.show_refund(refund)
        shown |= {"tx_id": shown.pop("transaction_id"), "comments": shown.pop("comment")}
        shown |= {"meta": self.refund_meta(refund), "destination": "payment_source"}
        return success("Transaction refund initiated", shown)

    def read_refund(self, call: Call, id: str) -> Json:
        refund = self.get("refund", id)
        if refund is None:
            raise refused("No refund was found for this id")
        return self.show_refund(refund)

    def list_refunds(self, call: Call) -> Json:
        if self.switches.refund_list_unauthorized:
            raise refused("unauthorized")
        payment = call.query.get("id")
        if "flw_ref" in call.query:
            payment = call.query["flw_ref"].removeprefix(flw_ref(""))
        return self._page(call, "Refunds fetched", "refund", self.show_refund, 20, parent=payment)

    # Chargebacks

    def list_chargebacks(self, call: Call) -> Json:
        if self.switches.dispute_list_unauthorized:
            raise refused("unauthorized")
        named = call.query.get("flw_ref")
        charge = named and named.removeprefix(flw_ref(""))
        return self._page(
            call, "Chargebacks fetched", "dispute", self.chargeback, 20, parent=charge
        )

    # Transfers

    def create_transfer(self, call: Call) -> Json | Reply:
        body = call.body
        bank, number = required(body, "account_bank"), required(body, "account_number")
        amount, currency = money_of(body)
        reference = str(body.get("reference") or secrets.token_hex(8))
        if len(reference) > 100:
            raise refused("reference must be at most 100 characters")
        if self.is_repeat(call, "payout"):
            raise refused("Payout with this ref already exists")
        if names := missing_fields(body, currency):
            raise missing(*names)
        if cause := complaint(body, currency, self.switches.local_currency_only):
            raise refused(cause)
        if not self.can_afford(amount, currency):
            call.refuse, call.refusal_code = True, "DISBURSE FAILED: Insufficient funds in wallet"
        payout = self.payout(
            call,
            amount,
            currency,
            {"bank_code": bank, "account_number": number},
            reference=reference,
            marker=reference,
            data={
                "name": body.get("beneficiary_name"),
                "narration": body.get("narration"),
                "code": call.refusal_code,
            },
        )
        if payout.status == "failed":
            return Reply(400, error("Transfer creation failed", self.transfer(payout)))
        return success("Transfer Queued Successfully", {**self.transfer(payout), "status": "NEW"})

    def read_transfer(self, call: Call, id: str) -> Json:
        payout = self.get("payout", id)
        if payout is None:
            raise refused("Transfer not found", status=404)
        return success("Transfer fetched", self.transfer(payout))

    def list_transfers(self, call: Call) -> Json:
        found = call.query.get("reference")
        return self._page(call, "Transfers fetched", "payout", self.transfer, 10, reference=found)

    def list_settlements(self, call: Call) -> Json:
        return self._page(call, "Settlements fetched", "settlement", self.show_settlement, 20)

    def read_balances(self, call: Call, currency: str | None = None) -> Json:
        if self.switches.balance_unauthorized:
            raise refused("unauthorized")
        wallets = {
            code: {
                "currency": code,
                "available_balance": major(amount, code),
                "ledger_balance": major(amount, code),
            }
            for code, (amount, _) in self.funds.balances(*CURRENCIES.split()).items()
        }
        if currency and currency not in wallets:
            raise refused("Invalid currency provided")
        data = wallets[currency] if currency else list(wallets.values())
        return success("Wallet balances fetched", data)

    def _page(
        self,
        call: Call,
        message: str,
        kind: str,
        show: Callable[[Record], Json],
        size: int,
        **equal: Any,
    ) -> Json:
        query, size = call.query, self.page_size(size)
        where = []
        try:
            # Whole days, both included.
            for name, operator, extra in (("from", ">=", 0), ("to", "<", DAY)):
                if name in query:
                    where.append((f"created {operator} ?", parse_time(query[name][:10]) + extra))
        except ValueError:
            raise refused("from and to must be dates as YYYY-MM-DD") from None
        if status := query.get("status", "").lower():
            equal["status"] = STATUS_FILTERS[kind].get(status, status)
        equal["currency"] = query.get("currency")
        page, total = whole_number(query.get("page")) or 1, self.count_listed(kind, where, **equal)
        records = self.listed(kind, where, limit=size, offset=(page - 1) * size, **equal)
        info = {
            "total": total,
            "current_page": page if total else 0,
            "total_pages": math.ceil(total / size),
        }
        rows = [show(record) for record in records]
        return {**success(message, rows), "meta": {"page_info": info}}
