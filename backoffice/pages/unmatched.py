"""Unmatched money: finance ticks rows, sees exactly those again, and says whose they are."""

from collections import Counter
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import OperationalError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from backoffice.access.rights import Right, has_right, require_right
from backoffice.base import display
from backoffice.base.actions import Action
from backoffice.base.fields import reason_field
from backoffice.base.paging import Rows
from backoffice.base.records import RecordAdmin
from backoffice.base.refusals import DATABASE_BUSY, STALE_PAGE, explain
from backoffice.base.subjects import subject_link
from backoffice.base.tables import Table
from backoffice.base.terms import Terms
from backoffice.base.totals import Totals
from backoffice.base.wording import name_of_code
from backoffice.navigation import record_admin
from backoffice.pages.holds import holds
from backoffice.pages.owners import CONSEQUENCES, owner_fields
from payments.models import Assignment, Dispute, Payment, Payout
from payments.providers.registry import account_names
from payments.services.actions.unmatched import MOST_AT_ONCE, assign, undo_assignment
from payments.services.base.errors import Invalid, Refusal
from payments.services.ledger import Item, items_by_id, unmatched_amounts


class Filters(forms.Form):
    provider = forms.ChoiceField(
        label=_("Provider"),
        required=False,
        choices=lambda: {"": _("All"), **{n: display.provider_title(n) for n in account_names()}},
    )
    way = forms.ChoiceField(
        label=_("Direction"),
        required=False,
        choices={"": _("All"), "in": _("Came in"), "out": _("Went out")},
    )
    page = forms.IntegerField(min_value=1, required=False, widget=forms.HiddenInput)


@require_http_methods(["GET", "HEAD", "POST"])
def unmatched(request: HttpRequest) -> HttpResponse:
    if not record_admin(Assignment).has_view_permission(request):
        raise PermissionDenied
    if request.method != "POST":
        return _list(request)
    require_right(request, Right.MOVE_MONEY)
    chosen = request.POST.getlist("shown" if "all" in request.POST else "row")
    owner = request.POST.get("owner", "")
    if not chosen or owner not in Assignment.Owner.values:
        messages.warning(request, gettext("Tick some rows, and say whose they are."))
        return redirect(request.get_full_path())
    present = {_token(name, amount): (name, amount) for name, amount in unmatched_amounts().items()}
    if not present.keys() >= set(chosen):
        messages.warning(request, str(STALE_PAGE))
        return redirect(request.get_full_path())
    return _confirm(request, dict(present[token] for token in chosen), owner)


def _token(name: str, amount: int) -> str:
    """A row as the page showed it, so that one which has changed since is not assigned."""
    return f"{name}:{amount}"


def _list(request: HttpRequest) -> HttpResponse:
    filters = Filters(request.GET, label_suffix="")
    wanted = filters.cleaned_data if filters.is_valid() else None
    amounts = unmatched_amounts() if wanted else {}
    if wanted and wanted["way"]:
        amounts = {name: n for name, n in amounts.items() if (n > 0) == (wanted["way"] == "in")}
    items = items_by_id(amounts)
    if wanted and wanted["provider"]:
        amounts = {k: n for k, n in amounts.items() if items[k].provider == wanted["provider"]}
    page = (wanted and wanted["page"]) or 1
    shown = dict(list(amounts.items())[(page - 1) * MOST_AT_ONCE : page * MOST_AT_ONCE])
    may_assign = has_right(request, Right.MOVE_MONEY)
    following = request.GET.copy()
    following["page"] = str(page + 1)
    return record_admin(Assignment).render(
        request,
        "backoffice/unmatched.html",
        title=_("Unmatched money"),
        form=filters,
        table=_table(shown, items, with_boxes=may_assign),
        totals=_totals(amounts, items),
        tokens=[_token(*each) for each in shown.items()],
        owners=Assignment.Owner.choices if may_assign else [],
        next_page=len(amounts) > page * MOST_AT_ONCE and following.urlencode(),
        past=display.list_address(Assignment),
    )


