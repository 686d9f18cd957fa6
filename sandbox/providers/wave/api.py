"""Wave's endpoints."""

import re
import time
from dataclasses import replace
from urllib.parse import urlsplit

from phonenumbers import country_code_for_region

from ..bank import DAY
from ..keys import Keys
from ..provider import Routes, Trouble
from ..store import Record
from ..wire import Call, ErrorReply, Json, Operation, Reply, hmac_sha256, parse_time, whole_number
from .account import SESSION_SECONDS, Account, major, wave_time

TROUBLES = {
    "rate_limit": "too-many-requests",
    "unavailable": "service-unavailable",
    "no_route": "not-found",
}
PAYOUT_TEXTS = {"name": 255, "national_id": 255, "client_reference": 255, "payment_reason": 40}


def refused(status: int, code: str) -> ErrorReply:
    return ErrorReply(status, {"code": code, "message": code.replace("-", " ").capitalize()})


def invalid(field: str, message: str) -> ErrorReply:
    details = [{"loc": [field], "msg": message, "type": "value_error"}]
    body = {"code": "request-validation-error", "message": "Request invalid", "details": details}
    return ErrorReply(400, body)


def payout_refused(code: str) -> ErrorReply:
    body = {"error_code": code, "error_message": code.replace("-", " ").capitalize()}
    return ErrorReply(400, body, remembered=True)


def text(body: Json, name: str, longest: int = 255) -> str:
    value = body.get(name)
    if not isinstance(value, str) or not 0 < len(value) <= longest:
        raise invalid(name, f"A string of 1 to {longest} characters is required.")
    return value


def francs(body: Json, name: str) -> int:
    if text(body, "currency") != "XOF":
        raise invalid("currency", "This wallet holds XOF.")
    if not re.fullmatch(r"[1-9][0-9]{0,14}", text(body, name)):
        raise invalid(name, "XOF amounts have no decimals and no leading zeros.")
    return int(body[name])


def https_url(body: Json, name: str) -> str:
    url = text(body, name, 2048)
    # Unlike the real Wave, take the plain HTTP of a service on this machine.
    local = url.startswith("http://") and urlsplit(url).hostname in ("127.0.0.1", "localhost")
    if not (local or url.startswith("https://")):
        raise invalid(name, "URL scheme not permitted")
    return url


