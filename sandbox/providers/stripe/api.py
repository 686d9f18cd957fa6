"""Stripe's v1 endpoints."""

import time
from functools import partial
from typing import Any

from ..bank import DAY
from ..funds import settled
from ..keys import Keys
from ..provider import Routes, Trouble
from ..store import Record
from ..wire import Call, ErrorReply, Json, Operation, Reply
from . import params
from .account import Account, is_session
from .objects import DECLINE, REFUNDABLE, listing, session_status
from .params import error, invalid, on_wire, refused

TROUBLES = {
    "rate_limit": error("Too many requests hit the API too quickly.", "rate_limit"),
    "error": error("An unknown error occurred.", type="api_error"),
    "unavailable": error("Stripe is temporarily unavailable.", type="api_error"),
    "conflict": error(
        "There is currently another in-progress request using this Idempotent Key.",
        "idempotency_key_in_use",
    ),
    "no_route": error("Unrecognized request URL."),
}
REFUSALS = {
    "start": "amount_too_small",
    "capture": "charge_expired_for_capture",
    "cancel": "payment_intent_unexpected_state",
    "refund": "charge_disputed",
    "payout": "transfers_not_allowed",
}
# Each collection's kind of record, and its filters with the column that each compares.
COLLECTIONS: dict[str, tuple[str, dict[str, str]]] = {
    "checkout/sessions": (
        "link",
        {
            "payment_intent": "reference",
            "status": "CASE WHEN json_extract(data, '$.complete') THEN 'complete' "
            "WHEN status = 'closed' THEN 'expired' ELSE 'open' END",
        },
    ),
    "payment_intents": ("intent", {}),
    "charges": ("charge", {"payment_intent": "reference"}),
    "refunds": ("refund", {"payment_intent": "reference", "charge": "parent"}),
    "disputes": ("dispute", {"payment_intent": "reference", "charge": "parent"}),
    "payouts": ("settlement", {}),
    # Only the adjustments that carry a dispute's fee.
    "balance_transactions": ("dispute_fee", {"type": "'adjustment'"}),
    "transfers": (
        "payout",
        {
            "transfer_group": "reference",
            "destination": "json_extract(data, '$.destination.account')",
        },
    ),
}
# `created` is shown in whole seconds and kept with its fraction.
BOUNDS = {"gte": (">=", 0), "gt": (">=", 1), "lte": ("<", 1), "lt": ("<", 0)}


