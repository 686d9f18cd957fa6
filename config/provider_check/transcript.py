"""The exchanges of a check, in a form that can be shared.

Nothing is kept unless it is allowed here, by its field's name and by its shape. Ids go too, since
some open a payment page. Each hidden value gets a number, so that its repeats can be recognised.
"""

import json
import re
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from payments.providers.recording import Exchange

_NUMBER = r"-?\d{1,15}(\.\d+)?"
_WORD = r"[A-Za-z][A-Za-z_.-]{0,49}"
_TIME = r"\d{10}|\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?"
_FIELDS = {
    _NUMBER: """amount amount_capturable amount_captured amount_received amount_refunded
        amount_settled amount_subtotal amount_total app_fee available_balance balance
        charged_amount current_page deducted_amount fee fee_charged fees ledger_balance limit
        merchant_fee net page pageCount perPage quantity receive_amount refund_amount
        requested_amount total total_pages unit_amount""",
    _WORD: """checkout_status code domain error error_code event mode object payment_status
        status transaction_type type""",
    "[A-Za-z]{3}": "currency debit_currency",
    _TIME: """created created_at createdAt from gte lte paid_at timestamp to transferred_at
        when_completed when_created when_expires""",
}
_SHAPES = {name: shape for shape, names in _FIELDS.items() for name in names.split()}
# A provider's message can quote what it was sent, so only these of its words are kept.
_MESSAGES = ("message", "error_message", "complete_message", "msg")
_VOCABULARY = frozenset(
    """a account already amount are at balance be been below cannot closed created currency
    disabled duplicate enable enough error exceed exists expired failed fetched for found funds has
    inactive insufficient invalid ip is key least less link minimum more must no not of on only
    open payment payout processing queued recipient ref reference refund request required
    retrieved reversed session successful successfully than the this to transaction transfer
    unauthorized unique was whitelisting with""".split()  # noqa: SIM905
)
# Whoever makes a payment chooses the names in here, as well as the values.
_FREE_FORM = ("metadata", "meta_data", "custom_fields")
_HEADERS = {
    "content-type": r"[a-z/+-]+(; ?charset=[\w-]+)?",
    "idempotent-replayed": "true|false",
    "retry-after": _NUMBER,
    "idempotency-key": "",  # always hidden, but it shows which sends shared a key
}


class Transcript:
    def __init__(self) -> None:
        self.exchanges: list[dict[str, Any]] = []
        self._numbers: dict[str, int] = {}

    def add(self, exchange: Exchange) -> None:
        url = urlsplit(exchange.url)
        steps = (self._kept_if(r"[a-z_]{0,24}|v\d", step) for step in url.path.split("/"))
        entry = {
            "method": exchange.method,
            "path": "/".join(steps),
            "query": self._clean(dict(parse_qsl(url.query))),
            "headers": self._headers(exchange.headers),
            "body": self.body(exchange.body),
            "status": exchange.status,
            "reply_headers": self._headers(exchange.reply_headers),
            "reply": self.body(exchange.reply_body),
        }
        # Waiting reads the same thing many times.
        if exchange.method != "GET" or entry not in self.exchanges[-5:]:
            self.exchanges.append(entry)

    def body(self, raw: bytes) -> Any:
        text = raw.decode(errors="replace")
        try:
            return self._clean(json.loads(text)) if text else None
        except (ValueError, RecursionError):
            is_a_form = re.fullmatch(r"[\w%\[\]]+=\S*", text)
            return self._clean(dict(parse_qsl(text))) if is_a_form else f"<{len(raw)} bytes>"

    def _headers(self, headers: Any) -> dict[str, Any]:
        lower = {name.lower(): value for name, value in headers.items()}
        return {n: self._kept_if(shape, lower[n]) for n, shape in _HEADERS.items() if n in lower}

    def _clean(self, value: Any, name: str = "") -> Any:
        if value is None or isinstance(value, bool) or value in ("", {}, []):
            return value
        if name in _FREE_FORM:
            return self._hidden(json.dumps(value, sort_keys=True))
        if isinstance(value, list):
            return [self._clean(each, name) for each in value]
        if isinstance(value, dict):
            return {
                # A form names its fields as line_items[0][quantity].
                self._kept_if(r"[A-Za-z_]{1,40}\d?(\[(\d|[a-z_]*)\])*", key): self._clean(
                    each, key.rstrip("]").rpartition("[")[2]
                )
                for key, each in value.items()
            }
        if name in _MESSAGES:
            words = (word.strip(".,:;") for word in str(value).split())
            return " ".join(word if word.lower() in _VOCABULARY else "…" for word in words)
        return self._kept_if(_SHAPES.get(name, ""), value)

    def _kept_if(self, shape: str, value: Any) -> Any:
        return value if re.fullmatch(shape, str(value), re.ASCII) else self._hidden(str(value))

    def _hidden(self, text: str) -> str:
        return f"<hidden {self._numbers.setdefault(text, len(self._numbers) + 1)}>"
