"""Payout runs: how each stands, what it did about each seller, and the retry of its failures."""

from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action, stale
from backoffice.base.display import badge, list_address, money, name_of, number
from backoffice.base.filtering import Statuses
from backoffice.base.paging import Rows
from backoffice.base.records import PAGE_SIZE, RecordAdmin
from backoffice.base.tables import Table
from backoffice.base.terms import Terms
from backoffice.base.wording import name_of_code, words
from backoffice.pages.approvals import ApproveTogether
from backoffice.pages.holds import holds
from backoffice.pages.run_start import StartRun, left_out_table, reason_text
from backoffice.pages.verdict import Verdict
from payments.models import Payout, PayoutRun, RunLine
from payments.reasons import WaitingFor
from payments.services.actions.runs import progress as stages
from payments.services.actions.runs.making import retry_run
from payments.services.actions.runs.plan import awaiting_retry
from payments.services.actions.runs.progress import (
    Progress,
    progress_of,
    to_retry,
    with_payouts,
    with_status,
)
from payments.services.actions.runs.schedules import SCHEDULE_PREFIX
from payments.services.base.installation import is_paused
from payments.services.intents.outgoing import STAFF_PREFIX
from payments.states import TransferStatus

Status = PayoutRun.Status

_STAGES = {
    stages.QUEUED: _("Waiting for their turn"),
    stages.UNREACHABLE: _("The provider could not be reached, and PayOnce keeps trying"),
    stages.UNKNOWN: _("Sent, with an unknown outcome that PayOnce is looking up"),
    stages.AT_PROVIDER: _("Sent, and not yet finished by the provider"),
}


class RetryRun(Action[PayoutRun]):
    name = "retry_run"
    title = _("Retry the failed payouts")
    right = Right.MOVE_MONEY
    is_grave = True
    own_page_only = True

    def is_offered(self) -> bool:
        return self.row.due_at is None and to_retry(self.row).count > 0

    def state(self) -> object:
        return to_retry(self.row)

    def consequences(self) -> list[str]:
        failures = to_retry(self.row)
        line = gettext(
            "Failed payouts: %(count)s, for %(amount)s in all. Each is retried once, to its "
            "seller's present destination, and for no more than the seller's balance."
        )
        amount = money(failures.amount, self.row.currency)
        return [line % {"count": number(failures.count), "amount": amount}, *holds()]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        if not retry_run(self.row, self.by):
            raise stale()
        return " ".join([gettext("The failed payouts are being retried."), *holds()])


class ApproveRun(ApproveTogether):
    def among(self) -> Q:
        return Q(run=self.row)


class PayoutRunAdmin(RecordAdmin):
    plural = _("payout runs")
    list_display = ("called", "standing", "merchant", "currency", "asked_by", "created_at")
    list_select_related = ("merchant",)
    details = ("minimum", "description", "stands_in_for", "id")
    offers = (RetryRun, ApproveRun)
    list_offers = (StartRun,)

    def get_queryset(self, request: HttpRequest) -> Rows:
        return with_status(super().get_queryset(request))

    def subject_id(self, row: PayoutRun | None) -> str:
        return row.id if row else "run:new"

    def matches(self, terms: Terms) -> Q:
        return terms.by_name

    def statuses(self) -> Statuses:
        return {value: (label, Q(status=value)) for value, label in Status.choices}

    def name_of(self, row: PayoutRun) -> str:
        """The references that we make are for machines."""
        last = row.reference.rpartition(":")[2]
        if row.reference.startswith(STAFF_PREFIX):
            return gettext("No. %(number)s, by hand") % {"number": last}
        return last if row.reference.startswith(SCHEDULE_PREFIX) else row.reference

    @admin.display(description=_("reference"))
    def called(self, run: PayoutRun) -> str:
        return self.name_of(run)

    @admin.display(description=_("status"))
    def standing(self, run: Any) -> str:
        return badge("" if run.status == Status.FINISHED else "pending", Status(run.status).label)

    def minimum(self, run: PayoutRun) -> str:
        return money(run.minimum, run.currency) if run.minimum else ""

    @admin.display(description=_("also pays these missed periods"))
    def stands_in_for(self, run: PayoutRun) -> str:
        return ", ".join(reference.rpartition(":")[2] for reference in run.missed)

    def record_context(self, request: HttpRequest, row: PayoutRun) -> dict[str, Any]:
        progress, lines = progress_of(row), self.admin_of(RunLine)
        all_lines = f"{list_address(RunLine)}?q={row.id}"
        failures = awaiting_retry(Payout.objects.filter(run=row)).values("seller")
        its_lines = lines.get_queryset(request).filter(run=row).order_by("id")

        def some(rows: Rows, count: int, title: object, more: str) -> Table:
            more = more if count > PAGE_SIZE else ""
            return lines.table(request, rows[:PAGE_SIZE], title, without=["of_run"], more=more)

        tables = [
            _payouts_table(progress, row.currency),
            some(
                its_lines.filter(seller__in=failures),
                progress.to_retry.count,
                _("Failed, and not yet retried"),
                f"{all_lines}&status=failed",
            ),
            left_out_table(progress.left_out, row.currency, f"{all_lines}&status=left_out"),
            some(its_lines, progress.sellers_done, capfirst(_("sellers")), all_lines),
        ]
        verdict = _verdict(row, progress)
        return super().record_context(request, row) | {"tables": tables, "verdict": verdict}