class Stripe(Account):
    keys = Keys(test_shape="sk_test_{}", live_pattern="_live_", webhook_shape="whsec_{}")
    routes_path = "/v1"
    wire_amounts = {"XOF": (25_000, "25000"), "GHS": (1999, "1999")}
    amount_fields = ("amount", "unit_amount")
    status_fields = ("status", "payment_status")
    key_seconds = DAY

    @staticmethod
    def destination(number: int) -> dict[str, str]:
        return {"account": f"acct_{number:016d}"}

    def routes(self) -> Routes:
        routes: Routes = [
            ("POST /checkout/sessions", "start", self.create_session),
            ("POST /checkout/sessions/*/expire", "close", self.expire_session),
            ("POST /payment_intents", "start", self.create_intent),
            ("POST /payment_intents/*/confirm", "start", self.confirm),
            ("POST /payment_intents/*/capture", "capture", self.capture),
            ("POST /payment_intents/*/cancel", "cancel", self.cancel),
            ("POST /refunds", "refund", self.create_refund),
            ("POST /transfers", "payout", self.create_transfer),
            ("GET /balance", "read", self.read_balance),
            ("GET /balance_transactions/*", "read", self.read_balance_transaction),
        ]
        for path, (kind, _) in COLLECTIONS.items():
            routes.append((f"GET /{path}", "list", partial(self.list_page, path)))
            routes.append((f"GET /{path}/*", "read", partial(self.read, kind)))
        return routes

    def parse(self, call: Call) -> None:
        call.query = params.decode(call.raw_query)
        call.body = params.decode(call.raw_body.decode(errors="replace"))

    def authenticate(self, call: Call) -> None:
        if not self.has_key(call):
            raise ErrorReply(401, error("Invalid API Key provided."))
        if len(call.key or "") > 255:
            raise ErrorReply(400, error("Idempotency keys can be up to 255 characters long."))

    def trouble(self, kind: Trouble) -> Json:
        return TROUBLES[kind]

    def refusal(self, operation: Operation, code: str | None) -> ErrorReply:
        return refused("This request cannot be carried out.", code or REFUSALS.get(operation))

    def honours_key(self, call: Call) -> bool:
        return call.method == "POST" and call.key is not None

    def key_mismatch(self, call: Call) -> Reply:
        message = (
            "Keys for idempotent requests can only be used with the same parameters they were "
            f"first used with. Try using a key other than '{call.key}'."
        )
        return Reply(400, error(message, type="idempotency_error"))

    def replay_headers(self, status: int) -> dict[str, str]:
        headers = {"Idempotent-Replayed": "true"}
        return headers | {"Stripe-Should-Retry": "false"} if status >= 400 else headers

    def server_error(self, call: Call, status: int, *, first: bool) -> Reply:
        reply = super().server_error(call, status, first=first)
        if first and status == 500 and self.honours_key(call):
            self.remember(call, reply)
            reply.headers["Stripe-Should-Retry"] = "false"
        return reply

    def _find(self, kind: str, id: str) -> Record:
        record = self.get(kind, id)
        if record is None or (kind == "link" and not is_session(record)):
            raise refused(f"No such object: '{id}'", "resource_missing", 404)
        return record

    def _show(self, call: Call, record: Record) -> Json:
        paths = call.body.get("expand") or call.query.get("expand")
        return self.objects.expand(self.objects.show(record), paths)

    # Payments

    def create_session(self, call: Call) -> Json:
        body = call.body
        params.only(body, "session")
        params.required(body, "mode")
        params.choice(body, "mode", "payment")
        amount, currency, title = 0, "", ""
        for item in params.required(body, "line_items"):
            price = params.required(item, "price_data")
            currency = params.currency_of(price)
            title = params.required(params.required(price, "product_data"), "name")
            each = params.amount_of(price, "unit_amount", currency)
            amount += each * params.integer(item, "quantity")
        params.check_limits(amount, currency)
        if not str(params.required(body, "success_url")).startswith(("http://", "https://")):
            raise invalid("success_url", "Not a valid URL", "url_invalid")
        if len(body.get("client_reference_id", "")) > 200:
            raise invalid("client_reference_id", "Must be at most 200 characters.")
        if "@" not in body.get("customer_email", "@"):
            raise invalid("customer_email", "Invalid email address.", "email_invalid")
        lifetime = params.integer(body, "expires_at") - time.time() if "expires_at" in body else DAY
        if not 1800 <= lifetime <= DAY:
            raise invalid("expires_at", "Must be from 30 minutes to 24 hours after creation.")
        echoed = ("cancel_url", "client_reference_id", "customer_email", "locale")
        data = {
            **_intent_terms(body.get("payment_intent_data") or {}),
            "title": title,
            "metadata": params.metadata_of(body),
            "return_url": body["success_url"],
            "error_url": body.get("cancel_url"),
            "echo": {name: body.get(name) for name in echoed},
        }
        link = self.new_link(call, amount, currency, lifetime, marker=call.key, data=data)
        return self._show(call, link)

    def expire_session(self, call: Call, id: str) -> Json:
        link = self._find("link", id)
        if (status := session_status(link)) != "open":
            raise refused(
                'Only Checkout Sessions with a status in ["open"] can be expired. '
                f'This Checkout Session has a status of "{status}".'
            )
        self.close(link)
        return self._show(call, link)

    def create_intent(self, call: Call) -> Json:
        params.only(call.body, "intent")
        currency = params.currency_of(call.body)
        amount = params.amount_of(call.body, "amount", currency)
        params.check_limits(amount, currency)
        link = self.open_intent(call, amount, currency, **_intent_terms(call.body))
        return self._show(call, self._find("intent", link.id))

    def _unexpected_state(self, intent: Record, verb: str) -> ErrorReply:
        shown = self.objects.show(intent)
        message = f"You cannot {verb} this PaymentIntent: it has a status of {shown['status']}."
        body = error(message, "payment_intent_unexpected_state")
        body["error"]["payment_intent"] = shown
        return ErrorReply(400, body, remembered=True)

    def confirm(self, call: Call, id: str) -> Json:
        intent = self._find("intent", id)
        link = self.parent(intent)
        method = params.required(call.body, "payment_method")
        if is_session(link):
            raise refused("You cannot confirm a PaymentIntent that was created by Checkout.")
        if link.status != "open":
            raise self._unexpected_state(intent, "confirm")
        if "declined" in str(method).lower():
            self.pay(link, "declined")
            body = {"error": {**DECLINE, "payment_intent": self.objects.show(intent)}}
            raise ErrorReply(402, body, remembered=True)
        self.pay(link, "paid")
        return self._show(call, intent)

    def capture(self, call: Call, id: str) -> Json:
        params.only(call.body, "capture")
        intent = self._find("intent", id)
        charge = self.latest("charge", parent=intent.parent)
        if charge is None or charge.status != "authorized":
            raise self._unexpected_state(intent, "capture")
        amount = charge.amount
        if "amount_to_capture" in call.body:
            amount = params.amount_of(call.body, "amount_to_capture", charge.currency)
        if amount > charge.amount:
            raise refused("The amount to capture exceeds the capturable one.", "amount_too_large")
        charge.data["authorized"] = charge.amount
        charge.amount = call.other_amount or amount
        charge.currency = call.other_currency or charge.currency
        self.end_authorization(charge, "succeeded")
        return self._show(call, intent)

    def cancel(self, call: Call, id: str) -> Json:
        params.only(call.body, "cancel")
        reasons = ("duplicate", "fraudulent", "requested_by_customer", "abandoned")
        reason = params.choice(call.body, "cancellation_reason", *reasons)
        intent = self._find("intent", id)
        link, charge = self.parent(intent), self.latest("charge", parent=intent.parent)
        if charge and charge.status == "authorized":
            charge.data["cancellation_reason"] = reason
            self.end_authorization(charge, "canceled")
        elif not self.objects.show(intent)["status"].startswith("requires_"):
            raise self._unexpected_state(intent, "cancel")
        elif is_session(link):
            raise refused("You cannot cancel a PaymentIntent created by Checkout: expire it.")
        else:
            link.data["cancellation_reason"] = reason
            self.close(link)
        return self._show(call, intent)

    # Refunds and transfers

    def create_refund(self, call: Call) -> Json:
        body = call.body
        params.only(body, "refund")
        reason = params.choice(body, "reason", "duplicate", "fraudulent", "requested_by_customer")
        data = {"metadata": params.metadata_of(body), "reason": reason, "code": call.refusal_code}
        if "charge" in body:
            charge: Record | None = self._find("charge", body["charge"])
        else:
            intent = self._find("intent", params.required(body, "payment_intent"))
            charge = self.latest("charge", parent=intent.parent)
        if charge is None or charge.status != "succeeded":
            raise refused("This PaymentIntent does not have a successful charge to refund.")
        amount = left = self.refundable(charge)
        if "amount" in body:
            amount = params.amount_of(body, "amount", charge.currency)
        dispute = self.latest("dispute", parent=charge.id)
        if dispute and dispute.status not in REFUNDABLE:
            raise refused(f"Charge {charge.id} has been charged back.", "charge_disputed")
        if amount <= 0 or (left <= 0 and self.switches.refund_cap):
            message = f"Charge {charge.id} has already been refunded."
            raise refused(message, "charge_already_refunded")
        if self.exceeds_cap(charge, amount):
            raise refused("Refund amount is greater than unrefunded amount on charge.")
        fields = {"marker": call.key, "reference": charge.reference, "data": data}
        return self._show(call, self.refund(call, charge, amount, **fields))

    def create_transfer(self, call: Call) -> Json:
        body = call.body
        params.only(body, "transfer")
        currency = params.currency_of(body)
        amount = params.amount_of(body, "amount", currency)
        data = {"metadata": params.metadata_of(body), "description": body.get("description")}
        account = str(params.required(body, "destination"))
        if not account.startswith("acct_"):
            raise refused(f"No such destination: '{account}'", "resource_missing")
        group = body.get("transfer_group")
        if "source_transaction" in body:
            source = self._source(body["source_transaction"], amount, currency, group)
            group = source.data["transfer_group"]
            data |= {"source": source.id, "drew_on_pending": self.funds.is_pending(source)}
        if not data.get("drew_on_pending") and not self.can_afford(amount, currency):
            raise refused("You have insufficient available funds.", "balance_insufficient")
        if "source" in data:
            self.store.save(source)
        fields = {"marker": call.key, "reference": group, "data": data}
        return self._show(call, self.payout(call, amount, currency, {"account": account}, **fields))

    def _source(self, id: str, amount: int, currency: str, group: str | None) -> Record:
        """The charge that a transfer is to draw on, with the group that the two will share."""
        charge = self.get("charge", id)
        if charge is None or charge.status != "succeeded":
            raise refused(f"No such charge: '{id}'", "resource_missing")
        settled_in, room = settled(charge, self.refundable(charge))
        if currency != settled_in:
            raise refused(
                f"The currency of source_transaction's balance transaction ({settled_in.lower()}) "
                f"must be the same as the transfer currency ({currency.lower()})."
            )
        known = charge.data.get("transfer_group")
        if group and known:
            raise refused(
                "You cannot use `transfer_group` if the `source_transaction` already has one set."
            )
        earlier = self.store.find(provider=self.name, kind="payout", reference=known or "")
        if amount + sum(each.amount for each in earlier if each.data.get("source") == id) > room:
            raise refused(
                "Transfers using this transaction as a source must not exceed its amount."
            )
        charge.data["transfer_group"] = known or group or f"group_{charge.reference}"
        return charge

    # Reading

    def read(self, kind: str, call: Call, id: str) -> Json:
        return self._show(call, self._find(kind, id))

    def read_balance_transaction(self, call: Call, id: str) -> Json:
        if shown := id.startswith("txn_") and self.objects.by_id(id):
            return shown
        raise refused(f"No such balance transaction: '{id}'", "resource_missing", 404)

    def read_balance(self, call: Call) -> Json:
        if self.switches.balance_unauthorized:
            message = "The provided key does not have the required permissions for this endpoint."
            raise ErrorReply(403, error(message))
        shown: Json = {"object": "balance", "available": [], "pending": [], "livemode": False}
        for currency, amounts in self.funds.balances("EUR", "USD", "XOF").items():
            for name, amount in zip(("available", "pending"), amounts, strict=True):
                row = {"amount": on_wire(amount, currency), "currency": currency.lower()}
                shown[name].append({**row, "source_types": {"card": row["amount"]}})
        return shown

    def list_page(self, path: str, call: Call) -> Json:
        query, (kind, filters) = call.query, COLLECTIONS[path]
        params.only(query, "list", *filters)
        limit = params.integer(query, "limit") if "limit" in query else 10
        if limit > 100:
            raise invalid("limit", "Must be at most 100.")
        where: list[tuple[str, Any]] = [(f"{sql} = ?", query.get(n)) for n, sql in filters.items()]
        if kind == "link":
            where.append(("substr(id, 1, 3) = ?", "cs_"))
        created = query.get("created", {})
        if not isinstance(created, dict):
            created = {"gte": created, "lte": created}
        for name, (operator, extra) in BOUNDS.items():
            if name in created:
                bound = 0 if created[name] == "0" else params.integer(created, name)
                where.append((f"created {operator} ?", bound + extra))
        for name, operator in (("starting_after", "<"), ("ending_before", ">")):
            if name in query:
                # First, since SQLite seeks on only one bound a side.
                where.insert(0, (f"created {operator} ?", self._find(kind, query[name]).created))
        size = self.page_size(limit)
        order = "created" if "ending_before" in query else "created DESC"
        records = self.listed(kind, where, order=order, limit=size + 1)
        page = sorted(records[:size], key=lambda record: -record.created)
        shown = listing(f"/v1/{path}", [*map(self.objects.show, page)], len(records) > size)
        return self.objects.expand(shown, query.get("expand"))


def _intent_terms(terms: Json) -> Json:
    method = params.choice(terms, "capture_method", "automatic", "automatic_async", "manual")
    return {
        "manual_capture": method == "manual",
        "intent_metadata": params.metadata_of(terms),
        "title": terms.get("description"),
    }
