"""The audit: who did what, to what, when and why.

It reads the history, and Django's own log, where earlier versions recorded changes to accounts.
"""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.models import ADDITION, LogEntry
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Case as Choice
from django.db.models import F, Q, TextField, Value, When
from django.db.models.functions import Concat
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right, require_right
from backoffice.base import display
from backoffice.base.fields import DayField, check_period
from backoffice.base.paging import Rows
from backoffice.base.records import PAGE_SIZE, RecordAdmin
from backoffice.base.secrecy import safe_text
from backoffice.base.tables import Table
from backoffice.base.timeline import LINES, history_items
from backoffice.navigation import record_admin, record_admins
from backoffice.pages.staff import Accounts
from payments.filters import in_period
from payments.models import ApprovalLimit, Case, History, Order
from payments.models.journal import AUDITED, IS_AUDITED
from payments.services.actions import approvals, pause
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.ledger import CHART_SUBJECT_ID


def _people() -> list[tuple[str, object]]:
    names = User.objects.order_by("username").values_list("username", "username")
    return [("", _("Everyone")), *names, (COMMAND_LINE, _("command line"))]


def _kinds() -> dict[str, object]:
    """Each audited line, in words. An action whose line has none goes by its title."""
    titles: dict[str, object] = {
        action.noted_as if action.noted_as.startswith(AUDITED) else f"staff.{action.name}": (
            action.title
        )
        for pages in _all_pages()
        for action in (*pages.offers, *pages.list_offers)
    }
    return titles | {what: words for what, words in LINES.items() if what.startswith(AUDITED)}


def _kind_choices() -> list[tuple[str, object]]:
    return [("", _("All")), *sorted(_kinds().items(), key=lambda kind: str(kind[1]))]


class Filters(forms.Form):
    person = forms.ChoiceField(label=_("Who"), required=False, choices=_people)
    kind = forms.ChoiceField(label=_("What"), required=False, choices=_kind_choices)
    first = DayField(label=_("First day"), required=False)
    last = DayField(label=_("Last day, included"), required=False)

    def clean(self) -> None:
        check_period(self, "first", "last")

    def condition(self) -> Q:
        chosen = self.cleaned_data
        wanted = {"source": chosen["person"], "what": chosen["kind"]}
        period = in_period(chosen["first"], chosen["last"])
        return Q(period, **{column: value for column, value in wanted.items() if value})


def audit(request: HttpRequest) -> HttpResponse:
    require_right(request, Right.ADMINISTER)
    form = Filters(request.GET, label_suffix="")
    about = request.GET.get("about", "").replace("\0", "")
    lines = []
    if form.is_valid():
        wanted = form.condition() & (Q(subject_id=about) if about else Q())
        lines = _latest(wanted & _older_than(request.GET.get("after", "")))
    query = request.GET.copy()
    query["after"] = str(lines[PAGE_SIZE - 1].number) if len(lines) > PAGE_SIZE else ""
    context = {
        "title": _("Audit"),
        "form": form,
        "about": about,
        "is_filtered": bool(about) or form.has_changed(),
        "table": _table(request, lines[:PAGE_SIZE]),
        "next_page": query["after"] and query.urlencode(),
    }
    return render(request, "backoffice/audit.html", admin.site.each_context(request) | context)


def _sources() -> list[Rows]:
    """Both have the history's columns, and a `number` that no line of the other has."""
    logged = LogEntry.objects.annotate(
        number=-F("id"),
        created_at=F("action_time"),
        source=F("user__username"),
        subject_id=Concat("content_type__model", Value(":"), "object_id", output_field=TextField()),
        what=Choice(
            When(action_flag=ADDITION, then=Value("staff.add_account")),
            When(change_message__contains='["password"]', then=Value("staff.set_password")),
            default=Value("staff.account"),
        ),
    )
    return [History.objects.filter(IS_AUDITED).annotate(number=F("id")), logged]


