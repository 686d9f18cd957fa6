"""A seller's statement: on a page, as CSV, and to print.

The last two are read in short statements, so a slow download holds nothing open in the database.
"""

from collections.abc import Iterator
from datetime import date
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import translation
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst, slugify
from django.utils.translation import gettext as _

from backoffice.base import display, spreadsheet
from backoffice.base.fields import DayField, check_period
from backoffice.base.records import RecordAdmin
from backoffice.base.secrecy import safe_text
from backoffice.base.tables import Table
from payments.days import business_zone, day_of
from payments.models import Seller, StatementLine
from payments.sentences import day_in_words
from payments.services.base import clock
from payments.services.splits import Edge, Statement, describe_line, reference_on, statement_of

Kind = StatementLine.Kind
PAGE_SIZE, LATEST = 100, 10
# Where the printable page's rows go. Users' text cannot pass for it, since theirs is escaped.
_ROWS = "<!-- rows -->"
_PAGES = {"out": "payout", "ref": "refund", "adj": "adjustment"}


class Period(forms.Form):
    def __init__(self, request: HttpRequest, currencies: list[str]) -> None:
        typed = {name: safe_text(request.GET.get(name, "").strip()) for name in request.GET}
        currency = typed.get("currency", "").upper() or currencies[0]
        super().__init__(typed | {"currency": currency}, label_suffix="")
        self.fields |= {
            "currency": forms.ChoiceField(label=_("Currency"), choices={c: c for c in currencies}),
            "from": DayField(label=_("First day"), required=False),
            "to": DayField(label=_("Last day, included"), required=False),
            # Where the page starts, and the line that closed the statement on its first page.
            "after": forms.IntegerField(required=False, min_value=0, max_value=10**15),
            "up_to": forms.IntegerField(required=False, min_value=0, max_value=10**15),
        }

    def __iter__(self) -> Iterator[forms.BoundField]:
        return (self[name] for name in ("currency", "from", "to"))

    def clean(self) -> None:
        check_period(self, "from", "to")

    def address(self, **more: object) -> str:
        return "?" + urlencode({field.name: field.data for field in self if field.data} | more)


def statement_page(pages: RecordAdmin, request: HttpRequest, seller: Seller) -> HttpResponseBase:
    title = _("Statement of %(seller)s") % {"seller": safe_text(seller.name)}
    context: dict[str, Any] = {"title": title, "seller": display.link(seller)}
    if currencies := sorted(balance.currency for balance in seller.balances.all()):
        form = context["form"] = Period(request, currencies)
        if form.is_valid():
            chosen = form.cleaned_data
            first, last = chosen["from"], chosen["to"]
            statement = statement_of(seller, chosen["currency"], first, last, up_to=chosen["up_to"])
            if request.GET.get("format") == "csv":
                return _download(statement, first, last)
            if request.GET.get("format") == "print":
                return _printable(statement, title, first, last)
            context |= _on_screen(statement, form)
    return pages.render(request, "backoffice/statement.html", **context)


def latest_lines(seller: Seller) -> Iterator[Table]:
    """What explains each balance, newest first, for the seller's own page."""
    for currency in sorted(balance.currency for balance in seller.balances.all()):
        statement = statement_of(seller, currency)
        title = _("Latest changes to the balance in %(currency)s") % {"currency": currency}
        whole = f"{display.address_of(seller, 'statement')}?{urlencode({'currency': currency})}"
        more = whole if statement.closing.number > LATEST else ""
        yield _table(title, statement.latest(LATEST), more)


# What every form of it shows


def _headers() -> list[str]:
    about = [capfirst(_("date")), _("Description"), capfirst(_("order")), capfirst(_("reference"))]
    return [*about, _("Gross"), _("Commission"), _("Amount"), _("Balance"), capfirst(_("held"))]


def _words(line: Any) -> list[str]:
    texts = (describe_line(line), line.order_reference or "", reference_on(line))
    return [safe_text(text) for text in texts]


def _figures(line: StatementLine) -> list[str]:
    """The commission is shown as what it takes away, so that a row adds up from left to right."""
    commission = None if line.commission is None else -line.commission
    amount = None if line.held and not line.amount else line.amount
    figures = (line.gross, commission, amount, line.balance, line.held or None)
    return ["" if figure is None else display.money(figure, line.currency) for figure in figures]


