"""The rows that a list's address asks for. Its pages, its totals and its CSV all read them here."""

import time
from typing import TYPE_CHECKING, Any

from django.db.models import Model, Q
from django.http import HttpRequest
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from backoffice.base import display
from backoffice.base.filtering import FilterForm
from backoffice.base.matching import MOST_OWNERS, Match, ids_named
from backoffice.base.paging import (
    Rows,
    first_keys,
    following,
    in_order,
    load,
    sorted_apart,
)
from backoffice.base.terms import Terms
from payments.reading import reading

if TYPE_CHECKING:
    from backoffice.base.records import RecordAdmin


class Listing:
    def __init__(self, pages: "RecordAdmin", request: HttpRequest) -> None:
        self.pages, self.request, self.started = pages, request, time.monotonic()
        self.terms, self.form = Terms(request.GET.get("q", "")), FilterForm(pages, request)
        self.tab = request.GET["show"] if request.GET.get("show") in pages.filters else ""
        # What the search left out, if anything.
        self.warnings: list[str] = []
        self._everything = pages.get_queryset(request)
        self._span, self._column = self._in_period()
        self._where = self.form.others
        self._match = self._search() if self.terms.text and self.form.is_valid() else None

    def _in_period(self) -> tuple[Rows, str]:
        pages, column = self.pages, self.pages.order_by
        # Rows that ignored a bad filter would be taken for its result.
        if not self.form.is_valid():
            return self._everything.none(), column
        if self.tab:
            rows, column = pages.oldest_first(self.request, self.tab)
            return rows.filter(self.form.period), column
        if self.form.period and column == f"-{pages.opts.pk.name}":
            # The same order, by the index that also finds the period.
            column = f"-{pages.date_column}"
        return in_order(self._everything.filter(self.form.period), column), column

    def _search(self) -> Match:
        self._exact = found = self.pages.matches(self.terms)
        for model, rows_of in self.pages.found_through().items():
            owners = self.pages.admin_of(model)
            if not owners.has_view_permission(self.request):
                continue
            ids = ids_named(model, self.terms, owners.names(self.terms))
            if len(ids) <= MOST_OWNERS:
                found |= rows_of(ids)
                continue
            warning = _(
                "More than %(most)s %(things)s match these words, so their rows are left out. "
                "Add a word, or type a whole reference."
            )
            most = display.number(MOST_OWNERS)
            self.warnings.append(warning % {"most": most, "things": owners.plural})
        return Match(self.pages.model, self.terms, found)

    @property
    def rows(self) -> Rows:
        """All of them, in no order."""
        found = self._match.condition if self._match else Q()
        return self._span.filter(self._where, found).order_by()

    def page(self, after: Model | None, limit: int) -> list[Any]:
        span = self._span.filter(following(after, self._column)) if after else self._span
        with reading():
            if self._match:
                keys = self._match.first_keys(span, self._where, self._column, limit)
            else:
                keys = first_keys(span.filter(self._where), limit)
        return load(self._everything, keys)

    def named_exactly(self, limit: int) -> list[Any]:
        """CMD-1 is older than the many references that contain it, and so is on a late page."""
        if not (self._match and self._match.has_words):
            return []
        rows = sorted_apart(self._span.filter(self._where, self._exact), self._column)
        return load(self._everything, first_keys(rows, limit))

    def address(self, **changes: str) -> str:
        """This list's first page, with its search, tab and filters."""
        query = {"q": self.terms.for_address, "show": self.tab, **self.form.chosen, **changes}
        return "?" + urlencode({name: value for name, value in query.items() if value})
