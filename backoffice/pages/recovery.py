"""Recovery: what a restore made us forget, and letting money leave again."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base import display
from backoffice.base.actions import Action
from backoffice.base.records import RecordAdmin
from backoffice.base.secrecy import safe_text
from backoffice.base.tables import Table
from backoffice.base.wording import name_of_code, words
from backoffice.pages.verdict import Verdict
from payments.models import Payment, Payout, Recovery, Refund
from payments.services.actions import recovery as recoveries
from payments.services.actions.outlook import total_of
from payments.services.base.installation import is_paused

# A table's title counts them all, and `payonce recovery` lists them all.
MOST_ROWS = 200


class CheckLists(Action[Recovery]):
    name = "check_lists"
    title = _("Read the unchecked lists again")
    right = Right.OPERATE
    needs_reason = False
    calls_provider = True
    own_page_only = True

    def is_offered(self) -> bool:
        return self.row.ended_at is None and bool(recoveries.unchecked(self.row))

    def consequences(self) -> list[str]:
        return [gettext("PayOnce reads them now, and records what it finds. Nothing is sent.")]

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        recoveries.check_lists_again(self.row)
        if recoveries.unchecked(self.row):
            return self.warn(gettext("Some lists still cannot be read. This page says why."))
        return gettext("Every list has been read.")


class EndRecovery(Action[Recovery]):
    name = "end_recovery"
    title = _("End the recovery")
    right = Right.MOVE_MONEY
    is_grave = True
    calls_provider = True
    noted_as = "staff.end_recovery"
    own_page_only = True

    def is_offered(self) -> bool:
        if self.row.ended_at:
            return False
        needs_a_person = self.row.is_restore and not self.row.accepted_at
        return needs_a_person or any(each.tries for each in recoveries.unchecked(self.row))

    def state(self) -> object:
        # Not what will leave: at a busy shop that grows by the second, with honest requests.
        found = recoveries.found_money(self.row)
        unchecked = [each.provider for each in recoveries.unchecked(self.row)]
        return self.row.noticed_at, len(found.matched) + len(found.to_repeat), str(unchecked)

    def consequences(self) -> list[str]:
        held, found = recoveries.forecast(), recoveries.found_money(self.row)
        lines = [
            gettext("Refunds and payouts that will be sent: %(sum)s.") % {"sum": _sum(held.sent)}
        ]
        if held.recalculated:
            line = gettext(
                "Automatic payouts that will be replaced by what is owed, at the seller's present "
                "destination: %(sum)s."
            )
            lines.append(line % {"sum": _sum(held.recalculated)})
        lines.append(
            gettext("New refunds and payouts will be sent too. Unpaid orders will expire again.")
        )
        if found.to_repeat:
            line = gettext(
                "Found money whose request the shop has not repeated: %(sum)s. "
                "It stays counted, and keeps its case."
            )
            lines.append(line % {"sum": _sum(found.to_repeat)})
        if recoveries.unchecked(self.row):
            lines.append(
                gettext(
                    "Where a list is unchecked, what waits now may already have been sent. It "
                    "leaves only if a repeat is harmless, and otherwise becomes a case."
                )
            )
        if is_paused():
            lines.append(
                gettext("Outgoing money is also paused. Nothing leaves until it is resumed.")
            )
        return lines

    def fields(self) -> dict[str, forms.Field]:
        if not (missing := recoveries.unchecked(self.row)):
            return {}
        line = gettext(
            "Go on without the unchecked lists of %(providers)s. "
            "Money that they hide could be sent again."
        )
        names = ", ".join(display.provider_title(each.provider) for each in missing)
        return {
            "waive_lists": forms.BooleanField(label=line % {"providers": names}, required=False)
        }

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        waive = values.get("waive_lists", False)
        if recoveries.end_recovery(self.row, by=self.by, reason=reason, waive_lists=waive):
            return gettext("The recovery has ended.")
        return gettext("The recovery will end once the lists have been read a last time.")


def _sum(rows: Sequence[Payment | Refund | Payout]) -> str:
    return words(total_of(rows))


def verdict_on_recovery(recovery: Recovery) -> Verdict:
    if recovery.ended_at:
        return Verdict("good", gettext("This recovery has ended"))
    held = gettext("Refunds, payouts and expiry wait. Customers can still pay.")
    if not recovery.is_restore or recovery.accepted_at:
        ending = gettext("This ends by itself, unless the lists show money that we have forgotten.")
        return Verdict("waiting", gettext("Catching up with the providers"), [held, ending])
    steps = gettext(
        "Have the shop repeat what it asked since the backup, changes to sellers included. "
        "Then finance ends the recovery."
    )
    return Verdict("bad", gettext("The database has been restored"), [held, steps])


class RecoveryAdmin(RecordAdmin):
    plural = _("recoveries")
    list_display = ("created_at", "cause", "records_end_at", "ended_at")
    order_by = "-id"
    offers = (CheckLists, EndRecovery)

    @admin.display(description=_("first sign"))
    def cause(self, recovery: Recovery) -> str:
        return recovery.get_sign_display()

    def name_of(self, row: Recovery) -> str:
        return str(row.pk)

    def subject_id(self, row: Recovery) -> str:
        return str(row)

    def record_context(self, request: HttpRequest, row: Recovery) -> dict[str, Any]:
        return super().record_context(request, row) | {"verdict": verdict_on_recovery(row)}

    def related(self, request: HttpRequest, row: Recovery) -> list[Table]:
        found = recoveries.found_money(row)
        tables = [
            _lists(row),
            _money(_("Found, and waiting for the shop to repeat its request"), found.to_repeat),
            _money(_("Found, and matched"), found.matched),
        ]
        if row.ended_at is None:
            held = recoveries.forecast()
            tables += [
                _money(_("To be sent when the recovery ends"), held.sent),
                _money(
                    _("To be replaced by what is owed, at the present destination"),
                    held.recalculated,
                ),
                _money(_("Not to be sent, or waiting for something else"), held.not_sent),
            ]
        return tables


def _lists(recovery: Recovery) -> Table:
    rows = []
    for each in recovery.catch_ups.order_by("provider"):
        causes = [
            gettext("%(list)s: %(cause)s")
            % {"list": name_of_code("list", kind), "cause": words(cause)}
            for kind, cause in each.causes.items()
        ]
        if each.not_checked:
            standing = display.badge("failed", _("Not checked"))
        else:
            standing = (
                display.badge("done", _("Checked"))
                if each.read_at
                else display.badge("pending", _("Not read yet"))
            )
        read_at = display.moment(each.read_at) if each.read_at else "–"
        rows.append(
            [display.provider_title(each.provider), standing, read_at, " · ".join(causes) or "–"]
        )
    headers = [_("Provider"), _("Status"), _("Last checked"), _("Cause")]
    return Table(_("The providers' lists"), headers, rows)


def _money(title: object, rows: Sequence[Payment | Refund | Payout]) -> Table:
    kinds = {Payment: _("Payment"), Refund: _("Refund"), Payout: _("Payout")}
    headers = [
        _("Kind"),
        _("Amount"),
        _("Provider"),
        _("Order or seller"),
        _("Provider's reference"),
    ]
    cells = []
    for row in rows[:MOST_ROWS]:
        owner = row.seller if isinstance(row, Payout) else row.order
        cells.append(
            [
                display.link(row, kinds[type(row)]),
                display.money(row.amount, row.currency),
                display.provider_title(row.provider),
                display.link(owner) if owner else "–",
                safe_text(row.provider_id) or "–",
            ]
        )
    return Table(f"{title} · {_sum(rows)}", headers, cells)