def _summary(statement: Statement) -> list[tuple[str, str]]:
    """From the opening balance to the closing one, by kind of line, and then what is held."""
    opening, closing, total = statement.opening, statement.closing, statement.total
    changes = {
        _("Sales"): total(Kind.SALE) + statement.sales_commission,
        _("Commission on sales"): -statement.sales_commission,
        _("Refunds, net of commission"): total(Kind.REFUND, Kind.REFUND_RETURNED),
        _("Disputes, net of commission"): total(Kind.DISPUTE, Kind.DISPUTE_RETURNED),
        _("Money collected by the seller"): total(Kind.CASH_COLLECTED, Kind.CASH_REPAID),
        _("Payments outside any order"): total(Kind.FOUND_PAYMENT),
        capfirst(_("adjustments")): total(Kind.ADJUSTMENT),
        _("Shares held or released"): opening.held - closing.held,
        _("Payouts, made or on their way"): total(Kind.PAYOUT, Kind.PAYOUT_RETURNED),
    }
    rows = [
        (_("Opening balance"), opening.balance),
        *((name, amount) for name, amount in changes.items() if amount),
        (_("Closing balance"), closing.balance),
        *([(_("Still held, and not in the balance"), closing.held)] if closing.held else []),
    ]
    return [(name, display.money(amount, statement.currency)) for name, amount in rows]


# On screen


def _on_screen(statement: Statement, form: Period) -> dict[str, Any]:
    lines = statement.page(form.cleaned_data["after"] or 0, PAGE_SIZE)
    up_to = statement.closing.number
    has_more = lines and lines[-1].number < up_to
    return {
        "facts": _summary(statement),
        "table": _table("", lines),
        "zone_note": _("Time zone: %(zone)s") % {"zone": business_zone()},
        "csv": form.address(format="csv"),
        "printable": form.address(format="print"),
        "next_page": has_more and form.address(after=lines[-1].number, up_to=up_to),
    }


def _table(title: str, lines: list[StatementLine], more: str = "") -> Table:
    def cells(line: StatementLine) -> list[str]:
        words, order, reference = _words(line)
        words = _link(_PAGES.get(line.subject_id[:3]), line.subject_id, words)
        order = _link("order" if order else None, line.order_id, order)
        return [display.moment(line.booked_at), words, order, reference, *_figures(line)]

    return Table(title, _headers(), [cells(line) for line in lines], more)


def _link(model: str | None, pk: str | None, text: str) -> str:
    address = model and reverse(f"admin:payments_{model}_change", args=[pk])
    return format_html('<a href="{}">{}</a>', address, text) if address else text


# To keep


def _download(statement: Statement, first: date | None, last: date | None) -> HttpResponseBase:
    currency = spreadsheet.Code(statement.currency)

    def edge(name: str, day: date | None, at: Edge) -> list[object]:
        totals = (display.money(at.balance, currency), display.money(at.held, currency))
        return [day or "", name, "", "", "", "", "", *totals, currency]

    def batches() -> Iterator[list[list[object]]]:
        date_header, *headers = _headers()
        head: list[object] = [f"{date_header} ({business_zone()})", *headers, _("Currency")]
        yield [head, edge(_("Opening balance"), first, statement.opening)]
        for lines in statement.batches():
            yield [[line.booked_at, *_words(line), *_figures(line), currency] for line in lines]
        yield [edge(_("Closing balance"), end, statement.closing)]

    end = _last_day(last)
    name = f"statement-{slugify(statement.seller.reference)[:60]}-{slugify(currency)}-{end}.csv"
    return spreadsheet.attachment(name, batches())


def _printable(
    statement: Statement, title: str, first: date | None, last: date | None
) -> HttpResponseBase:
    days = {"first": first and day_in_words(first), "last": day_in_words(_last_day(last))}
    period = _("From %(first)s to %(last)s, included") if first else _("Up to %(last)s, included")
    language = translation.get_language()
    context = {
        "title": title,
        "language": language,
        "merchant": statement.seller.merchant.name,
        "reference": safe_text(statement.seller.reference),
        "period": period % days,
        "zone_note": _("Time zone: %(zone)s") % {"zone": business_zone()},
        "issued": _("Issued on %(when)s") % {"when": display.moment_text(clock.now())},
        "summary": _summary(statement),
        "headers": _headers(),
    }
    head, foot = render_to_string("backoffice/statement_print.html", context).split(_ROWS)
    cells = format_html_join("", '<td data-label="{}">{{}}</td>', zip(_headers()))
    row = f"<tr>{cells}</tr>"

    def chunks() -> Iterator[str]:
        yield head
        for lines in statement.batches():
            # These are made after the view has returned, when the request's language is gone.
            with translation.override(language):
                rows = (
                    [day_in_words(day_of(n.booked_at)), *_words(n), *_figures(n)] for n in lines
                )
                chunk = format_html_join("\n", row, rows)
            yield chunk
        yield foot

    return StreamingHttpResponse(chunks(), content_type="text/html; charset=utf-8")


def _last_day(last: date | None) -> date:
    today = day_of(clock.now())
    return min(last or today, today)
