"""Each provider's balance beside the ledger, and the settlements and fees that it lists."""

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from backoffice.base.display import badge, list_address, moment, money, provider_title
from backoffice.base.paging import Rows
from backoffice.base.records import PAGE_SIZE, RecordAdmin
from backoffice.base.tables import Button, Table
from backoffice.base.terms import Terms
from backoffice.base.totals import Totals
from backoffice.base.wording import words
from backoffice.navigation import record_admin
from payments.models import BalanceReading, FinanceEntry, Movement
from payments.providers.registry import rules_of
from payments.services.sync import BalanceComparison, last_comparisons


@require_safe
def balances(request: HttpRequest) -> HttpResponse:
    """The last reading. Opening a page calls no provider."""
    entries = record_admin(FinanceEntry)
    if not entries.has_view_permission(request):
        raise PermissionDenied
    rows = last_comparisons()
    headers = [
        *(_("Provider"), _("Currency"), _("In the ledger"), _("At the provider")),
        *(_("In transit"), _("Unexplained"), _("Status"), _("Read on")),
    ]
    lists = [
        Button(_("Unmatched money"), reverse("unmatched")),
        Button(_("Settlements and fees"), list_address(Movement)),
        Button(_("Past entries"), list_address(FinanceEntry)),
    ]
    return entries.render(
        request,
        "backoffice/balances.html",
        title=_("Balances"),
        needs_opening=any(row.needs_opening for row in rows),
        buttons=entries.list_buttons(request),
        lists=lists,
        table=Table("", headers, [_cells(row) for row in rows]),
        notes=_notes(rows),
        unbooked=_unbooked(request),
    )


def _cells(row: BalanceComparison) -> list[object]:
    amounts = (row.ledger, row.provider, row.in_transit, row.unexplained)
    if row.unexplained is None:
        status = badge("unknown", _("Not checked"))
    elif row.needs_opening:
        status = badge("pending", _("Needs an opening balance"))
    else:
        status = badge("failed", _("Differs")) if row.unexplained else badge("done", _("Explained"))
    return [
        provider_title(row.account),
        row.currency or "–",
        *("–" if n is None or not row.currency else money(n, row.currency) for n in amounts),
        status,
        moment(row.read_at),
    ]


def _notes(rows: list[BalanceComparison]) -> list[tuple[str, str]]:
    """Why an account was not checked, or what may lie behind its difference."""
    notes = [
        (row.account, rules_of(row.account).balance_caveat if row.unexplained else row.not_checked)
        for row in rows
    ]
    return list(dict.fromkeys((provider_title(name), words(text)) for name, text in notes if text))


def _unbooked(request: HttpRequest) -> Table:
    """What each balance that differs has listed since it last agreed, and we have not booked."""
    wanted = Q(pk__in=[])
    for row in BalanceReading.objects.filter(unexplained__isnull=False).exclude(unexplained=0):
        since = Q(seen_at__gt=row.agreed_at) if row.agreed_at else Q()
        wanted |= Q(provider=row.provider, currency=row.currency) & since
    rows = Movement.objects.filter(wanted, kind=Movement.Kind.UNKNOWN).order_by("-occurred_at")
    latest = list(rows[: PAGE_SIZE + 1])
    return record_admin(Movement).table(
        request,
        latest[:PAGE_SIZE],
        gettext("Listed by the provider, and not booked because its meaning is unknown"),
        without=["kind", "status"],
        more=list_address(Movement) if len(latest) > PAGE_SIZE else "",
    )


class MovementAdmin(RecordAdmin):
    plural = _("settlements and fees")
    list_display = (
        *("provider_id", "provider", "kind", "amount"),
        *("status", "description", "occurred_at"),
    )
    order_by = "-occurred_at"
    date_column = "occurred_at"
    details = ("opening", "created_at", "id")

    @admin.display(description=_("note"))
    def opening(self, movement: Movement) -> str:
        note = gettext("It left before the opening balance, so only its return is booked.")
        return note if movement.is_in_opening else ""

    def name_of(self, row: Movement) -> str:
        return row.provider_id

    def matches(self, terms: Terms) -> Q:
        return Q(id__in=terms.ids) | terms.at_provider

    def add_up(self, rows: Rows) -> Totals:
        """One sum would mix what is booked with what is not."""
        return Totals(rows.count())
