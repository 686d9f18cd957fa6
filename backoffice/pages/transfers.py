"""Refunds and payouts."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action, stale
from backoffice.base.destinations import destination_in_words
from backoffice.base.display import money, provider_title
from backoffice.base.paging import Rows
from backoffice.base.records import RecordAdmin
from backoffice.base.tables import Table
from backoffice.base.terms import Terms
from backoffice.base.wording import name_of_code, words
from backoffice.pages.approvals import Approve, ApproveTogether, Refuse
from backoffice.pages.holds import accepted, holds
from backoffice.pages.orders import AskProvider
from payments.models import Case, DestinationChange, Operation, Payout, Refund, Seller
from payments.reasons import IN_DOUBT, Failure, WaitingFor
from payments.representations import with_transfer_details
from payments.services.actions.approvals import awaiting_approval
from payments.services.actions.outlook import why_it_waits
from payments.services.actions.payouts import retry_amount, retry_payout
from payments.services.actions.refunds import retry_refund
from payments.services.actions.resolutions import declare_failure_final
from payments.services.base.locks import lock_payout
from payments.services.dispatch import change_behind
from payments.services.intents.operations import unknown
from payments.services.intents.outgoing import reason_of
from payments.services.sync import check_transfer


def destination_text(row: Seller | Refund | Payout) -> str:
    return destination_in_words(row.provider, row.destination or {})


class AskAboutTransfer(AskProvider):
    def is_offered(self) -> bool:
        return bool(self.row.origin != Refund.Origin.EXTERNAL)

    def ask(self) -> str:
        check_transfer(self.row, self.by)
        if unknown(self.row.operations.all()).exists():
            return gettext("The provider's answer does not show it. Its outcome is still unknown.")
        return ""


class DeclareFailureFinal(Action[Refund]):
    name = "failure_final"
    title = _("Declare the failure final")
    right = Right.MOVE_MONEY
    is_grave = True
    calls_provider = True
    noted_as = "staff.failure_final"

    def is_offered(self) -> bool:
        return self.row.may_revive

    def consequences(self) -> list[str]:
        line = gettext(
            "%(amount)s becomes refundable again. Do this only once %(provider)s has confirmed "
            "that it will not try this refund again, or the customer could be repaid twice."
        )
        amount = money(self.row.amount, self.row.currency)
        return [line % {"amount": amount, "provider": provider_title(self.row.provider)}]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        declare_failure_final(self.row, by=self.by, reason=reason)
        return gettext("Its amount is no longer reserved.")


def _awaits_retry(row: Refund | Payout) -> bool:
    # Not `paid_meanwhile`: the try that went through can still fail, and has had its one retry.
    replaced = row.failure_code in (Failure.MERGED, Failure.SUPERSEDED)
    return not (row.reserved or replaced or hasattr(row, "retry"))


def waiting_text(row: Refund | Payout) -> str:
    reason = row.operations.exclude(waiting_for="").values_list("waiting_for", flat=True).first()
    return words(why_it_waits(row, reason)) if reason else ""


class RetryRefund(Action[Refund]):
    name = "retry_refund"
    title = _("Retry the refund")
    right = Right.MOVE_MONEY
    is_grave = True

    def is_offered(self) -> bool:
        # These need a person's own judgement, and a new refund.
        withheld = self.row.failure_code in (Failure.KEPT_PAYMENT_NOT_INTACT, *IN_DOUBT)
        is_ours = self.row.order_id is not None and self.row.was_asked_for
        return _awaits_retry(self.row) and is_ours and not withheld

    def consequences(self) -> list[str]:
        line = gettext(
            "%(provider)s is asked again to send %(amount)s back to the customer. It is not sent "
            "if an equal refund has been asked for since this one failed."
        )
        amount = money(self.row.amount, self.row.currency)
        return [
            line % {"amount": amount, "provider": provider_title(self.row.provider)},
            gettext("A failed refund has only one retry. This cannot be undone."),
            *holds(refunds_at=self.row.provider),
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        successor, created = retry_refund(self.row, self.by)
        if not created:
            raise stale()
        return accepted(self, successor, gettext("The new refund is accepted."))


def _terms_of_retry(payout: Payout) -> tuple[int, str]:
    """Its amount, which can follow the seller's balance, and the seller's present destination."""
    return retry_amount(payout), destination_text(payout.seller) if payout.seller else ""


class RetryPayout(Action[Payout]):
    name = "retry_payout"
    title = _("Retry the payout")
    right = Right.MOVE_MONEY
    is_grave = True

    def is_offered(self) -> bool:
        return _awaits_retry(self.row) and self.row.seller is not None

    @cached_property
    def shown(self) -> tuple[int, str]:
        """Read once: what matched the page is what is checked again under the seller's lock."""
        return _terms_of_retry(self.row)

    def state(self) -> object:
        return self.shown

    def consequences(self) -> list[str]:
        line = gettext(
            "A new payout of %(amount)s goes to the seller's present destination: %(destination)s."
        )
        amount, destination = self.shown
        return [
            line % {"amount": money(amount, self.row.currency), "destination": destination},
            gettext("A failed payout has only one retry. This cannot be undone."),
            *holds(),
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        if _terms_of_retry(lock_payout(self.row)) != self.shown:
            raise stale()
        successor, created = retry_payout(self.row, self.by)
        if not created:
            raise stale()
        return accepted(self, successor, gettext("The new payout is under way."))


class TransferAdmin(RecordAdmin):
    titles = {"payment": _("payment"), "retry_of": _("retry of")}

    def get_queryset(self, request: HttpRequest) -> Rows:
        return with_transfer_details(super().get_queryset(request))

    @admin.display(description=_("waiting for"))
    def waiting(self, row: Refund | Payout) -> str:
        if row.may_revive:
            return gettext("The provider may try it again, so its amount stays reserved.")
        return waiting_text(row)

    def failure_code(self, row: Refund | Payout) -> str:
        return name_of_code("failure", row.failure_code)

    def matches(self, terms: Terms) -> Q:
        ids = [kind.id_for(marker) for marker in terms.uuids for kind in (Refund, Payout)]
        return terms.by_name | terms.at_provider | Q(id__in=ids)

    def related(self, request: HttpRequest, row: Refund | Payout) -> list[Table]:
        return [
            self.admin_of(Case).latest(request, Q(subject_id=row.id)),
            self.admin_of(Operation).latest(request, Q(**{self.opts.model_name: row})),
            self.latest(request, Q(retry_of=row)),
        ]


_DETAILS = ("waiting", "retry_of", "provider_id", "origin", "failure_code", "merchant", "id")


class RefundAdmin(TransferAdmin):
    plural = _("refunds")
    list_display = ("reference", "status", "amount", "provider", "order", "created_at")
    list_select_related = ("order", "retry")
    details = ("reason", "payment", "destination", "repaid_by", *_DETAILS)
    filters = {"approval": (_("Refunds to approve"), awaiting_approval)}
    offers = (AskAboutTransfer, DeclareFailureFinal, RetryRefund, Approve, Refuse)

    def destination(self, refund: Refund) -> str:
        return destination_text(refund) if refund.by_payout else ""

    def reason(self, refund: Refund) -> str:
        return words(reason_of(refund))


class PayoutAdmin(TransferAdmin):
    plural = _("payouts")
    list_display = ("reference", "status", "amount", "seller", "provider", "created_at")
    list_select_related = ("seller", "retry")
    details = ("name", "destination", "description", "order", "run", *_DETAILS)
    filters = {"approval": (_("Payouts to approve"), awaiting_approval)}
    offers = (AskAboutTransfer, RetryPayout, Approve, Refuse)
    list_offers = (ApproveTogether,)

    def related(self, request: HttpRequest, row: Any) -> list[Table]:
        change = change_behind(row) if row.wait == WaitingFor.NEW_DESTINATION else None
        changes = (
            [self.admin_of(DestinationChange).latest(request, Q(id=change.id))] if change else []
        )
        return [*changes, *super().related(request, row)]

    def destination(self, payout: Payout) -> str:
        return destination_text(payout)