def _older_than(number: str) -> Q:
    with suppress(ValueError):
        for source in _sources():
            if last := source.filter(number=int(number)).first():
                earlier = Q(created_at__lt=last.created_at) | Q(number__lt=last.number)
                return Q(created_at__lte=last.created_at) & earlier
    return Q()


def _latest(wanted: Q) -> list[Any]:
    """A page, and one more line if there is one. Each filter has an index in this order."""
    lines = [
        line
        for source in _sources()
        for line in source.filter(wanted).order_by("-created_at", "-number")[: PAGE_SIZE + 1]
    ]
    return sorted(lines, key=lambda line: (line.created_at, line.number), reverse=True)


def _table(request: HttpRequest, lines: list[Any]) -> Table:
    ours = sorted(line.pk for line in lines if isinstance(line, History))
    items = dict(zip(ours, history_items(History.objects.filter(pk__in=ours)), strict=True))
    order_ids = {getattr(line, "order_id", None) or "" for line in lines}
    links = _links(request, {line.subject_id for line in lines} | order_ids - {""})
    kinds = _kinds()

    def cells(line: Any) -> list[object]:
        why: object
        if isinstance(line, LogEntry):
            entry: Any = line
            who, what, why = entry.source, kinds[entry.what], safe_text(line.get_change_message())
            subjects, unlinked = [entry.subject_id], line.object_repr
        else:
            item = items[line.pk]
            who, why = item.source, item.detail
            what = item.text if line.what in LINES else kinds.get(line.what, item.text)
            subjects, unlinked = [line.subject_id, line.order_id], line.subject_id
        known = [(links[name],) for name in dict.fromkeys(subjects) if name in links]
        about = format_html_join("", "<div>{}</div>", known) or safe_text(unlinked)
        return [display.moment(line.created_at), who, what, about, why or "–"]

    headers = [_("When"), _("Who"), _("What"), _("About"), _("Reason or details")]
    return Table("", headers, [cells(line) for line in lines])


def _all_pages() -> list[RecordAdmin]:
    return [Accounts(User, admin.site), record_admin(Order), *record_admins()]


def _links(request: HttpRequest, subjects: set[str]) -> dict[str, str]:
    """The page of each subject that has one. A subject is a row's id, or "<kind>:<id>"."""
    anchor, limits = '<a href="{}">{}</a>', capfirst(record_admin(ApprovalLimit).plural)
    links: dict[str, str] = {
        pause.SUBJECT_ID: format_html(anchor, reverse("admin:index"), _("The whole service")),
        approvals.LIMITS_SUBJECT_ID: format_html(
            anchor, display.list_address(ApprovalLimit), limits
        ),
        "entries": format_html(anchor, reverse("balances"), _("Balances")),
        CHART_SUBJECT_ID: format_html(anchor, reverse("account_numbers"), _("Account numbers")),
    }
    for subject in subjects:
        if (month := subject.removeprefix("month:")) != subject:
            links[subject] = format_html(anchor, reverse("month", args=[month]), month)
    for pages in _all_pages():
        ids = _possible_ids(pages, subjects - set(links))
        for row in pages.get_queryset(request).filter(id__in=ids):
            subject = pages.subject_id(row)
            # A case and a delivery go by their subject's name, which is not theirs to claim.
            if _id_in(subject) == str(row.id):
                links[subject] = _link(pages, row)
    # What has no page of its own, such as unmatched money, is shown by its case.
    cases = record_admin(Case)
    for case in cases.get_queryset(request).filter(subject_id__in=subjects - set(links)):
        links[case.subject_id] = _link(cases, case)
    return links


def _possible_ids(pages: RecordAdmin, subjects: set[str]) -> list[object]:
    column, ids = pages.opts.get_field("id"), []
    for subject in subjects:
        with suppress(ValidationError):
            ids.append(column.clean(_id_in(subject), None))
    return ids


def _id_in(subject: str) -> str:
    return subject.rpartition(":")[2]


def _link(pages: RecordAdmin, row: Any) -> str:
    return display.link(row, pages.title_of(row))
