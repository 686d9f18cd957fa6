"""Requests and replies, as the fakes see them."""

import hashlib
import hmac
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

Json = dict[str, Any]
Operation = Literal[
    "start", "close", "capture", "cancel", "refund", "recipient", "payout", "read", "list"
]


@dataclass
class Call:
    method: str
    path: str
    raw_query: str
    headers: dict[str, str]
    raw_body: bytes
    query: Json = field(default_factory=dict)
    body: Json = field(default_factory=dict)
    # What a fault asks of the provider while it handles this call.
    refuse: bool = False
    refusal_code: str | None = None
    other_amount: int | None = None
    other_currency: str | None = None

    @property
    def key(self) -> str | None:
        return self.headers.get("idempotency-key") or None


@dataclass
class Reply:
    status: int
    body: Json | bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    drip_seconds: float = 0

    def content(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


DROPPED = Reply(0)


class ErrorReply(Exception):
    """Ends a call with an error reply, which an idempotency key keeps if it is `remembered`."""

    def __init__(self, status: int, body: Json, *, remembered: bool = False) -> None:
        super().__init__(status, body)
        self.reply = Reply(status, body)
        self.remembered = remembered


def json_object(raw: bytes) -> Json:
    try:
        value = json.loads(raw)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def whole_number(value: object) -> int | None:
    text = str(value)
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def hmac_sha256(secret: str, message: bytes) -> str:
    return hmac.new(secret.encode(), message, hashlib.sha256).hexdigest()


def iso_time(seconds: float, fraction: str = ".000") -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}{fraction}Z"


def parse_time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
