"""Approval by a second person: the limits, and approving or refusing what is above them."""

from functools import cached_property
from typing import Any, cast

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action, stale
from backoffice.base.amounts import parse_amount
from backoffice.base.destinations import destination_in_words
from backoffice.base.display import list_address, money, number
from backoffice.base.paging import Rows, sorted_apart
from backoffice.base.records import RecordAdmin
from backoffice.base.refusals import STALE_PAGE
from backoffice.base.secrecy import safe_text
from backoffice.base.totals import Totals
from backoffice.base.wording import words
from backoffice.pages.holds import accepted, holds
from backoffice.pages.operations import Withdrawing
from payments.models import ApprovalLimit, Operation, Payout, Refund
from payments.money import DIGITS
from payments.reasons import WaitingFor
from payments.services.actions import approvals
from payments.services.actions.outlook import total_of
from payments.services.dispatch import counted_beside

# A form takes no more than 1,000 fields.
MOST_TOGETHER = 500


class Answer(Action[Refund | Payout]):
    right = Right.MOVE_MONEY
    is_grave = True

    def is_offered(self) -> bool:
        # Its list loads `wait` with each row, so this makes no query.
        return bool(getattr(self.row, "wait", "") == WaitingFor.APPROVAL)

    @property
    def way_back(self) -> str:
        return f"{list_address(type(self.row))}?show=approval"


class Approve(Answer):
    name = "approve"
    title = _("Approve the payout")
    needs_reason = False
    noted_as = "staff.approve"

    def state(self) -> object:
        """A seller who has moved meanwhile is a reason to look again."""
        seller = self.row.seller if isinstance(self.row, Payout) else None
        return seller and destination_in_words(seller.provider, seller.destination)

    def consequences(self) -> list[str]:
        row = self.row
        line = gettext(
            "%(amount)s is sent to %(destination)s. Their other payouts of the same day come to "
            "%(others)s. This cannot be undone."
        )
        call = row.operations.filter(parameters__has_key="destination")[0]
        values = {
            "amount": money(row.amount, row.currency),
            "destination": destination_in_words(row.provider, call.parameters["destination"]),
            "others": money(counted_beside(row), row.currency),
        }
        return [line % values, *holds()]

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        approvals.approve([self.row], by=cast(User, self.request.user), reason=reason)
        return accepted(self, self.row, gettext("The payout is approved."))


class Refuse(Answer, Withdrawing):
    name = "refuse"
    title = _("Refuse the payout")

    def unsent_call(self) -> Operation:
        if (call := self.row.operations.filter(waiting_for=WaitingFor.APPROVAL).first()) is None:
            raise stale()
        return call