class Wave(Account):
    keys = Keys(
        test_shape="wave_sn_test_{}",
        live_pattern="_prod_",
        webhook_shape="wave_sn_WHS_{}",
        secret_key="API_KEY",
        signing_secret="SIGNING_SECRET",
    )
    routes_path = "/v1"
    wire_amounts = {"XOF": (25_000, "25000")}
    amount_fields = ("amount", "receive_amount")
    status_fields = ("status", "checkout_status", "payment_status")

    @staticmethod
    def destination(number: int) -> dict[str, str]:
        return {"mobile": f"+22177{number:07d}"}

    def routes(self) -> Routes:
        return [
            ("POST /checkout/sessions", "start", self.create_session),
            ("GET /checkout/sessions/search", "list", self.search_sessions),
            ("GET /checkout/sessions/*", "read", self.read_session),
            ("GET /checkout/sessions", "read", self.read_session_of_transaction),
            ("POST /checkout/sessions/*/expire", "close", self.expire_session),
            ("POST /checkout/sessions/*/refund", "refund", self.refund_session),
            ("POST /transactions/*/refund", "refund", self.refund_transaction),
            ("POST /payout", "payout", self.create_payout),
            ("GET /payout/*", "read", self.read_payout),
            ("GET /payouts/search", "list", self.search_payouts),
            ("GET /transactions", "list", self.statement),
            ("GET /balance", "read", self.read_balance),
        ]

    def authenticate(self, call: Call) -> None:
        if "authorization" not in call.headers:
            raise refused(401, "missing-auth-header")
        if not self.has_key(call):
            raise refused(401, "no-matching-api-key")
        if secret := self.setting(self.keys.signing_secret):
            if "wave-signature" not in call.headers:
                raise refused(401, "missing-signature")
            match = re.fullmatch(r"t=(\d{1,12}),v1=([0-9a-f]+)", call.headers["wave-signature"])
            if not match:
                raise refused(401, "invalid-signature-format")
            if not -30 <= time.time() - int(match[1]) <= 300:
                raise refused(401, "expired-signature-timestamp")
            if match[2] != hmac_sha256(secret, match[1].encode() + call.raw_body):
                raise refused(401, "invalid-signature")

    def trouble(self, kind: Trouble) -> Json:
        code = TROUBLES.get(kind, "internal-server-error")
        return {"code": code, "message": code.replace("-", " ").capitalize()}

    def refusal(self, operation: Operation, code: str | None) -> ErrorReply:
        if operation == "payout":
            return payout_refused(code or "recipient-limit-exceeded")
        usual = "checkout-refund-failed" if operation == "refund" else "request-validation-error"
        return refused(400, code or usual)

    def reworded(self, reply: Reply) -> Reply:
        if reply.status >= 400 and isinstance(reply.body, dict) and self.switches.nested_errors:
            error = {name.removeprefix("error_"): value for name, value in reply.body.items()}
            return replace(reply, body={"error": error})
        return reply

    def honours_key(self, call: Call) -> bool:
        return call.key is not None and call.path == f"{self.prefix}/payout"

    def key_mismatch(self, call: Call) -> Reply:
        return refused(422, "idempotency-mismatch").reply

    def is_repeat(self, call: Call, operation: Operation) -> bool:
        if operation != "refund":
            return super().is_repeat(call, operation)
        id = call.path.split("/")[-2]
        charge = self.get("charge", id) or self.latest("charge", parent=id)
        return bool(charge and self.refunds_of(charge))

    # Payments and refunds

    def _link(self, id: str | None) -> Record:
        link = self.get("link", id)
        if link is None:
            raise refused(404, "checkout-session-not-found")
        return link

    def create_session(self, call: Call) -> Json:
        body = call.body
        amount = francs(body, "amount")
        data = {
            "return_url": https_url(body, "success_url"),
            "error_url": https_url(body, "error_url"),
        }
        reference = text(body, "client_reference") if body.get("client_reference") else None
        link = self.new_link(
            call, amount, "XOF", SESSION_SECONDS, reference=reference, marker=reference, data=data
        )
        return self.session(link)

    def read_session(self, call: Call, id: str) -> Json:
        return self.session(self._link(id))

    def read_session_of_transaction(self, call: Call) -> Json:
        charge = self.get("charge", text(call.query, "transaction_id"))
        return self.session(self._link(charge.parent if charge else None))

    def search_sessions(self, call: Call) -> Json:
        links = self.listed("link", reference=text(call.query, "client_reference"))
        return {"result": [self.session(link) for link in links]}

    def expire_session(self, call: Call, id: str) -> Reply:
        link = self._link(id)
        if link.status in ("paid", "closed"):
            raise refused(409, "checkout-session-not-open")
        self.close(link)
        return Reply(200)

    def refund_session(self, call: Call, id: str) -> Reply:
        return self._refund_in_full(call, self.latest("charge", parent=self._link(id).id))

    def refund_transaction(self, call: Call, id: str) -> Reply:
        charge = self.get("charge", id)
        if charge is None:
            raise refused(404, "not-found")
        return self._refund_in_full(call, charge)

    def _refund_in_full(self, call: Call, charge: Record | None) -> Reply:
        if charge is None or charge.status != "succeeded":
            raise refused(400, "checkout-refund-failed")
        if not self.refunds_of(charge) or self.switches.ignores_keys:
            self.refund(call, charge, charge.amount)
        return Reply(200)

    # Payouts

    def create_payout(self, call: Call) -> Json:
        body = call.body
        if not call.key or len(call.key) > 255:
            message = "An 'Idempotency-Key' header is required for POST requests"
            raise ErrorReply(400, {"code": "request-validation-error", "message": message})
        amount, mobile = francs(body, "receive_amount"), text(body, "mobile")
        if not re.fullmatch(r"\+[1-9][0-9]{7,14}", mobile):
            raise invalid("mobile", "The number must be in E.164 form.")
        echo = {name: text(body, name, n) for name, n in PAYOUT_TEXTS.items() if body.get(name)}
        if not self._reaches(mobile):
            raise payout_refused("country-mismatch")
        if not self.can_afford(amount, "XOF"):
            raise payout_refused("insufficient-funds")
        reference = echo.get("client_reference")
        payout = self.payout(
            call,
            amount,
            "XOF",
            {"mobile": mobile},
            reference=reference,
            marker=reference or call.key,
            data={"echo": echo, "code": call.refusal_code},
        )
        return self.show_payout(payout)

    def _reaches(self, mobile: str) -> bool:
        codes = tuple(f"+{country_code_for_region(country)}" for country in self.countries)
        is_at_home = not codes or mobile.startswith(codes)
        return is_at_home and mobile.startswith(self.switches.wallet_prefix or "")

    def read_payout(self, call: Call, id: str) -> Json:
        payout = self.get("payout", id)
        if payout is None:
            raise refused(404, "not-found")
        return self.show_payout(payout)

    def search_payouts(self, call: Call) -> Json:
        payouts = self.listed("payout", reference=text(call.query, "client_reference"))
        return {"result": [self.show_payout(payout) for payout in payouts]}

    # The wallet

    def statement(self, call: Call) -> Json:
        date = call.query.get("date") or wave_time(time.time())[:10]
        try:
            midnight = parse_time(f"{date}T00:00:00")
            after = float(call.query.get("after", 0))
        except ValueError:
            raise invalid("date", "Give a date as YYYY-MM-DD, and a cursor from a page.") from None
        size = self.page_size(whole_number(call.query.get("first")) or 100)
        where = [("created > ?", max(after, midnight - 1e-6)), ("created < ?", midnight + DAY)]
        lines = self.listed("statement", where, order="created", limit=size + 1)
        page = lines[:size]
        info = {
            "start_cursor": None,
            "end_cursor": repr(page[-1].created) if page else None,
            "has_next_page": len(lines) > size,
        }
        return {"page_info": info, "date": date, "items": [line.data for line in page]}

    def read_balance(self, call: Call) -> Json:
        if self.switches.balance_unauthorized:
            raise refused(403, "unauthorized-wallet")
        available, _ = self.funds.balances("XOF")["XOF"]
        return {"amount": major(available, "XOF"), "currency": "XOF"}
