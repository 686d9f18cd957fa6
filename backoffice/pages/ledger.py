"""The ledger, and its export."""

from django.contrib import admin
from django.db.models import F, Q, Sum
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base.display import list_address, money
from backoffice.base.paging import Rows
from backoffice.base.records import RecordAdmin
from backoffice.base.subjects import account_titles, subject_link
from backoffice.base.tables import Button, Table
from backoffice.base.terms import Terms
from backoffice.base.totals import Totals, by_currency
from backoffice.pages.exports import export_page
from payments.models import Line, Posting


def posting_amount(posting: Posting) -> str:
    """The sum of its credits. Prefetch its lines."""
    credits = (-line.amount for line in posting.lines.all() if line.amount < 0)
    return money(sum(credits), posting.currency)


def posting_title(posting: Posting) -> str:
    kinds = {"pay": _("Payment"), "ref": _("Refund"), "out": _("Payout"), "adj": _("Adjustment")}
    kind = str(kinds.get(posting.subject_id[:3], _("Dispute")))
    if posting.fact.startswith(("mov_", "ent_")):
        kind = str(dict(Line.Kind.choices).get(posting.fact.split(":")[1], ""))
    if posting.fact.startswith("asg_"):
        kind = str(Line.Kind.ASSIGNMENT.label)
    if ":fee" in posting.fact:
        kind = gettext("Provider's fee")
    reversal = gettext("%(kind)s, reversed") % {"kind": kind}
    return reversal if posting.fact.endswith(":reversed") else kind


class PostingAdmin(RecordAdmin):
    plural = _("ledger")
    list_display = ("booked_at", "what", "amount", "provider", "provider_reference", "order")
    list_select_related = ("order",)
    order_by = "-booked_at"
    date_column = "booked_at"
    details = ("merchant", "dated_at", "provider_time", "subject")

    def get_queryset(self, request: HttpRequest) -> Rows:
        return super().get_queryset(request).prefetch_related("lines")

    @admin.display(description=_("kind"))
    def what(self, posting: Posting) -> str:
        return posting_title(posting)

    @admin.display(description=_("amount"))
    def amount(self, posting: Posting) -> str:
        return posting_amount(posting)

    @admin.display(description=_("subject"))
    def subject(self, posting: Posting) -> str:
        return subject_link(posting.subject_id)

    def name_of(self, row: Posting) -> str:
        return str(row.pk)

    def subject_id(self, row: Posting) -> str:
        return f"posting:{row.pk}"

    def matches(self, terms: Terms) -> Q:
        return Q(subject_id__in=terms.ids)

    def add_up(self, rows: Rows) -> Totals:
        """Every posting adds up to zero, so the totals are of what it moved at a provider."""
        lines = Line.objects.filter(posting__in=rows).annotate(currency=F("posting__currency"))
        at_provider = Q(account__startswith="provider:")
        sums = {
            gettext("Into providers' accounts"): Sum(
                "amount", filter=at_provider & Q(amount__gt=0)
            ),
            gettext("Out of them"): Sum(-F("amount"), filter=at_provider & Q(amount__lt=0)),
        }
        return by_currency(lines, sums, rows.count())

    def related(self, request: HttpRequest, row: Posting) -> list[Table]:
        titles = account_titles([line.account for line in row.lines.all()])
        rows = [
            [
                titles[line.account],
                line.get_kind_display(),
                money(line.amount, row.currency) if line.amount > 0 else "–",
                money(-line.amount, row.currency) if line.amount < 0 else "–",
            ]
            for line in row.lines.all()
        ]
        headers = [_("Account"), _("Kind"), _("Debit"), _("Credit")]
        return [Table(_("Lines"), headers, rows)]

    def list_buttons(self, request: HttpRequest) -> list[Button]:
        return [Button(_("Export the ledger"), list_address(Posting, "export"))]

    def get_urls(self) -> list[URLPattern]:
        return [self.route("export/", "export", self._export), *super().get_urls()]

    def _export(self, request: HttpRequest) -> HttpResponseBase:
        self._require_view(request)
        return export_page(self, request)