class ApproveTogether(Action[Any]):
    """The form posts the ids that it listed, so nothing that came later is approved with them."""

    name = "approve_payouts"
    title = _("Approve several payouts")
    right = Right.MOVE_MONEY
    is_grave = True
    needs_reason = False
    own_page_only = True
    # Each payout gets its own line.
    noted_as = "staff.approve"

    def among(self) -> Q:
        """The page of a group of payouts narrows this to its own."""
        return Q()

    @property
    def subject_id(self) -> str:
        return "approvals"

    @property
    def way_back(self) -> str:
        return super().way_back if self.row else f"{list_address(Payout)}?show=approval"

    @cached_property
    def waiting(self) -> Rows:
        return approvals.awaiting_approval(Payout.objects.filter(self.among()))

    @cached_property
    def listed(self) -> dict[str, Payout]:
        user = cast(User, self.request.user)
        others = approvals.not_asked_by(user, self.waiting).select_related("seller")
        oldest = sorted_apart(others, "created_at")[:MOST_TOGETHER]
        return {p.id: p for p in oldest if not p.retry_of_id or approvals.may_approve(user, p)}

    def is_offered(self) -> bool:
        return self.request.method == "POST" or self.waiting.exists()

    def consequences(self) -> list[str]:
        line = gettext(
            "Payouts listed here: %(total)s. Those that you leave ticked are sent, and no other. "
            "This cannot be undone."
        )
        lines = [line % {"total": words(total_of(list(self.listed.values())))}]
        if rest := self.waiting.count() - len(self.listed):
            line = gettext(
                "Waiting, but not listed: %(count)s. You cannot approve what you asked for, and "
                "a page holds the oldest %(most)s."
            )
            lines.append(line % {"count": number(rest), "most": number(MOST_TOGETHER)})
        return [*lines, *holds()]

    def fields(self) -> dict[str, forms.Field]:
        payouts = forms.MultipleChoiceField(
            label=_("Payouts"),
            choices=[(payout.id, self._line(payout)) for payout in self.listed.values()],
            initial=list(self.listed),
            widget=forms.CheckboxSelectMultiple,
            error_messages={
                "required": _("Tick at least one payout."),
                "invalid_choice": STALE_PAGE,
            },
        )
        return {"payouts": payouts}

    def _line(self, payout: Payout) -> str:
        name = self.admin.admin_of(Payout).name_of(payout)
        payee = f"{payout.name} ({payout.seller})"
        destination = destination_in_words(payout.provider, payout.destination)
        return safe_text(
            " · ".join([money(payout.amount, payout.currency), payee, destination, name])
        )

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        chosen = [self.listed[payout_id] for payout_id in dict.fromkeys(values["payouts"])]
        approvals.approve(chosen, by=cast(User, self.request.user), reason=reason)
        news = gettext("Payouts approved: %(total)s.") % {"total": words(total_of(chosen))}
        return " ".join([news, *holds()])


class SetApprovalLimit(Action[None]):
    name = "set_approval_limit"
    title = _("Set an approval limit")
    right = Right.ADMINISTER
    noted_as = "staff.set_approval_limit"
    subject_id = approvals.LIMITS_SUBJECT_ID

    @property
    def way_back(self) -> str:
        return list_address(ApprovalLimit)

    def consequences(self) -> list[str]:
        return [
            gettext(
                "A payout that takes a seller's total for 24 hours above this amount waits until "
                "someone in finance approves it. Whoever asked for it cannot approve it."
            ),
            gettext(
                "It applies to the payouts that are waiting too. Those that no longer need "
                "approval leave at once."
            ),
        ]

    def fields(self) -> dict[str, forms.Field]:
        currencies = [("", "–"), *((code, code) for code in sorted(DIGITS))]

        def check(typed: str) -> None:
            if (chosen := self.request.POST.get("currency", "")) in DIGITS:
                parse_amount(typed, chosen)

        amount = forms.CharField(
            validators=[check],
            label=_("Amount"),
            help_text=_("With 0, every payout needs approval. Leave it empty to remove the limit."),
            required=False,
            max_length=40,
            widget=forms.TextInput({"inputmode": "decimal", "autocomplete": "off"}),
        )
        currency = forms.ChoiceField(label=_("Currency"), choices=currencies)
        return {"currency": currency, "amount": amount}

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        currency, typed = values["currency"], values["amount"]
        amount = parse_amount(typed, currency) if typed else None
        approvals.set_approval_limit(currency, amount, by=self.by, reason=reason)
        if amount is None:
            return gettext("Payouts in %(currency)s need no approval.") % {"currency": currency}
        line = gettext("A seller's payouts above %(amount)s in 24 hours need approval.")
        return line % {"amount": money(amount, currency)}


class ApprovalLimitAdmin(RecordAdmin):
    plural = _("approval limits")
    list_display = ("currency", "amount")
    order_by = "currency"
    list_offers = (SetApprovalLimit,)

    def subject_id(self, row: ApprovalLimit | None) -> str:
        return approvals.LIMITS_SUBJECT_ID

    def add_up(self, rows: Rows) -> Totals:
        return Totals(rows.count())
