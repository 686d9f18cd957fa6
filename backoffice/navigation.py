"""What Unfold asks of us to draw the frame around every page."""

from typing import Any, cast

from django.apps import apps
from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from backoffice.access.rights import Right, has_right
from backoffice.base.display import list_address
from backoffice.base.records import RecordAdmin
from idempotency.models import RequestKey
from payments import models as payments
from webhooks import models as webhooks


def record_admin(model: type[Model]) -> RecordAdmin:
    return cast(RecordAdmin, admin.site.get_model_admin(model))


def record_admins() -> list[RecordAdmin]:
    registered = map(record_admin, filter(admin.site.is_registered, apps.get_models()))
    return [pages for pages in registered if isinstance(pages, RecordAdmin)]


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    def item(model: type[Model], icon: str, title: str = "") -> dict[str, Any]:
        may_view = admin.site.get_model_admin(model).has_view_permission(request)
        return {
            "title": title or capfirst(record_admin(model).plural),
            "icon": icon,
            "link": list_address(model),
            "permission": lambda _request: may_view,
        }

    def page(title: str, icon: str, name: str, right: Right) -> dict[str, Any]:
        return {
            "title": title,
            "icon": icon,
            "link": reverse(name),
            "permission": lambda _request: has_right(request, right),
        }

    home = {"title": _("Home"), "icon": "home", "link": reverse("admin:index")}
    sales = [
        item(payments.Order, "shopping_bag"),
        page(_("New payment link"), "add_link", "new_link", Right.OPERATE),
        item(payments.Payment, "payments"),
        item(payments.Refund, "undo"),
    ]
    marketplace = [
        item(payments.Seller, "storefront"),
        item(payments.Payout, "send_money"),
        item(payments.PayoutRun, "playlist_add_check"),
        item(payments.PayoutSchedule, "event_repeat"),
        item(payments.Adjustment, "tune"),
        item(payments.DestinationChange, "move_up"),
    ]
    accounting = [
        item(payments.Posting, "menu_book"),
        page(_("Balances"), "account_balance", "balances", Right.MOVE_MONEY),
        page(_("Unmatched money"), "help", "unmatched", Right.MOVE_MONEY),
        page(_("Months"), "calendar_month", "months", Right.MOVE_MONEY),
    ]
    traffic = [
        item(RequestKey, "key"),
        item(payments.Operation, "call_made"),
        item(webhooks.InboundDelivery, "call_received"),
        item(payments.Event, "campaign"),
        item(webhooks.OutboundDelivery, "outbox"),
    ]
    set_up = [
        item(payments.Merchant, "store"),
        item(payments.ApiKey, "vpn_key"),
        item(webhooks.Endpoint, "webhook"),
        item(payments.ApprovalLimit, "approval"),
        item(payments.Recovery, "history"),
        item(User, "group", _("Staff")),
        page(_("Audit"), "fact_check", "audit", Right.ADMINISTER),
    ]
    return [
        {"items": [home, item(payments.Case, "flag")]},
        {"title": pgettext("menu", "Sales"), "items": sales},
        {"title": pgettext("menu", "Marketplace"), "items": marketplace},
        {"title": pgettext("menu", "Accounting"), "items": accounting},
        # These stay folded, unless they hold the page that is open.
        {"title": _("Traffic"), "items": traffic, "collapsible": True},
        {"title": _("Set-up"), "items": set_up, "collapsible": True},
    ]


def environment(request: HttpRequest) -> list[str] | None:
    return [_("Sandbox"), "warning"] if settings.PAYONCE_SANDBOX else None
