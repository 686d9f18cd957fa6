"""A list as CSV, in the form of the ledger's export.

It is read in short statements, so a slow download holds nothing open in the database.
"""

import codecs
import csv
import html
import io
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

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


def download(listing: Listing) -> StreamingHttpResponse:
    name = f"{listing.pages.opts.model_name}-{day_of(timezone.now())}.csv"
    return StreamingHttpResponse(
        _Sheet(listing).chunks(),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


class _Sheet:
    """The list's columns, and those that its totals and its rows' ids need."""

    def __init__(self, listing: Listing) -> None:
        self.listing, self.pages = listing, listing.pages
        more = [name for name in self.pages.details if name in (*AMOUNTS, "id")]
        self.columns = [*self.pages.list_display, *more]
        self.has_currency = any(name in AMOUNTS for name in self.columns)
        self.language = translation.get_language() or "en"
        self.style = LANGUAGES[self.language]

    def chunks(self) -> Iterator[bytes]:
        # These are made after the view has returned, when the request's language is gone.
        with translation.override(self.language):
            head = self._written([self._headers()])
        # Without the mark, Excel reads the file in the machine's legacy encoding.
        yield codecs.BOM_UTF8 + head
        last = None
        while rows := self.listing.page(last, ROWS_PER_BATCH):
            with translation.override(self.language):
                chunk = self._written(map(self._line, rows))
            yield chunk
            last = rows[-1]

    def _headers(self) -> list[str]:
        times = [f.name for f in self.pages.opts.fields if isinstance(f, DateTimeField)]
        headers = [
            self.pages.header(name) + (f" ({business_zone()})" if name in times else "")
            for name in self.columns
        ]
        return [*headers, _("Currency")] if self.has_currency else headers

    def _line(self, row: Model) -> list[str]:
        values = [self._value(row, name) for name in self.columns]
        currency = next((value.currency for value in values if isinstance(value, Money)), "")
        cells = list(map(self._cell, values))
        return [*cells, re.sub(r"\W", "", currency)] if self.has_currency else cells

    def _value(self, row: Model, name: str) -> object:
        value = None if hasattr(self.pages, name) else getattr(row, name)
        if isinstance(value, Model):
            return safe_text(str(value))
        return value if isinstance(value, datetime) else self.pages.cell(row, name)

    def _cell(self, value: object) -> str:
        if isinstance(value, Money):
            amount = format(major_units(value.amount, value.currency), "f")
            return amount.replace(".", self.style.decimal_mark)
        if isinstance(value, datetime):
            # The one form that spreadsheets read as the same date in every language.
            return f"{value.astimezone(business_zone()):%Y-%m-%d %H:%M:%S}"
        text = _without_markup(str(value)) if isinstance(value, SafeData) else str(value)
        return "" if text in ("", "–") else as_text(text, self.style.separator)

    def _written(self, lines: Iterable[Iterable[str]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.style.separator, quoting=csv.QUOTE_ALL).writerows(lines)
        return text.getvalue().encode()


def _without_markup(markup: str) -> str:
    """Users' own angle brackets are escaped in it, so every tag is ours."""
    return html.unescape(re.sub("<[^>]*>", "", markup.replace("</div><div>", " · ")))
