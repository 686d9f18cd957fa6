"""Months: each one's checklist, and closing it."""

from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path, reverse
from django.utils.dateformat import format as format_date
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base import display
from backoffice.base.actions import Action
from backoffice.base.tables import Button, Table
from backoffice.base.timeline import history_items
from backoffice.base.wording import words
from backoffice.pages.books import acting, for_finance, ledger_pages, render
from backoffice.pages.verdict import Verdict
from payments.models import ClosedMonth, History, MonthCheck, Posting
from payments.services import ledger
from payments.services.actions.closing import close
from payments.services.actions.closing.checking import request_check
from payments.services.actions.closing.checklist import (
    Point,
    Standing,
    blocks,
    checklist,
    preconditions,
)
from payments.services.actions.closing.exports import JOURNAL, TRIAL_BALANCE
from payments.services.base import clock

_BADGES = {
    Standing.DONE: ("done", _("Checked")),
    Standing.NOTED: ("", _("Note")),
    Standing.TO_SIGN: ("pending", _("Needs a signature")),
    Standing.BLOCKS: ("failed", _("Prevents closing")),
}


class MonthAction(Action[None]):
    right = Right.MOVE_MONEY

    @cached_property
    def month(self) -> ledger.Month:
        return _month_in(self.request)

    @property
    def subject_id(self) -> str:
        return close.subject_id_of(self.month)

    @property
    def way_back(self) -> str:
        return reverse("month", args=[self.month])


