"""Read-only lists and record pages.

They stand in for Django's, whose counts, offsets and free-form filters read whole tables, and
would let anyone guess a hidden column letter by letter.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, cast

from django.contrib.admin.utils import label_for_field
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import F, Model, Q, QuerySet
from django.db.models.functions import Greatest
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_safe
from unfold.admin import ModelAdmin

from backoffice.access.rights import has_right
from backoffice.base import display
from backoffice.base.actions import Action
from backoffice.base.secrecy import safe_text
from backoffice.base.terms import Terms
from backoffice.base.timeline import history_items
from backoffice.base.wording import words
from payments.models import History

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise as Text

PAGE_SIZE = 50
_AMOUNTS = ("amount", "amount_paid", "amount_refunded", "amount_disputed")
_TITLES: dict[str, "Text"] = {"id": _("id"), "order": _("order"), "merchant": _("merchant")}

Rows = QuerySet[Any]


@dataclass(frozen=True)
class Button:
    title: object
    address: str
    is_grave: bool = False


@dataclass(frozen=True)
class Table:
    title: object
    headers: Sequence[object]
    rows: Sequence[tuple[Sequence[object], Sequence[Button]]]
    # Where the rest is, if there are more rows.
    more: str = ""

    @property
    def labelled_rows(self) -> list[tuple[list[tuple[object, object]], Sequence[Button]]]:
        return [(list(zip(self.headers, cells, strict=True)), b) for cells, b in self.rows]


def sorted_apart(rows: Rows, column: str) -> Rows:
    """Pick the rows first, and sort them after.

    Given a plain ORDER BY with a LIMIT, PostgreSQL may walk that column's index through the whole
    table in search of a few rows that another index holds.
    """
    name = column.lstrip("-")
    key = Greatest(F(name), F(name))
    return rows.order_by(*((key.desc(), "-pk") if name != column else (key.asc(), "pk")))


class RecordAdmin(ModelAdmin):  # type: ignore[misc]
    plural: ClassVar["Text"]
    # The list's order. The column has an index.
    order_by: ClassVar[str] = "-created_at"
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
        """What a search finds here. Every branch must be an indexed look-up."""
        return Q(pk__in=[])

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

    def get_urls(self) -> list[URLPattern]:
        def route(pattern: str, name: str, view: Callable[..., HttpResponse]) -> URLPattern:
            full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
            guarded: Callable[..., HttpResponse] = self.admin_site.admin_view(view)
            return path(pattern, guarded, name=full_name)

        def acting(action: type[Action[Any]]) -> Callable[..., HttpResponse]:
            return require_http_methods(["GET", "HEAD", "POST"])(partial(self._act, action))

        return [
            route("", "changelist", require_safe(self._list)),
            route("<str:pk>/change/", "change", require_safe(self._record)),
            *(route(f"{a.name}/", a.name, acting(a)) for a in self.list_offers),
            *(route(f"<str:pk>/{a.name}/", a.name, acting(a)) for a in self.offers),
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
        if name in _AMOUNTS:
            return display.money(value, row.currency)
        if name == "provider":
            return display.provider_title(value)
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
        return Table(
            capfirst(self.plural) if title is None else title,
            [self.header(name) for name in columns],
            [
                (
                    [display.link(row, self.cell(row, first)), *(self.cell(row, n) for n in rest)],
                    self.buttons(request, row, in_table=True),
                )
                for row in rows
            ],
            more,
        )

    def latest(self, request: HttpRequest, where: Q, without: Sequence[str] = ()) -> Table:
        """Some of these rows, for another record's page."""
        if not self.has_view_permission(request):
            return Table("", [], [])
        rows = sorted_apart(self.get_queryset(request).filter(where), self.order_by)
        return self.table(request, rows[:PAGE_SIZE], without=without)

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

    def _list(self, request: HttpRequest) -> HttpResponse:
        self._require_view(request)
        rows, column = self.get_queryset(request), self.order_by
        terms, shown = Terms(request.GET.get("q", "")), request.GET.get("show", "")
        if terms.text:
            rows = sorted_apart(rows.filter(self.matches(terms)), column)
        elif shown in self.filters:
            rows, column = self.oldest_first(request, shown)
        else:
            rows = rows.order_by(column, "-pk" if column.startswith("-") else "pk")
        if last := self.find(request, request.GET.get("after", "\0")):
            rows = _after(rows, column, last)
        page = list(rows[: PAGE_SIZE + 1])
        query = request.GET.copy()
        query["after"] = str(page[PAGE_SIZE - 1].pk) if len(page) > PAGE_SIZE else ""
        return self.render(
            request,
            "backoffice/list.html",
            title=capfirst(self.plural),
            table=self.table(request, page[:PAGE_SIZE], ""),
            filters=[(name, title) for name, (title, _rows) in self.filters.items()],
            shown=shown if shown in self.filters else "",
            typed=terms.safe_text,
            buttons=self.list_buttons(request),
            next_page=query["after"] and query.urlencode(),
        )

    def _record(self, request: HttpRequest, pk: str) -> HttpResponse:
        row = self._get(request, pk)
        return self.render(
            request,
            "backoffice/record.html",
            title=f"{capfirst(self.singular)} · {safe_text(self.name_of(row))}",
            facts=self.summary(row, self.details),
            **self.record_context(request, row),
        )

    def name_of(self, row: Any) -> str:
        return str(row)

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


def _after(rows: Rows, column: str, last: Model) -> Rows:
    name = column.lstrip("-")
    beyond = "gt" if name == column else "lt"
    value = getattr(last, name)
    return rows.filter(
        Q(**{f"{name}__{beyond}e": value}),
        Q(**{f"{name}__{beyond}": value}) | Q(**{f"pk__{beyond}": last.pk}),
    )
