"""How values read on a page."""

import json
from datetime import datetime
from typing import Any, Self

from babel.numbers import format_decimal
from django.contrib import admin
from django.db.models import Model
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import get_language, gettext

from backoffice.base.secrecy import safe_document, safe_text
from payments.days import business_zone
from payments.models import EXTERNAL
from payments.money import format_amount
from payments.providers.registry import title_of
from payments.sentences import hour_in_words, moment_in_words

# The columns that hold an amount in their row's currency.
AMOUNTS = ("amount", "amount_paid", "amount_refunded", "amount_disputed")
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


class Money(str):
    """An amount as people write it. A spreadsheet takes its number and its currency instead."""

    amount: int
    currency: str

    def __new__(cls, amount: int, currency: str) -> Self:
        text = super().__new__(cls, format_amount(amount, currency, get_language() or "en"))
        text.amount, text.currency = amount, currency
        return text


def money(amount: int, currency: str) -> str:
    return Money(amount, currency)


def number(count: int) -> str:
    return format_decimal(count, locale=get_language() or "en")


def hour(time: datetime, form: str = "%H:%M:%S") -> str:
    """In the business's time zone, which it names."""
    return hour_in_words(time.astimezone(business_zone()), form)


def moment_text(time: datetime) -> str:
    """Without markup, for use in a sentence."""
    return moment_in_words(time.astimezone(business_zone()))


def moment(time: datetime) -> str:
    return format_html('<time datetime="{}">{}</time>', time.isoformat(), moment_text(time))


def provider_title(name: str) -> str:
    return gettext("Outside any provider") if name == EXTERNAL else title_of(name)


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


def name_of(row: Model) -> str:
    """What its own pages call it."""
    pages: Any = admin.site.get_model_admin(type(row))
    return safe_text(pages.name_of(row))


def link(row: Model, text: object = "") -> str:
    return format_html('<a href="{}">{}</a>', address_of(row), text or name_of(row))
