"""How values read on a page."""

import json
from datetime import datetime
from typing import Any

from django.db.models import Model
from django.urls import reverse
from django.utils.dateformat import format as format_date
from django.utils.html import format_html
from django.utils.translation import get_language

from backoffice.base.secrecy import safe_document, safe_text
from payments.money import format_amount
from payments.providers.registry import account_names, rules_of

_TONES = {
    **dict.fromkeys(
        ["paid", "succeeded", "accepted", "processed", "delivered", "done", "won", "kept"], "good"
    ),
    **dict.fromkeys(
        ["pending", "processing", "sending", "queued", "authorized", "due", "paused"], "waiting"
    ),
    **dict.fromkeys(
        ["unknown", "failed", "refused", "parked", "stuck", "lost", "surplus", "mismatch"], "bad"
    ),
}


def money(amount: int, currency: str) -> str:
    return format_amount(amount, currency, get_language() or "en")


def moment(time: datetime) -> str:
    # A narrow column may break it only between the day and the hour.
    day = format_date(time, "j\xa0M\xa0Y")
    hour = f"{time:%H:%M:%S}\xa0UTC"
    return format_html('<time datetime="{}">{}, {}</time>', time.isoformat(), day, hour)


def provider_title(name: str) -> str:
    return rules_of(name).title if name in account_names() else name


def tone_of(status: str) -> str:
    return _TONES.get(status, "plain")


def badge(status: str, label: object) -> str:
    return format_html('<span class="po-badge po-{}">{}</span>', tone_of(status), label)


def document(value: Any) -> str:
    text = json.dumps(safe_document(value), indent=2, ensure_ascii=False)
    # Half a surrogate pair in a stranger's JSON has no UTF-8 form, and would break the page.
    return format_html("<pre>{}</pre>", text.encode(errors="backslashreplace").decode())


def address_of(row: Model, page: str = "change") -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_{page}", args=[row.pk])


def list_address(model: type[Model], page: str = "changelist") -> str:
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}")


def link(row: Model, text: object = "") -> str:
    return format_html('<a href="{}">{}</a>', address_of(row), text or safe_text(str(row)))
