"""Payment attempts: the rows behind the home page's success rate."""

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from backoffice.base.records import RecordAdmin
from backoffice.base.terms import Terms
from payments.models import Attempt


class AttemptAdmin(RecordAdmin):
    plural = _("payment attempts")
    list_display = ("created_at", "status", "provider", "order", "provider_id")
    list_select_related = ("order",)
    details = ("id",)
    titles = {"status": _("status")}

    def name_of(self, row: Attempt) -> str:
        return row.order.reference

    def matches(self, terms: Terms) -> Q:
        return Q(id__in=terms.ids) | terms.at_provider