class CheckMonth(MonthAction):
    name = "check_month"
    title = _("Read the providers")
    needs_reason = False

    def is_offered(self) -> bool:
        month = self.month
        return not (month.closing or _is_being_read(month) or blocks(preconditions(month)))

    def consequences(self) -> list[str]:
        return [
            gettext(
                "A worker reconciles the month’s lists, records what was missed, and compares the "
                "balances. The month stays open."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        request_check(self.month.first_day)
        return gettext("The reading has been asked for.")


class CloseMonth(MonthAction):
    name = "close_month"
    title = _("Close the month")
    is_grave = True
    needs_reason = False
    noted_as = close.AUDIT_LINE
    # It calls none, but each of its tries must commit by itself.
    calls_provider = True

    @cached_property
    def points(self) -> list[Point]:
        return checklist(self.month)

    def _with(self, standing: Standing) -> list[str]:
        return [point.words for point in self.points if point.standing == standing]

    def is_offered(self) -> bool:
        return not (self.month.closing or blocks(self.points))

    def state(self) -> object:
        return self._with(Standing.NOTED), self._with(Standing.TO_SIGN)

    def consequences(self) -> list[str]:
        line = gettext(
            "%(month)s is closed for good. Nothing more can be booked in it, and its journal never "
            "changes. What is learnt later goes into the next open month."
        )
        notes = [*self._with(Standing.NOTED), *self._with(Standing.TO_SIGN)]
        return [line % {"month": _title(self.month)}, *map(words, notes)]

    def fields(self) -> dict[str, forms.Field]:
        label = gettext("I have checked by other means what PayOnce could not read.")
        return {"signed": forms.BooleanField(label=label)} if self._with(Standing.TO_SIGN) else {}

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        close.close_month(self.month.first_day, by=self.by, reason=reason, signed=bool(values))
        return gettext("The month is closed.")


@for_finance
def months(request: HttpRequest) -> HttpResponse:
    present = ledger.month_at(clock.now())
    closed = ClosedMonth.objects.order_by("first_day").values_list("starts_at", flat=True).first()
    first = ledger.month_at(min(filter(None, [closed, ledger.books_begin(), present.start])))
    rows = [
        [
            format_html('<a href="{}">{}</a>', reverse("month", args=[month]), _title(month)),
            _status(month, present),
            display.moment(month.closing.created_at) if month.closing else "–",
        ]
        for month in ledger.months_between(first.first_day, present.first_day)
    ]
    headers = [_("Month"), _("Status"), _("Closed on")]
    return render(
        request,
        "backoffice/one_table.html",
        title=_("Months"),
        buttons=[
            Button(_("Export the ledger"), display.list_address(Posting, "export")),
            Button(_("Account numbers"), reverse("account_numbers")),
        ],
        table=Table("", headers, rows[::-1]),
    )


@for_finance
def month_page(request: HttpRequest, name: str) -> HttpResponse:
    month = _month_in(request)
    points = checklist(month)
    actions = [kind(ledger_pages(), request, None) for kind in (CheckMonth, CloseMonth)]
    rows = [[_badge(point, month), words(point.words)] for point in points]
    return render(
        request,
        "backoffice/record.html",
        title=_title(month),
        verdict=_verdict(month, points),
        buttons=[
            *(
                Button(each.title, reverse(each.name, args=[month]), each.is_grave)
                for each in actions
                if each.is_offered()
            ),
            Button(_("Journal"), _export(month, format=JOURNAL, edit=1)),
            Button(_("Trial balance"), _export(month, format=TRIAL_BALANCE, show=1)),
        ],
        facts=[
            (_("Starts"), display.moment(month.start)),
            (_("Ends"), display.moment(month.end)),
            (_("Time zone"), month.zone.key),
        ],
        tables=[Table(_("Checklist"), [_("Status"), _("What")], rows)],
        timeline=history_items(History.objects.filter(subject_id=close.subject_id_of(month))),
    )


def _month_in(request: HttpRequest) -> ledger.Month:
    name = request.resolver_match.kwargs["name"] if request.resolver_match else ""
    with suppress(ValueError):
        if 1970 <= (first_day := date.fromisoformat(f"{name}-01")).year < date.max.year:
            return ledger.month_of(first_day)
    raise Http404(_("There is no such record."))


def _is_being_read(month: ledger.Month) -> bool:
    return MonthCheck.objects.filter(first_day=month.first_day, due_at__isnull=False).exists()


def _title(month: ledger.Month) -> str:
    return str(capfirst(format_date(month.first_day, "F Y")))


def _status(month: ledger.Month, present: ledger.Month) -> str:
    if month.closing:
        return display.badge("done", gettext("Month closed"))
    if month == present:
        return display.badge("", gettext("Not over"))
    return display.badge("pending", gettext("To close"))


def _badge(point: Point, month: ledger.Month) -> str:
    is_signed = month.closing and point.standing == Standing.TO_SIGN
    tone, label = ("pending", _("Signed for")) if is_signed else _BADGES[point.standing]
    return display.badge(tone, label)


def _verdict(month: ledger.Month, points: list[Point]) -> Verdict:
    if closing := month.closing:
        note = gettext("It was closed on %(when)s, by the closing of %(month)s.") % {
            "when": display.moment_text(closing.created_at),
            "month": f"{closing.first_day:%Y-%m}",
        }
        is_own = closing.first_day == month.first_day
        return Verdict("good", gettext("This month is closed"), [] if is_own else [note])
    if _is_being_read(month):
        note = gettext("A worker does this. Reload the page in a moment.")
        return Verdict("waiting", gettext("The providers are being read"), [note])
    if blocks(points):
        return Verdict("waiting", gettext("This month cannot be closed yet"))
    if any(point.standing == Standing.TO_SIGN for point in points):
        return Verdict("waiting", gettext("This month can be closed with your signature"))
    return Verdict("good", gettext("This month can be closed"))


def _export(month: ledger.Month, **query: str | int) -> str:
    period = {"first": month.first_day.isoformat(), "last": month.last_day.isoformat()}
    return f"{display.list_address(Posting, 'export')}?{urlencode({**period, **query})}"


urlpatterns = [
    path("admin/months/", months, name="months"),
    path("admin/months/<str:name>/", month_page, name="month"),
    path("admin/months/<str:name>/check/", acting(CheckMonth), name=CheckMonth.name),
    path("admin/months/<str:name>/close/", acting(CloseMonth), name=CloseMonth.name),
]
