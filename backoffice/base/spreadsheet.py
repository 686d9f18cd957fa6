"""Rows as CSV, in the form of the ledger's export.

They are read in short statements, so a slow download holds nothing open in the database.
"""

import codecs
import csv
import html
import io
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from typing import Any

from django.db.models import DateTimeField, Model
from django.http import StreamingHttpResponse
from django.utils import timezone, translation
from django.utils.safestring import SafeData
from django.utils.translation import gettext as _

from backoffice.base.display import AMOUNTS, Money
from backoffice.base.listing import Listing
from backoffice.base.secrecy import safe_text
from payments.days import business_zone, day_of
from payments.money import major_units
from payments.services.ledger import LANGUAGES, as_text

ROWS_PER_BATCH = 1000

Batch = Iterable[Iterable[object]]
# Each header, with what gives a row's value.
Columns = dict[str, Callable[[Any], object]]


def download(listing: Listing) -> StreamingHttpResponse:
    name = f"{listing.pages.opts.model_name}-{day_of(timezone.now())}.csv"
    return attachment(name, _Sheet(listing).batches())


def attachment(name: str, batches: Iterator[Batch]) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        _chunks(batches, translation.get_language() or "en"),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def _chunks(batches: Iterator[Batch], language: str) -> Iterator[bytes]:
    # Without the mark, Excel reads the file in the machine's legacy encoding.
    mark = codecs.BOM_UTF8
    while True:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=LANGUAGES[language].separator, quoting=csv.QUOTE_ALL)
        # These are made after the view has returned, when its language and zone are gone.
        with translation.override(language), timezone.override(business_zone()):
            if (batch := next(batches, None)) is None:
                return
            writer.writerows([_cell(value, language) for value in row] for row in batch)
        yield mark + text.getvalue().encode()
        mark = b""


def _cell(value: object, language: str) -> str:
    style = LANGUAGES[language]
    if isinstance(value, Money):
        amount = format(major_units(value.amount, value.currency), "f")
        return amount.replace(".", style.decimal_mark)
    if isinstance(value, datetime):
        # The one form that spreadsheets read as the same date in every language.
        return f"{value.astimezone(business_zone()):%Y-%m-%d %H:%M:%S}"
    if isinstance(value, date | Code):
        return str(value)
    text = _without_markup(str(value)) if isinstance(value, SafeData) else str(value)
    return "" if text in ("", "–") else as_text(text, style.separator)


class Code(str):
    """A currency's, which needs no apostrophe once it has nothing but letters and digits."""

    def __new__(cls, text: str) -> "Code":
        return super().__new__(cls, re.sub(r"\W", "", text))


class _Sheet:
    """The list's columns, and those that its totals and its rows' ids need."""

    def __init__(self, listing: Listing) -> None:
        self.listing, self.pages = listing, listing.pages
        more = [name for name in self.pages.details if name in (*AMOUNTS, "id")]
        names = [*self.pages.list_display, *more]
        self.columns = [column for name in names for column in self._columns(name).items()]
        self.has_currency = "currency" not in names and any(name in AMOUNTS for name in names)

    def batches(self) -> Iterator[Batch]:
        headers = [header for header, _value in self.columns]
        yield [[*headers, _("Currency")] if self.has_currency else headers]
        last = None
        while rows := self.listing.page(last, ROWS_PER_BATCH):
            yield map(self._line, rows)
            last = rows[-1]

    def _columns(self, name: str) -> Columns:
        times = [f.name for f in self.pages.opts.fields if isinstance(f, DateTimeField)]
        header = self.pages.header(name) + (f" ({business_zone()})" if name in times else "")
        return self.pages.in_sheet(name) or {header: lambda row: self._value(row, name)}

    def _line(self, row: Model) -> list[object]:
        values = [value(row) for _header, value in self.columns]
        currency = next((value.currency for value in values if isinstance(value, Money)), "")
        return [*values, Code(currency)] if self.has_currency else values

    def _value(self, row: Model, name: str) -> object:
        value = None if hasattr(self.pages, name) else getattr(row, name)
        if isinstance(value, Model):
            return safe_text(str(value))
        return value if isinstance(value, datetime) else self.pages.cell(row, name)


def _without_markup(markup: str) -> str:
    """Users' own angle brackets are escaped in it, so every tag is ours."""
    return html.unescape(re.sub("<[^>]*>", "", markup.replace("</div><div>", " · ")))