def _verdict(run: Any, progress: Progress) -> Verdict:
    paid, failed = (progress.payouts[s] for s in (TransferStatus.SUCCEEDED, TransferStatus.FAILED))
    if run.status == Status.PREPARING:
        line = gettext("Preparing: %(done)s of %(all)s sellers done")
        done, everyone = progress.sellers_done, progress.sellers_done + progress.sellers_to_come
    else:
        line = gettext("Payouts that have succeeded: %(done)s of %(all)s, for %(amount)s")
        done, everyone = paid.count, sum(each.count for each in progress.payouts.values())
    amount = money(paid.amount, run.currency)
    notes = [] if run.status == Status.FINISHED else holds()
    if run.prepared_at and run.due_at:
        notes.append(gettext("The failed payouts are being retried."))
    elif later := failed.count - progress.to_retry.count:
        carried = gettext("Failed payouts that a later payout has taken over: %(count)s.")
        notes.append(carried % {"count": number(later)})
    finished = "good" if everyone and not failed.count else "plain"
    tone = finished if run.status == Status.FINISHED else "waiting"
    headline = line % {"done": number(done), "all": number(everyone), "amount": amount}
    return Verdict("bad" if progress.to_retry.count else tone, headline, notes)


def _payouts_table(progress: Progress, currency: str) -> Table:
    groups: list[tuple[object, stages.Tally]] = [
        (TransferStatus(status).label, progress.payouts[status])
        for status in (TransferStatus.SUCCEEDED, TransferStatus.FAILED)
    ]
    groups += [(_stage_text(stage), each) for stage, each in progress.waiting.items()]
    return Table(
        _("Progress"),
        [_("Status"), _("Payouts"), _("Amount")],
        [[name, number(n.count), money(n.amount, currency)] for name, n in groups if n.count],
    )


def _stage_text(stage: str) -> object:
    if stage in _STAGES:
        return _STAGES[stage]
    reason = "seller_pause" if stage == WaitingFor.PAUSE and not is_paused() else stage
    return gettext("Not sent yet, because %(reason)s") % {"reason": name_of_code("waiting", reason)}


class RunLineAdmin(RecordAdmin):
    plural = _("sellers in runs")
    list_display = ("called", "of_run", "available", "amount", "outcome", "why")
    list_select_related = ("run",)
    details = ("seller",)
    order_by = "id"

    def get_queryset(self, request: HttpRequest) -> Rows:
        return with_payouts(super().get_queryset(request))

    def subject_id(self, row: RunLine) -> str:
        return f"run_line:{row.pk}"

    def statuses(self) -> Statuses:
        paid: Statuses = {value: (name, Q(status=value)) for value, name in TransferStatus.choices}
        return paid | {"left_out": (_("Left out"), Q(amount=0))}

    @admin.display(description=_("seller"))
    def called(self, line: RunLine) -> str:
        return name_of(line.seller)

    @admin.display(description=_("payout run"))
    def of_run(self, line: RunLine) -> str:
        address = reverse("admin:payments_payoutrun_change", args=[line.run_id])
        return format_html(
            '<a href="{}">{}</a>', address, self.admin_of(PayoutRun).name_of(line.run)
        )

    def available(self, line: RunLine) -> str:
        return money(line.available, line.currency)

    @admin.display(description=_("payout"))
    def outcome(self, line: Any) -> str:
        if not line.payout:
            return badge("", _("Left out"))
        address = reverse("admin:payments_payout_change", args=[line.payout])
        status = badge(line.status, TransferStatus(line.status).label)
        return format_html('<a href="{}">{}</a>', address, status)

    @admin.display(description=_("Why"))
    def why(self, line: Any) -> object:
        if line.status != TransferStatus.FAILED:
            return reason_text(line.reason)
        cause = capfirst(name_of_code("failure", line.failure_code))
        return f"{cause}. {words(line.not_retried)}".strip()
