"""The export page: the ledger, the journal and the trial balance."""

from collections.abc import Iterator
from itertools import groupby

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.utils.text import capfirst
from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base.display import money
from backoffice.base.fields import DayField, check_period
from backoffice.base.records import RecordAdmin
from backoffice.base.secrecy import safe_text
from backoffice.base.subjects import account_titles
from backoffice.base.tables import Table
from backoffice.base.wording import words
from payments.days import business_zone, day_of
from payments.models import Merchant
from payments.services.actions.closing.exports import JOURNAL, LEDGER, TRIAL_BALANCE, Export
from payments.services.base import clock
from payments.services.ledger import NO_MERCHANT, AccountTotal

# Of one currency. Until sellers have a number, each is an account.
_MOST_ACCOUNTS = 200
_FORMATS = {
    LEDGER: _("Ledger: each line by the time of its booking, with opening and closing balances"),
    JOURNAL: _("Journal: debits and credits by accounting date, for accounting software"),
    TRIAL_BALANCE: _("Trial balance: each account of the journal, by currency"),
}


def _merchants() -> list[tuple[object, object]]:
    merchants = Merchant.objects.order_by("name").values_list("pk", "name")
    return [("", _("All")), *merchants, (NO_MERCHANT, _("Postings that have no merchant"))]


class ExportForm(forms.Form):
    format = forms.ChoiceField(label=_("File"), choices=_FORMATS, widget=forms.RadioSelect)
    first = DayField(label=_("First day"))
    last = DayField(label=_("Last day, included"))
    merchant = forms.TypedChoiceField(
        label=capfirst(_("merchant")),
        choices=_merchants,
        coerce=int,
        empty_value=None,
        required=False,
        help_text=_("Settlements, finance’s entries and unmatched money have no merchant."),
    )
    language = forms.ChoiceField(
        label=_("For a spreadsheet in"), choices=settings.LANGUAGES, widget=forms.RadioSelect
    )

    def clean(self) -> None:
        if not check_period(self, "first", "last"):
            return
        first = self.cleaned_data.get("first")
        if first and self.cleaned_data.get("format") != LEDGER and first > day_of(clock.now()):
            self.add_error("first", gettext("This day is in the future."))


def export_page(pages: RecordAdmin, request: HttpRequest) -> HttpResponseBase:
    today, asked = day_of(clock.now()), request.GET.dict()
    usual = {"format": LEDGER, "first": today.replace(day=1), "last": today}
    typed = usual | {"language": get_language()} | asked
    if "show" in asked:
        typed["format"] = TRIAL_BALANCE
    form, context = ExportForm(typed, label_suffix=""), {}
    if form.is_valid():
        chosen = form.cleaned_data
        export = Export(*(chosen[n] for n in ("format", "first", "last", "language", "merchant")))
        warnings, period = export.warnings(), f"{export.first_day}-{export.last_day}"
        # An address with no format is a bookmark or a script, from before there were warnings.
        is_warned = not warnings or asked.get("warned") == period or "format" not in asked
        if asked and is_warned and not asked.keys() & {"show", "edit"}:
            disposition = f'attachment; filename="{export.format}-{period}.csv"'
            return StreamingHttpResponse(
                export.chunks(),
                content_type="text/csv; charset=utf-8",
                headers={"Content-Disposition": disposition},
            )
        context = {
            "warnings": [words(warning) for warning in warnings],
            "warned": period if warnings else "",
            "tables": list(_tables(export.totals())) if "show" in asked else None,
        }
    zones = gettext("The ledger’s days are in UTC. Those of the other two files are in %(zone)s.")
    return pages.render(
        request,
        "backoffice/export.html",
        title=_("Export the ledger"),
        form=form,
        zones=zones % {"zone": business_zone()},
        **context,
    )


def _tables(totals: list[AccountTotal]) -> Iterator[Table]:
    headers = [_("Account"), _("Opening"), _("Debit"), _("Credit"), _("Closing")]
    for currency, group in groupby(totals, lambda total: total.currency):
        accounts = list(group)
        titles = account_titles([each.account for each in accounts[:_MOST_ACCOUNTS]])
        titles |= {a.account: safe_text(f"{a.account} {a.title}") for a in accounts if a.title}
        rows = [(titles[each.account], [each]) for each in accounts[:_MOST_ACCOUNTS]]
        if rest := accounts[_MOST_ACCOUNTS:]:
            rows.append((gettext("The other accounts, which the file lists"), rest))
        rows.append((gettext("All accounts"), accounts))
        title = gettext("Trial balance in %(currency)s") % {"currency": currency}
        yield Table(title, headers, [[name, *_sums(some)] for name, some in rows])


def _sums(accounts: list[AccountTotal]) -> list[str]:
    return [
        money(sum(getattr(each, column) for each in accounts), accounts[0].currency)
        for column in ("opening", "debit", "credit", "closing")
    ]