def _confirm(request: HttpRequest, amounts: dict[str, int], owner: str) -> HttpResponse:
    items = items_by_id(amounts)
    form = forms.Form(request.POST if "confirmed" in request.POST else None, label_suffix="")
    currency = next(iter(items.values())).currency
    form.fields.update(owner_fields(owner, sum(amounts.values()), currency))
    form.fields["reason"] = reason_field(required=True)
    if form.is_valid():
        try:
            made = assign(amounts, owner, by=request.user.get_username(), **form.cleaned_data)
        except OperationalError:
            form.add_error(None, str(DATABASE_BUSY))
        except (Refusal, Invalid) as error:
            if isinstance(error, Refusal) and error.code == "stale_page":
                messages.warning(request, explain(error))
                return redirect(request.get_full_path())
            field = error.field if isinstance(error, Invalid) else None
            form.add_error(field if field in form.fields else None, explain(error))
        else:
            messages.success(request, gettext("Rows assigned: %(count)s.") % {"count": len(made)})
            return redirect("unmatched")
    return record_admin(Assignment).render(
        request,
        "backoffice/assign.html",
        title=gettext("Give to: %(owner)s") % {"owner": Assignment.Owner(owner).label},
        table=_table(amounts, items),
        totals=_totals(amounts, items),
        tokens=[_token(*each) for each in amounts.items()],
        owner=owner,
        consequences=[*CONSEQUENCES[owner], *(holds() if owner == Assignment.Owner.SELLER else [])],
        form=form,
    )


def _table(amounts: dict[str, int], items: dict[str, Item], *, with_boxes: bool = False) -> Table:
    def cells(item: Item) -> list[object]:
        name: object = item.provider_id
        box = format_html(
            '<input type="checkbox" name="row" value="{}" aria-label="{}">',
            _token(item.id, amounts[item.id]),
            name,
        )
        kind = name_of_code("kind", str(item._meta.model_name))
        is_mismatch = isinstance(item, Payment) and item.role == Payment.Role.MISMATCH
        return [
            *([box] if with_boxes else []),
            display.link(item.payment if isinstance(item, Dispute) else item, name),
            display.provider_title(item.provider),
            Payment.Role.MISMATCH.label if is_mismatch else kind.capitalize(),
            display.money(amounts[item.id], item.currency),
            " ".join(item.destination.values()) if isinstance(item, Payout) else "–",
            display.moment(getattr(item, "occurred_at", None) or item.created_at),
        ]

    headers = [
        *([_("Choose")] if with_boxes else []),
        *(_("Provider's reference"), _("Provider"), _("Kind"), _("Amount")),
        *(_("Sent to"), _("When")),
    ]
    return Table("", headers, [cells(items[name]) for name in amounts])


def _totals(amounts: dict[str, int], items: dict[str, Item]) -> str:
    sums: Counter[str] = Counter()
    for name, amount in amounts.items():
        sums[items[name].currency] += amount
    count = gettext("Rows in all: %(count)s") % {"count": display.number(len(amounts))}
    return " · ".join([count, *(display.money(n, code) for code, n in sorted(sums.items()))])


class UndoAssignment(Action[Assignment]):
    name = "unassign"
    noted_as = "staff.unassign"
    title = _("Undo the assignment")
    right = Right.MOVE_MONEY
    is_grave = True
    own_page_only = True

    def is_offered(self) -> bool:
        return bool(self.row.account) and self.row.undone_at is None

    def consequences(self) -> list[str]:
        lines = [gettext("The money is unmatched again, and has a new case.")]
        if self.row.owner == Assignment.Owner.SELLER:
            lines.append(gettext("It comes off the seller's balance."))
        return lines

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        undo_assignment(self.row, by=self.by, reason=reason)
        return gettext("The assignment is undone.")


class AssignmentAdmin(RecordAdmin):
    plural = _("assignments")
    list_display = (
        *("provider_id", "provider", "amount", "owner"),
        *("reason", "created_at", "undone_at"),
    )
    details = ("money_moved", "receiver", "assigned_by", "id")
    offers = (UndoAssignment,)

    @admin.display(description=_("subject"))
    def money_moved(self, row: Assignment) -> str:
        return subject_link(row.subject_id)

    @admin.display(description=_("see also"))
    def receiver(self, row: Assignment) -> str:
        return subject_link(row.owner_id)

    def name_of(self, row: Assignment) -> str:
        return row.provider_id

    def matches(self, terms: Terms) -> Q:
        return Q(id__in=terms.ids) | Q(subject_id__in=terms.ids) | Q(owner_id__in=terms.ids)

    def add_up(self, rows: Rows) -> Totals:
        """A sum would count money twice if it was assigned again after an undoing."""
        return Totals(rows.count())
