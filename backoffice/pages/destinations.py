"""Sellers' changes of destination, which finance approves or refuses while payouts wait."""

from typing import Any, cast

from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import F, Q
from django.db.models.functions import Now
from django.http import HttpRequest
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.destinations import destination_in_words
from backoffice.base.display import address_of, badge, moment
from backoffice.base.filtering import Statuses
from backoffice.base.paging import Rows
from backoffice.base.records import RecordAdmin
from backoffice.base.tables import Table
from backoffice.base.wording import actor_name
from backoffice.pages.holds import holds
from payments.models import DestinationChange, Payout
from payments.services.actions.destinations import approve_destination, refuse_destination
from payments.states import TransferStatus

Outcome = DestinationChange.Outcome

# Each status, with the status whose colour it takes.
_STANDINGS = {
    "waiting": ("pending", pgettext_lazy("change", "Waiting")),
    "over": ("", pgettext_lazy("change", "The wait is over")),
    "return": ("", pgettext_lazy("change", "Undoes a change")),
    Outcome.APPROVED: ("done", pgettext_lazy("change", "Approved")),
    Outcome.REFUSED: ("refused", pgettext_lazy("change", "Refused")),
    Outcome.REPLACED: ("", pgettext_lazy("change", "Replaced while it waited")),
}


def _waits(change: Any) -> bool:
    return bool(change.waits_at(change.now))


class Answer(Action[DestinationChange]):
    right = Right.MOVE_MONEY
    is_grave = True

    def is_offered(self) -> bool:
        return _waits(self.row)

    def state(self) -> object:
        """After a restore, its id can be another change's."""
        return self.row.seller_id, self.row.provider, self.row.destination

    @property
    def way_back(self) -> str:
        return address_of(self.row.seller)

    @property
    def places(self) -> dict[str, str]:
        row = self.row
        return {
            "new": destination_in_words(row.provider, row.destination),
            "old": destination_in_words(row.previous_provider, row.previous_destination),
        }


class ApproveDestination(Answer):
    name = "approve_destination"
    title = _("Approve the new destination")
    noted_as = "staff.approve_destination"

    def consequences(self) -> list[str]:
        line = gettext(
            "Payouts to %(new)s stop waiting for this change. First confirm it with the seller, "
            "through a contact that you already had."
        )
        return [line % self.places, *holds()]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        approve_destination(self.row, by=cast(User, self.request.user), reason=reason)
        return gettext("The new destination is approved.")


class RefuseDestination(Answer):
    name = "refuse_destination"
    title = _("Refuse the new destination")
    noted_as = "staff.refuse_destination"

    def consequences(self) -> list[str]:
        line = gettext(
            "The seller goes back to %(old)s, and the shop is told. Nothing is sent to %(new)s: "
            "requested payouts to it fail, and automatic ones go to the old destination."
        )
        advice = gettext("If the shop did not mean this change, have its API key revoked too.")
        return [line % self.places, advice]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        refuse_destination(self.row, by=cast(User, self.request.user), reason=reason)
        return gettext("The new destination is refused, and the seller is back at the old one.")


def _waiting(changes: Rows) -> Rows:
    return changes.filter(DestinationChange.waiting())


class DestinationChangeAdmin(RecordAdmin):
    plural = _("changes of destination")
    list_display = ("new", "seller", "old", "standing", "until", "who", "created_at")
    list_select_related = ("seller", "answered_by")
    details = ("answered",)
    filters = {"waiting": (_("New destinations"), _waiting)}
    offers = (ApproveDestination, RefuseDestination)

    def get_queryset(self, request: HttpRequest) -> Rows:
        changes: Rows = super().get_queryset(request).annotate(now=Now())
        return changes

    def subject_id(self, row: DestinationChange) -> str:
        return row.seller_id

    def statuses(self) -> Statuses:
        waits = DestinationChange.waiting()
        returns = Q(provider=F("previous_provider"), destination=F("previous_destination"))
        rows = {
            "waiting": waits,
            "return": returns & ~waits,
            "over": Q(~waits, ~returns, outcome=""),
        }
        return {
            name: (label, rows.get(name, Q(~returns, outcome=name)))
            for name, (_tone, label) in _STANDINGS.items()
        }

    @admin.display(description=_("new destination"))
    def new(self, change: DestinationChange) -> str:
        return destination_in_words(change.provider, change.destination)

    @admin.display(description=_("old destination"))
    def old(self, change: DestinationChange) -> str:
        previous = destination_in_words(change.previous_provider, change.previous_destination)
        return "" if change.is_a_return else previous

    @admin.display(description=_("status"))
    def standing(self, change: DestinationChange) -> str:
        if _waits(change):
            return badge(*_STANDINGS["waiting"])
        return badge(*_STANDINGS["return" if change.is_a_return else change.outcome or "over"])

    @admin.display(description=_("payouts wait until"))
    def until(self, change: DestinationChange) -> str:
        if not _waits(change):
            return ""
        return moment(change.clears_at) if change.clears_at else gettext("Finance approves it")

    @admin.display(description=_("changed by"))
    def who(self, change: DestinationChange) -> str:
        return actor_name(change.source)

    @admin.display(description=_("answered by"))
    def answered(self, change: DestinationChange) -> str:
        return change.answered_by.get_username() if change.answered_by else ""

    def related(self, request: HttpRequest, row: DestinationChange) -> list[Table]:
        to_it = Q(seller=row.seller_id, provider=row.provider, destination=row.destination)
        pending = to_it & Q(status=TransferStatus.PENDING)
        return [self.admin_of(Payout).latest(request, pending, without=["seller"])]
