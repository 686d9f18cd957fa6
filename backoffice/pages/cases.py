"""Cases: what the system could not decide."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.display import badge, provider_title
from backoffice.base.records import RecordAdmin
from backoffice.base.subjects import subject_link
from backoffice.base.tables import Table
from backoffice.base.terms import Terms
from backoffice.base.timeline import source_name
from backoffice.base.wording import name_of_code, words
from payments.models import Case, Dispute, Operation, Payment, Payout, Refund, Seller
from payments.services.actions.cases import close_case
from payments.services.actions.resolutions import record_dispute_result

Kind = Case.Kind

ADVICE = {
    Kind.UNKNOWN_OUTCOME: _(
        "Look for it in the provider's dashboard, then open the call below and resolve it: it "
        "happened, or it never did. Until then, do not send the money another way."
    ),
    Kind.SURPLUS: _(
        "PayOnce returns a surplus by itself when that is safe. If no refund is pending below, "
        "finance must check that the customer was not already repaid, then refund this payment, "
        "or repay it by other means and book that."
    ),
    Kind.WRONG_AMOUNT: _(
        "This payment pays nothing, and PayOnce does not return it by itself. Finance must refund "
        "it, or repay it by other means and book that. Until then the customer must not pay again."
    ),
    Kind.UNMATCHED: _(
        "Money moved at the provider without a request of ours. Find out who moved it and why. "
        "Finance can then say whose it is, on the page “Unmatched money”."
    ),
    Kind.LATE_FAILURE: _(
        "It failed after it was accepted. Check with the provider before it is sent again."
    ),
    Kind.TURNED_UP: _(
        "Money that was given up for lost did move. Check whether it was also sent a second time."
    ),
    Kind.FAILED_PAYOUT: _("Check the seller's destination, then retry the payout."),
    Kind.FAILED_REFUND: _(
        "Check that no other refund has replaced it. Then retry it or refund the order again, or "
        "repay the customer by other means and book that."
    ),
    Kind.DISPUTE: _(
        "Answer it in the provider's dashboard. The case ends with the dispute. If PayOnce "
        "cannot read the result there, record it here."
    ),
    Kind.FUNDS: _(
        "Top up this account at the provider. The payouts then leave, oldest first, and this "
        "case closes by itself."
    ),
    Kind.RESTORE: _("Open the recovery from the home page. This case closes when that ends."),
    Kind.DIFFERENCE: _("Our books and the provider's differ. Compare with its dashboard."),
    Kind.ATTENTION: _("Something is waiting at the provider. See its dashboard."),
}
# Two more matters are filed as a wrong amount.
_OTHER_TERMS = _(
    "Finance must settle the difference with the provider, then resolve the call below. Until "
    "then, do not send the money another way."
)
_REPAID_TOO_MUCH = _(
    "Finance must compare with the provider's dashboard, and recover the excess from the customer."
)


class CloseCase(Action[Case]):
    name = "close_case"
    title = _("Close the case")
    right = Right.OPERATE
    noted_as = "staff.close_case"
    own_page_only = True

    def is_offered(self) -> bool:
        return self.row.closed_at is None and self.row.kind != Kind.FUNDS

    def consequences(self) -> list[str]:
        return [gettext("The case leaves the home page for good. Closing it moves no money.")]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        close_case(self.row, by=self.by, reason=reason)
        return gettext("The case is closed.")


class RecordDisputeResult(Action[Case]):
    name = "dispute_result"
    title = _("Record the dispute's result")
    right = Right.MOVE_MONEY
    is_grave = True
    calls_provider = True
    noted_as = "staff.dispute_result"
    own_page_only = True

    def is_offered(self) -> bool:
        case = self.row
        of_a_dispute = case.subject_id.startswith(Dispute.id_prefix) and case.order_id is not None
        return case.kind == Kind.DISPUTE and case.closed_at is None and of_a_dispute

    def consequences(self) -> list[str]:
        return [
            gettext(
                "PayOnce asks the provider first. Use this only if its dashboard shows a result "
                "that PayOnce cannot read."
            ),
            gettext(
                "If it is won, its amount can be refunded and paid to sellers again. If it is "
                "lost, its amount is booked as gone back to the customer. The shop is told."
            ),
        ]

    def fields(self) -> dict[str, forms.Field]:
        choices = [("", "–"), ("won", _("Won")), ("lost", _("Lost"))]
        return {"result": forms.ChoiceField(label=_("Result"), choices=choices)}

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        dispute = Dispute.objects.get(id=self.row.subject_id)
        if record_dispute_result(dispute, won=values["result"] == "won", by=self.by, reason=reason):
            return gettext("The result is recorded.")
        return gettext("The dispute has already ended. Its timeline shows the result.")


class CaseAdmin(RecordAdmin):
    plural = _("cases")
    list_display = ("matter", "standing", "detail", "order", "created_at")
    list_select_related = ("order",)
    order_by = "-id"
    details = ("advice", "subject", "closed_at", "closed_by", "resolution")
    filters = {
        "open": (_("Open cases"), lambda cases: cases.filter(closed_at=None).order_by("created_at"))
    }
    offers = (CloseCase, RecordDisputeResult)

    @admin.display(description=_("kind"))
    def matter(self, case: Case) -> str:
        return case.get_kind_display()

    @admin.display(description=_("status"))
    def standing(self, case: Case) -> str:
        return badge("done", _("Closed")) if case.closed_at else badge("pending", _("Open"))

    @admin.display(description=_("what to do"))
    def advice(self, case: Case) -> str:
        if case.closed_at:
            return ""
        if case.kind == Kind.WRONG_AMOUNT and not case.subject_id.startswith(Payment.id_prefix):
            return str(_OTHER_TERMS)
        # Its occasion is then the amount that has gone back.
        if case.kind == Kind.WRONG_AMOUNT and case.occasion.isdigit():
            return str(_REPAID_TOO_MUCH)
        return str(ADVICE[Kind(case.kind)])

    def detail(self, case: Case) -> str:
        return words(case.detail)

    def resolution(self, case: Case) -> str:
        return words(case.resolution)

    def closed_by(self, case: Case) -> str:
        return source_name(case.closed_by)

    @admin.display(description=_("subject"))
    def subject(self, case: Case) -> str:
        owner, _colon, name = case.subject_id.partition(":")
        if case.kind == Kind.RESTORE:
            return " ".join([gettext("recovery"), name])
        if case.kind == Kind.DIFFERENCE and name:
            name = name_of_code("list", name)
        if name:
            return f"{provider_title(owner)} · {name}"
        return subject_link(case.subject_id) or case.subject_id

    def name_of(self, row: Case) -> str:
        return str(row.pk)

    def subject_id(self, row: Case) -> str:
        return row.subject_id

    def matches(self, terms: Terms) -> Q:
        return Q(subject_id__in=[*terms.ids, *terms.spellings])

    def related(self, request: HttpRequest, row: Case) -> list[Table]:
        name = row.subject_id
        calls = Q(refund_id=name) | Q(payout_id=name) | Q(payment_id=name)
        return [
            self.admin_of(Payment).latest(request, Q(id=name)),
            self.admin_of(Refund).latest(request, Q(id=name) | Q(payment_id=name)),
            *(self.admin_of(m).latest(request, Q(id=name)) for m in (Payout, Seller)),
            self.admin_of(Operation).latest(request, calls),
        ]
