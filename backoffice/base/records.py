"""Read-only lists and record pages.

They stand in for Django's, whose counts, offsets and free-form filters read whole tables, and
would let anyone guess a hidden column letter by letter. A list's filters, totals, CSV and search by
name or by order are worked out from its model.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, cast

from django.contrib.admin.utils import label_for_field
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Model, Q
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe
from unfold.admin import ModelAdmin

from backoffice.access.rights import has_right
from backoffice.base import display, spreadsheet, totals
from backoffice.base.actions import Action
from backoffice.base.filtering import Statuses, statuses_of
from backoffice.base.listing import Listing
from backoffice.base.paging import Rows, first_keys, in_order, load, sorted_apart
from backoffice.base.secrecy import safe_text
from backoffice.base.tables import Button, Table
from backoffice.base.terms import Terms
from backoffice.base.timeline import history_items
from backoffice.base.wording import actor_name, reference_in_words, words
from payments.days import business_zone
from payments.filters import has_field, path_to
from payments.models import History, Order, PayoutRun, Seller
from payments.models.searching import text_index_of
from payments.reading import reading

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise as Text

PAGE_SIZE = 50
_TITLES: dict[str, "Text"] = {"id": _("id"), "order": _("order"), "merchant": _("merchant")}


class RecordAdmin(ModelAdmin):  # type: ignore[misc]
    plural: ClassVar["Text"]
    # The list's order. The column has an index.
    order_by: ClassVar[str] = "-created_at"
    # What the date filter reads. On a large table, it has an index.
    date_column: ClassVar[str] = "created_at"
    # What the record's own page shows, beyond `list_display`.
    details: ClassVar[Sequence[str]] = ()
    # Titles for columns whose field has none.
    titles: ClassVar[dict[str, "Text"]] = {}
    # `?show=NAME`: the rows that need a person, oldest first. Each has a partial index.
    filters: ClassVar[dict[str, tuple["Text", Callable[[Rows], Rows]]]] = {}
    offers: ClassVar[Sequence[type[Action[Any]]]] = ()
    # Actions about no row in particular.
    list_offers: ClassVar[Sequence[type[Action[None]]]] = ()

    @property
    def singular(self) -> str:
        return str(self.opts.verbose_name)

    def matches(self, terms: Terms) -> Q:
        """The rows that a search names exactly. Every branch must be an indexed look-up."""
        return Q(pk__in=[])

    def names(self, terms: Terms) -> Q:
        """The rows whose own rows a search finds in other lists, by `found_through`."""
        return terms.by_name

    def found_through(self) -> dict[type[Model], Callable[[list[str]], Q]]:
        """A search for an order, a seller or a run finds their rows here, given their ids."""
        paths: dict[type[Model], str] = {Order: path_to(self.model, "order")}
        for model, name in ((Seller, "seller"), (PayoutRun, "run")):
            paths[model] = name if has_field(self.model, name) else ""
        return {model: partial(_among, path) for model, path in paths.items() if path}

    @property
    def is_searchable(self) -> bool:
        has_matches = type(self).matches is not RecordAdmin.matches
        return has_matches or bool(self.found_through() or text_index_of(self.model))

    def statuses(self) -> Statuses:
        return statuses_of(self.model)

    def add_up(self, rows: Rows) -> totals.Totals:
        return totals.add_up(rows, self.statuses())

    def in_sheet(self, name: str) -> spreadsheet.Columns:
        """The columns that take this one's place in the CSV, if any do."""
        return {}

    def related(self, request: HttpRequest, row: Any) -> list[Table]:
        return []

    def subject_id(self, row: Any) -> str:
        """The row's name in the history."""
        return str(row.pk)

    def order_id(self, row: Any) -> str | None:
        return getattr(row, "order_id", None)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> Rows:
        rows: Rows = self.model._default_manager.all()
        return rows.select_related(*self.list_select_related) if self.list_select_related else rows

    def route(self, pattern: str, name: str, view: Callable[..., HttpResponseBase]) -> URLPattern:
        full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        guarded: Callable[..., HttpResponse] = self.admin_site.admin_view(view)
        return path(pattern, guarded, name=full_name)

    def get_urls(self) -> list[URLPattern]:
        def acting(action: type[Action[Any]]) -> Callable[..., HttpResponse]:
            return require_http_methods(["GET", "HEAD", "POST"])(partial(self._act, action))

        return [
            self.route("", "changelist", require_safe(self._list)),
            self.route("<str:pk>/change/", "change", require_safe(self._record)),
            *(self.route(f"{a.name}/", a.name, acting(a)) for a in self.list_offers),
            *(self.route(f"<str:pk>/{a.name}/", a.name, acting(a)) for a in self.offers),
        ]

    def render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        request.current_app = self.admin_site.name
        return TemplateResponse(request, template, self.admin_site.each_context(request) | context)

    def admin_of(self, model: type[Model]) -> "RecordAdmin":
        return cast(RecordAdmin, self.admin_site.get_model_admin(model))

    def cell(self, row: Any, name: str) -> object:
        if method := getattr(self, name, None):
            return method(row) or "–"
        value = getattr(row, name)
        if value in (None, "", {}):
            return "–"
        if name in display.AMOUNTS:
            return display.money(value, row.currency)
        if name == "provider":
            return display.provider_title(value)
        if name in ("reference", "provider_reference"):
            return safe_text(reference_in_words(value))
        if name == "asked_by":
            return actor_name(value)
        if label := getattr(row, f"get_{name}_display", None):
            return display.badge(value, label())
        if isinstance(value, Model):
            return display.link(value)
        if isinstance(value, datetime):
            return display.moment(value)
        if isinstance(value, str):
            return words(value)
        return display.document(value) if isinstance(value, dict) else safe_text(str(value))

    def header(self, name: str) -> str:
        title = (_TITLES | self.titles).get(name) or label_for_field(name, self.model, self)
        return capfirst(str(title))

    def summary(self, row: Any, more: Sequence[str] = ()) -> list[tuple[str, object]]:
        return [(self.header(name), self.cell(row, name)) for name in (*self.list_display, *more)]

    def buttons(self, request: HttpRequest, row: Any, *, in_table: bool = False) -> list[Button]:
        return [
            Button(action.title, display.address_of(row, action.name), action.is_grave)
            for action in self.offers
            if not (in_table and action.own_page_only)
            and has_right(request, action.right)
            and action(self, request, row).is_offered()
        ]

    def list_buttons(self, request: HttpRequest) -> list[Button]:
        return [
            Button(action.title, display.list_address(self.model, action.name), action.is_grave)
            for action in self.list_offers
            if has_right(request, action.right) and action(self, request, None).is_offered()
        ]

    def table(
        self,
        request: HttpRequest,
        rows: Iterable[Any],
        title: object = None,
        *,
        without: Sequence[str] = (),
        more: str = "",
    ) -> Table:
        first, *rest = columns = [name for name in self.list_display if name not in without]
        shown = list(rows)
        return Table(
            capfirst(self.plural) if title is None else title,
            [self.header(name) for name in columns],
            [
                [display.link(row, self.cell(row, first)), *(self.cell(row, n) for n in rest)]
                for row in shown
            ],
            more,
            buttons=[self.buttons(request, row, in_table=True) for row in shown],
        )

    def latest(
        self, request: HttpRequest, where: Q, without: Sequence[str] = (), *, found_by: str = ""
    ) -> Table:
        """Some of these rows, for another record's page.

        If they can be many, give the id that they are `found_by` in their own list, and an index
        must hold them in that list's order. Otherwise all are read.
        """
        if not self.has_view_permission(request):
            return Table("", [], [])
        rows = self.get_queryset(request)
        if found_by:
            keys = first_keys(in_order(rows.filter(where), self.order_by), PAGE_SIZE + 1)
            more = f"{display.list_address(self.model)}?q={found_by}" if keys[PAGE_SIZE:] else ""
            return self.table(request, load(rows, keys[:PAGE_SIZE]), without=without, more=more)
        few = sorted_apart(rows.filter(where), self.order_by)
        return self.table(request, few[:PAGE_SIZE], without=without)

    def oldest_first(self, request: HttpRequest, name: str) -> tuple[Rows, str]:
        """A filter's rows, and the column that they are sorted by."""
        rows = self.filters[name][1](self.get_queryset(request))
        if not rows.query.order_by:
            return sorted_apart(rows, "created_at"), "created_at"
        # Its own index gives this order, so even a huge backlog costs one page.
        column = str(rows.query.order_by[0])
        return rows.order_by(column, "pk"), column

    def find(self, request: HttpRequest, pk: str) -> Any:
        try:
            return None if "\0" in pk else self.get_queryset(request).filter(pk=pk).first()
        except (ValidationError, ValueError):
            return None

    def record_context(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        history = History.objects.filter(subject_id=self.subject_id(row))
        return {
            "buttons": self.buttons(request, row),
            "tables": self.related(request, row),
            "timeline": history_items(history),
        }

    def _list(self, request: HttpRequest) -> HttpResponseBase:
        self._require_view(request)
        listing = Listing(self, request)
        if request.GET.get("format") == "csv" and listing.form.is_valid():
            return spreadsheet.download(listing)
        after = self.find(request, request.GET.get("after", "\0"))
        found = listing.page(after, PAGE_SIZE + 1)
        page, has_more = found[:PAGE_SIZE], len(found) > PAGE_SIZE
        exact = listing.named_exactly(PAGE_SIZE) if has_more and not after else []
        # They are set apart only if they are few, and not all on this page anyway.
        exact = exact if len(exact) < PAGE_SIZE and not set(exact) <= set(page) else []
        tabs = {"": _("All")} | {name: title for name, (title, _rows) in self.filters.items()}
        return self.render(
            request,
            "backoffice/list.html",
            title=capfirst(self.plural),
            listing=listing,
            zone_note=_("Time zone: %(zone)s") % {"zone": business_zone()},
            tabs=[(n, title, listing.address(show=n)) for n, title in tabs.items() if self.filters],
            buttons=self.list_buttons(request),
            exact=self.table(request, exact, _("Exact match")),
            table=self.table(request, page, _("All matches") if exact else ""),
            csv=listing.address(format="csv"),
            next_page=has_more and listing.address(after=str(page[-1].pk)),
            **self._totals(listing, page, is_whole=not (has_more or after)) if page else {},
        )

    def _totals(self, listing: Listing, page: list[Any], *, is_whole: bool) -> dict[str, Any]:
        request = listing.request
        found: totals.Totals | None
        if is_whole:
            found = self.add_up(self.get_queryset(request).filter(pk__in=[r.pk for r in page]))
        elif request.GET.get("totals") == "wait":
            with reading():
                found = self.add_up(listing.rows)
        elif not (found := totals.in_time(self.add_up, listing.rows, listing.started)):
            return {"wait_for_totals": listing.address(totals="wait")}
        return {
            "count": _("Rows in all: %(count)s") % {"count": display.number(found.count)},
            "totals": Table("", found.headers, found.rows),
            "is_shared": "seller" in listing.form.chosen and not has_field(self.model, "seller"),
        }

    def _record(self, request: HttpRequest, pk: str) -> HttpResponse:
        row = self._get(request, pk)
        return self.render(
            request,
            "backoffice/record.html",
            title=self.title_of(row),
            facts=self.summary(row, self.details),
            **self.record_context(request, row),
        )

    def name_of(self, row: Any) -> str:
        return reference_in_words(row.reference) if has_field(self.model, "reference") else str(row)

    def title_of(self, row: Any) -> str:
        return f"{capfirst(self.singular)} · {safe_text(self.name_of(row))}"

    def _act(self, action: type[Action[Any]], request: HttpRequest, pk: str = "") -> HttpResponse:
        if not has_right(request, action.right):
            raise PermissionDenied
        return action(self, request, self._get(request, pk) if pk else None).respond()

    def _get(self, request: HttpRequest, pk: str) -> Any:
        self._require_view(request)
        if row := self.find(request, pk):
            return row
        raise Http404(_("There is no such record."))

    def _require_view(self, request: HttpRequest) -> None:
        if not self.has_view_permission(request):
            raise PermissionDenied


def _among(path: str, ids: list[str]) -> Q:
    return Q(**{f"{path}__in": ids})
