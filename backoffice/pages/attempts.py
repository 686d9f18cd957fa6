"""Payment attempts: the rows behind the home page's success rate."""

from django.db.models import Q
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from backoffice.base.records import RecordAdmin
from backoffice.base.terms import Terms
from payments.models import Attempt, Order


class AttemptAdmin(RecordAdmin):
    plural = _("payment attempts")
    list_display = ("created_at", "status", "provider", "order", "provider_id")
    list_select_related = ("order",)
    details = ("id",)
    titles = {"status": _("status")}

    def has_view_permission(self, request: HttpRequest, obj: object = None) -> bool:
        """An order's page shows the same of its attempts."""
        return bool(self.admin_of(Order).has_view_permission(request))

    def name_of(self, row: Attempt) -> str:
        return row.order.reference

    def matches(self, terms: Terms) -> Q:
        return Q(id__in=terms.ids) | terms.at_provider
