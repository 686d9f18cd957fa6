"""Logs: one JSON object a line, with the ids of what was being handled and without secrets."""

import json
import logging
import random
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends import console
from django.http import HttpRequest, HttpResponseBase

from idempotency.redaction import HIDDEN
from payments.logs import log_ids, logging_ids

_SAFE_ID = re.compile(r"[\w.:=-]{1,128}", re.ASCII)
# Anything shorter, such as a database password "payonce", would be blanked out of ordinary words.
_SHORTEST_SECRET = 8
# In each, the first group is what tells that a secret follows, and is kept.
_SECRET_SHAPES = [
    re.compile(shape, re.IGNORECASE)
    for shape in (
        r"(ord_[0-9a-f]{32}(?:_|/+|%2F))[0-9a-f]{16,}",
        r"(/pay/+[^/\s]{0,100}/+)[^/\s\"']+",
        r"(_secret_)\w+",
        r"(\b(?:[rs]k_(?:test|live)_|whsec_|wave_[a-z]{2}_|FLWSECK[_-]))[\w+/=-]+",
        r"(\bpo_)[0-9a-f]{32,}",
        r"(\b(?-i:AUTH_|flw-t\w{1,4}-|pm_|tok_))[\w-]+",
        r"(\bBearer )[\w.+/=-]{8,}",
        r"(://[^:/@\s]{0,100}:)[^@/\s]+(?=@)",
        r"((?:secret|token|password|(?:authorization|access)_code)(?:=|[\"']: ?[\"']))[^\s\"'&]+",
    )
]


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        texts = {
            "message": record.getMessage(),
            # Django logs a 4xx answer after the last middleware has returned.
            **getattr(getattr(record, "request", None), "log_ids", {}),
            **log_ids.get(),
        }
        if record.exc_info and record.exc_info[0]:
            texts["traceback"] = self.formatException(record.exc_info)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        return json.dumps(line | {name: self._hide(text) for name, text in texts.items()})

    def _hide(self, text: str) -> str:
        for secret in self._configured_secrets:
            text = text.replace(secret, HIDDEN)
        for shape in _SECRET_SHAPES:
            text = shape.sub(rf"\1{HIDDEN}", text)
        return text

    @cached_property
    def _configured_secrets(self) -> list[str]:
        found = [
            settings.SECRET_KEY,
            settings.PAYONCE_METRICS_TOKEN,
            settings.EMAIL_HOST_PASSWORD,
            str(settings.DATABASES["default"].get("PASSWORD")),
        ]
        for account in settings.PAYONCE_PROVIDERS.values():
            for name, value in account.items():
                found += map(str.strip, value.split(",")) if "secret" in name else []
        return [secret for secret in found if len(secret or "") >= _SHORTEST_SECRET]


class LoggedEmails(console.EmailBackend):
    """The sandbox's mail: Django's console back end, but as one line of the log."""

    def write_message(self, message: EmailMessage) -> None:
        logging.getLogger(__name__).info("An email, not sent:\n%s", message.message())


def log_as_a_server(**_: Any) -> None:
    """A command logs only warnings and errors, which keeps its own output readable."""
    logging.getLogger().setLevel(logging.INFO)
    logging.captureWarnings(True)


def request_ids(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        given = request.META.get("HTTP_X_REQUEST_ID", "")
        request_id = given if _SAFE_ID.fullmatch(given) else random.randbytes(8).hex()
        key = request.META.get("HTTP_IDEMPOTENCY_KEY", "")
        with logging_ids(request=request_id, key=key[:255]):
            vars(request)["log_ids"] = log_ids.get()
            response = get_response(request)
        # A replay's headers must equal the first answer's. Its key finds it in the log.
        if not key:
            response["X-Request-Id"] = request_id
        return response

    return middleware
