"""Puts every page on the site."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.urls import URLPattern, URLResolver, path
from django.views.generic import RedirectView
from django.views.i18n import set_language

from backoffice.access import second_factor
from backoffice.pages import (
    account_numbers,
    approvals,
    attempts,
    audit,
    balances,
    cases,
    destinations,
    entries,
    external,
    ledger,
    merchants,
    months,
    operations,
    order_timeline,
    payment_links,
    recovery,
    request_keys,
    runs,
    schedules,
    search,
    sellers,
    staff,
    transfers,
    unmatched,
)
from backoffice.pages import webhooks as webhook_pages
from backoffice.pages.orders import PaymentAdmin
from idempotency.models import RequestKey
from payments import models as payments
from webhooks import models as webhooks

PAGES: dict[Any, Any] = {
    payments.Order: order_timeline.OrderPage,
    payments.Attempt: attempts.AttemptAdmin,
    payments.Payment: PaymentAdmin,
    payments.Refund: transfers.RefundAdmin,
    payments.Payout: transfers.PayoutAdmin,
    payments.PayoutRun: runs.PayoutRunAdmin,
    payments.RunLine: runs.RunLineAdmin,
    payments.PayoutSchedule: schedules.PayoutScheduleAdmin,
    payments.Seller: sellers.SellerAdmin,
    payments.Adjustment: external.AdjustmentAdmin,
    payments.DestinationChange: destinations.DestinationChangeAdmin,
    payments.ApprovalLimit: approvals.ApprovalLimitAdmin,
    payments.Operation: operations.OperationAdmin,
    payments.Case: cases.CaseAdmin,
    payments.Recovery: recovery.RecoveryAdmin,
    payments.Posting: ledger.PostingAdmin,
    payments.FinanceEntry: entries.EntryAdmin,
    payments.Movement: balances.MovementAdmin,
    payments.Assignment: unmatched.AssignmentAdmin,
    payments.Merchant: merchants.MerchantAdmin,
    payments.ApiKey: merchants.ApiKeyAdmin,
    payments.Event: webhook_pages.EventAdmin,
    webhooks.InboundDelivery: webhook_pages.InboundDeliveryAdmin,
    webhooks.OutboundDelivery: webhook_pages.OutboundDeliveryAdmin,
    webhooks.Endpoint: webhook_pages.EndpointAdmin,
    RequestKey: request_keys.RequestKeyAdmin,
    User: staff.StaffAdmin,
}

# Importing Django's user pages registers them, and pages that would let roles be rewritten.
admin.site.unregister([User, Group])
for model, pages in PAGES.items():
    admin.site.register(model, pages)

urlpatterns: list[URLPattern | URLResolver] = [
    path("admin", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/audit/", admin.site.admin_view(audit.audit), name="audit"),
    path("admin/new-link/", admin.site.admin_view(payment_links.new_link), name="new_link"),
    path("admin/balances/", admin.site.admin_view(balances.balances), name="balances"),
    path("admin/unmatched/", admin.site.admin_view(unmatched.unmatched), name="unmatched"),
    *months.urlpatterns,
    *account_numbers.urlpatterns,
    path("admin/find/", admin.site.admin_view(search.search), name="search"),
    path("admin/language/", set_language, name="set_language"),
    path("admin/second-factor/", second_factor.give_code, name="second_factor"),
    path("admin/", admin.site.urls),
]
