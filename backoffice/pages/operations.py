"""Provider calls: deciding those whose outcome is unknown, and holding those that send money."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base import display
from backoffice.base.actions import Action
from backoffice.base.paging import Rows
from backoffice.base.records import RecordAdmin
from backoffice.base.subjects import subject_link
from backoffice.base.tables import Table
from backoffice.base.terms import Terms
from backoffice.base.timeline import CALLS
from backoffice.base.wording import words
from backoffice.pages.orders import AskProvider
from payments.models import Case, Operation
from payments.services.actions import pause, resolutions
from payments.services.actions.outlook import outlook_on_resuming, what_became_of
from payments.services.base.installation import is_paused
from payments.services.intents.operations import MOVES_MONEY, is_unsent, unknown
from payments.services.sync import check_transfer, fetch_operation
from payments.states import UNRESOLVED, OperationStatus, TransferStatus


class AskAboutOperation(AskProvider):
    def is_offered(self) -> bool:
        return self.row.status in UNRESOLVED

    def ask(self) -> str:
        if transfer := self.row.refund or self.row.payout:
            check_transfer(transfer, self.by)
        else:
            fetch_operation(self.row, self.by)
        if unknown(Operation.objects.filter(id=self.row.id)).exists():
            return gettext("The provider's answer does not show it. Its outcome is still unknown.")
        return ""


class Decision(Action[Operation]):
    right = Right.MOVE_MONEY
    is_grave = True
    calls_provider = True
    own_page_only = True

    def is_offered(self) -> bool:
        return self.row.status == OperationStatus.UNKNOWN and self.row.kind in MOVES_MONEY


class Identify(Decision):
    name = "identify"
    title = _("Resolve: it happened")
    noted_as = "staff.identify"

    def consequences(self) -> list[str]:
        return [
            gettext(
                "Use this when you have found the refund or payout in the provider's dashboard. "
                "PayOnce reads it there, and books it as this one only if its amount, currency "
                "and destination match. Nothing is sent."
            )
        ]

    def fields(self) -> dict[str, forms.Field]:
        return {"provider_id": forms.CharField(label=_("Provider's reference"), max_length=200)}

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        provider_id = Terms(values["provider_id"]).text
        transfer = resolutions.identify_object(self.row, provider_id, by=self.by, reason=reason)
        news = words(what_became_of(transfer))
        return self.warn(news) if transfer.status == TransferStatus.FAILED else news


class DeclareNeverHappened(Decision):
    name = "never_happened"
    title = _("Resolve: it never happened")
    noted_as = "staff.never_happened"

    def consequences(self) -> list[str]:
        earliest = display.moment_text(resolutions.cooled_off_at(self.row))
        return [
            gettext(
                "PayOnce looks once more. If it finds nothing, it marks the refund or payout as "
                "failed, and its money can be sent again."
            ),
            gettext(
                "If you are wrong, the money may leave twice. Check the provider's dashboard, or "
                "ask its support, first."
            ),
            gettext("This is allowed from %(when)s.") % {"when": earliest},
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        resolutions.declare_never_happened(self.row, by=self.by, reason=reason)
        return gettext("It is marked as failed, and its money is no longer reserved.")


class Withdrawing(Action[Any]):
    """Failing a refund or a payout that has not left: from its call, or by refusing approval."""

    right = Right.MOVE_MONEY
    is_grave = True
    calls_provider = True
    noted_as = "staff.withdraw"

    def unsent_call(self) -> Operation:
        raise NotImplementedError

    def consequences(self) -> list[str]:
        return [
            gettext(
                "This refund or payout has not left yet, and never will. It is marked as failed, "
                "the shop is told, and its money can be sent again."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        resolutions.withdraw_unsent(self.unsent_call(), by=self.by, reason=reason)
        return gettext("It is marked as failed, and its money is no longer reserved.")


class Withdraw(Withdrawing):
    name = "withdraw"
    title = _("Withdraw it")
    own_page_only = True
    row: Operation

    def is_offered(self) -> bool:
        return is_unsent(self.row)

    def unsent_call(self) -> Operation:
        return self.row


class Switch(Action[None]):
    subject_id = pause.SUBJECT_ID


class Pause(Switch):
    name = "pause"
    title = _("Pause outgoing money")
    right = Right.OPERATE
    is_grave = True
    noted_as = "staff.pause"

    def is_offered(self) -> bool:
        return not is_paused()

    def consequences(self) -> list[str]:
        return [
            gettext(
                "Refunds and payouts are still accepted, but none is sent until someone in "
                "finance resumes. Customers can still pay."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        news = gettext("Outgoing money is paused. Calls that had already left: %(count)s.")
        return news % {"count": pause.pause(self.by, reason)}


class Resume(Switch):
    name = "resume"
    title = _("Resume outgoing money")
    right = Right.MOVE_MONEY
    is_grave = True
    noted_as = "staff.resume"

    def is_offered(self) -> bool:
        return is_paused()

    def consequences(self) -> list[str]:
        return [
            gettext("The pause ends. This is what then becomes of the refunds and payouts."),
            *map(words, outlook_on_resuming()),
            gettext(
                "Each is checked with its provider once more before it leaves. "
                "The pause also ends for those asked for since this page was opened."
            ),
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        pause.resume(self.by, reason)
        # No worker has sent any yet, since this transaction has not committed.
        return " ".join([gettext("The pause has ended."), *map(words, outlook_on_resuming())])


def _unresolved(operations: Rows) -> Rows:
    return operations.filter(due_at__isnull=False)


class OperationAdmin(RecordAdmin):
    plural = _("provider calls")
    list_display = ("call", "status", "amount", "provider", "order", "created_at")
    list_select_related = ("order",)
    details = ("about", "sends", "first_sent_at", "last_sent_at", "last_error", "id", "parameters")
    titles = {"parameters": _("parameters")}
    filters = {
        "unknown": (_("Unknown outcomes"), unknown),
        "unfinished": (_("Unfinished"), _unresolved),
    }
    offers = (AskAboutOperation, Identify, DeclareNeverHappened, Withdraw)
    list_offers = (Pause, Resume)

    @admin.display(description=_("call"))
    def call(self, operation: Operation) -> str:
        return self.name_of(operation)

    @admin.display(description=_("amount"))
    def amount(self, operation: Operation) -> str:
        terms = operation.parameters
        return display.money(terms["amount"], terms["currency"]) if "amount" in terms else ""

    @admin.display(description=_("subject"))
    def about(self, operation: Operation) -> str:
        return subject_link(operation.subject_id)

    def last_error(self, operation: Operation) -> str:
        return words(operation.last_error)

    def name_of(self, row: Operation) -> str:
        return str(CALLS.get(row.kind, row.kind))

    def subject_id(self, row: Operation) -> str:
        return row.subject_id

    def matches(self, terms: Terms) -> Q:
        return Q(id__in=terms.uuids)

    def related(self, request: HttpRequest, row: Operation) -> list[Table]:
        return [self.admin_of(Case).latest(request, Q(subject_id=row.subject_id))]
