"""A list as CSV, in the form of the ledger's export.

It is read in short statements, so a slow download holds nothing open in the database.
"""

import codecs
import csv
import html
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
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

# Each header, with what gives a row's value.
Columns = dict[str, Callable[[Any], object]]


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
        names = [*self.pages.list_display, *more]
        self.columns = [column for name in names for column in self._columns(name).items()]
        self.has_currency = "currency" not in names and any(name in AMOUNTS for name in names)
        self.language = translation.get_language() or "en"
        self.style = LANGUAGES[self.language]

    def chunks(self) -> Iterator[bytes]:
        headers = [header for header, _value in self.columns]
        with self._as_on_the_page():
            head = self._written([[*headers, _("Currency")] if self.has_currency else headers])
        # Without the mark, Excel reads the file in the machine's legacy encoding.
        yield codecs.BOM_UTF8 + head
        last = None
        while rows := self.listing.page(last, ROWS_PER_BATCH):
            with self._as_on_the_page():
                chunk = self._written(map(self._line, rows))
            yield chunk
            last = rows[-1]

    @contextmanager
    def _as_on_the_page(self) -> Iterator[None]:
        """Chunks are made after the view has returned, when its language and zone are gone."""
        with translation.override(self.language), timezone.override(business_zone()):
            yield

    def _columns(self, name: str) -> Columns:
        times = [f.name for f in self.pages.opts.fields if isinstance(f, DateTimeField)]
        header = self.pages.header(name) + (f" ({business_zone()})" if name in times else "")
        return self.pages.in_sheet(name) or {header: lambda row: self._value(row, name)}

    def _line(self, row: Model) -> list[str]:
        values = [value(row) for _header, value in self.columns]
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
