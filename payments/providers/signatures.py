"""Authenticating webhooks, in constant time and on the raw bytes."""

import hmac
import re
from collections.abc import Iterable

from payments.providers.documents import Document, Unreadable
from payments.providers.interface import BadWebhook

TOLERANCE_SECONDS = 300


def split_secrets(setting: str) -> list[str]:
    """Never an empty secret, with which anybody could sign."""
    return [secret.strip() for secret in setting.split(",") if secret.strip()]


def sign(secret: str, message: bytes, digest: str = "sha256") -> str:
    return hmac.new(secret.encode(), message, digest).hexdigest()


def require_match(offered: Iterable[str], expected: list[str]) -> None:
    # As bytes: compare_digest raises on text that is not ASCII.
    if not any(
        hmac.compare_digest(theirs.encode(errors="backslashreplace"), ours.encode())
        for theirs in offered
        for ours in expected
    ):
        raise BadWebhook("The webhook's signature is missing or does not match the secret.")


def verify_timestamped(
    body: bytes, header: str, secrets: list[str], *, separator: bytes, now: float
) -> None:
    """Check a `t=…,v1=…` header, which signs the time, the separator and the body."""
    items = [item.strip().partition("=") for item in header.split(",")]
    signed_at = next((value for name, _, value in items if name == "t"), "")
    if not re.fullmatch("[0-9]{1,12}", signed_at):
        raise BadWebhook("The webhook's signature header is missing or has no timestamp.")
    message = signed_at.encode() + separator + body
    require_match(
        (value for name, _, value in items if name == "v1"),
        [sign(secret, message) for secret in secrets],
    )
    if abs(now - int(signed_at)) > TOLERANCE_SECONDS:
        raise BadWebhook("The webhook's timestamp is more than 5 minutes from this server's clock.")


def read_event(body: bytes) -> Document:
    try:
        return Document.parse(body)
    except Unreadable:
        raise BadWebhook("The webhook's body is not a JSON object.") from None
