"""Orders and their payments."""

from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base import display
from backoffice.base.actions import Action
from backoffice.base.paging import Rows
from backoffice.base.records import PAGE_SIZE, RecordAdmin
from backoffice.base.secrecy import safe_text
from backoffice.base.tables import Table
from backoffice.base.terms import Terms
from backoffice.base.wording import reference_in_words, words
from backoffice.pages.erasure import EraseCustomer
from backoffice.pages.external import RecordPayment
from backoffice.pages.refunding import RefundPayment, RepayByPayout
from payments.models import (
    EXTERNAL,
    Attempt,
    Case,
    Dispute,
    Operation,
    Order,
    Payment,
    Payout,
    Refund,
)
from payments.services.actions.cancellations import cancel_order
from payments.services.apply import describe_external
from payments.services.sync import fetch_order
from payments.states import OrderStatus


class AskProvider(Action[Any]):
    name = "check"
    title = _("Ask the provider now")
    right = Right.OPERATE
    needs_reason = False
    calls_provider = True
    own_page_only = True

    def consequences(self) -> list[str]:
        return [
            gettext(
                "PayOnce asks the provider how things stand, and records the answer as it would "
                "a webhook. Asking charges nobody."
            )
        ]

    def ask(self) -> str:
        """Returns what keeps the page from being up to date, if anything does."""
        if unchecked := fetch_order(self.row, self.by):
            return " ".join(map(words, unchecked))
        if not (
            self.row.attempts.exists() or self.row.payments.exclude(provider=EXTERNAL).exists()
        ):
            return gettext("This order has no payment link, so there was no provider to ask.")
        return ""

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        if reservation := self.ask():
            return self.warn(reservation)
        return gettext("The provider has answered. This page is up to date.")


class CancelOrder(Action[Order]):
    name = "cancel"
    title = _("Cancel the order")
    right = Right.OPERATE
    is_grave = True
    calls_provider = True
    own_page_only = True

    def is_offered(self) -> bool:
        return self.row.status in (OrderStatus.OPEN, OrderStatus.AUTHORIZED)

    def state(self) -> object:
        return self.row.status

    def consequences(self) -> list[str]:
        if self.row.status == OrderStatus.AUTHORIZED:
            first = gettext("The hold on the customer's account is lifted. Nothing is captured.")
        else:
            first = gettext(
                "PayOnce first checks the payment link, and closes it where the provider allows. "
                "If the customer has just paid, the order is not cancelled."
            )
        return [first, gettext("A cancelled order can never be paid, and the shop is told.")]

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        was_open = self.row.status == OrderStatus.OPEN
        order = cancel_order(self.row.id, self.by, insist=False, only_if_open=was_open)
        if order.status == OrderStatus.CANCELED:
            return gettext("The order is cancelled.")
        if was_open:
            return self.warn(
                gettext("The customer has just authorised the order, so it is not cancelled.")
            )
        return gettext("The order will be cancelled once the provider has lifted the hold.")


class OrderAdmin(RecordAdmin):
    plural = _("orders")
    list_display = ("reference", "status", "amount", "customer", "merchant", "created_at")
    list_select_related = ("merchant",)
    details = (
        "amount_paid",
        "amount_refunded",
        "amount_disputed",
        "description",
        "expires_at",
        "id",
        "metadata",
    )
    titles = {"metadata": _("metadata")}
    offers = (AskProvider, RecordPayment, CancelOrder, EraseCustomer)

    @admin.display(description=_("customer"))
    def customer(self, order: Order) -> str:
        known = filter(None, (order.customer_name, order.customer_email, order.customer_phone))
        return format_html_join("", "<div>{}</div>", ((safe_text(text),) for text in known))

    def order_id(self, row: Order) -> str:
        return row.id

    def names(self, terms: Terms) -> Q:
        return terms.by_name | terms.by_contact

    def matches(self, terms: Terms) -> Q:
        return self.names(terms) | Q(id__in=self.orders_named_by(terms))

    def orders_named_by(self, terms: Terms) -> list[str]:
        own = Q(id__in=terms.ids) | terms.at_provider
        lookups: list[tuple[Rows, str]] = [
            (Attempt.objects.filter(own | Q(marker__in=terms.uuids)), "order_id"),
            (Payment.objects.filter(own | _also_called(terms)), "order_id"),
            (Refund.objects.filter(own), "order_id"),
            (Dispute.objects.filter(own), "payment__order_id"),
        ]
        return [
            order_id
            for rows, column in lookups
            for order_id in rows.order_by().values_list(column, flat=True)[:PAGE_SIZE]
            if order_id
        ]

    def related(self, request: HttpRequest, row: Order) -> list[Table]:
        def rows_of(model: Any, where: Q) -> Table:
            return self.admin_of(model).latest(request, Q(order=row) & where, without=["order"])

        return [
            rows_of(Case, Q()),
            rows_of(Payment, Q()),
            rows_of(Refund, Q()),
            _links(row),
            rows_of(Operation, Q(due_at__isnull=False)),
            _shares(row),
            rows_of(Payout, Q()),
        ]


def _also_called(terms: Terms) -> Q:
    """The payments with this alias or, if they are external, this reference."""
    return Q(alias__in=terms.spellings) | Q(reference__in=terms.spellings, provider=EXTERNAL)


def _links(order: Order) -> Table:
    headers = [_("Provider"), _("Status"), _("Provider's reference"), _("Last checked")]
    rows = [
        [
            display.provider_title(attempt.provider),
            display.badge(attempt.status, attempt.get_status_display()),
            attempt.provider_id or "–",
            display.moment(attempt.seen_at) if attempt.seen_at else "–",
        ]
        for attempt in order.attempts.reverse()[:PAGE_SIZE]
    ]
    return Table(_("Payment links"), headers, rows)


def _shares(order: Order) -> Table:
    headers = [_("Seller"), _("Gross"), _("Commission"), _("Refunded"), _("Released")]
    rows = [
        [
            display.link(split.seller),
            *(
                display.money(n, order.currency)
                for n in (split.amount, split.commission, split.refunded)
            ),
            _("Yes") if split.released else _("No"),
        ]
        for split in order.splits.select_related("seller")
    ]
    return Table(_("Sellers' shares"), headers, rows)


class PaymentAdmin(RecordAdmin):
    plural = _("payments")
    list_display = ("provider_id", "provider", "amount", "status", "role", "order", "created_at")
    list_select_related = ("order",)
    details = ("provider_fee", "paid_outside", "id")
    offers = (RefundPayment, RepayByPayout)

    @admin.display(description=_("fee"))
    def provider_fee(self, payment: Payment) -> str:
        return display.money(payment.fee, payment.fee_currency or payment.currency)

    @admin.display(description=_("outside any provider"))
    def paid_outside(self, payment: Payment) -> str:
        return words(describe_external(payment)) if payment.is_external else ""

    def cell(self, row: Payment, name: str) -> object:
        return safe_text(self.name_of(row)) if name == "provider_id" else super().cell(row, name)

    def name_of(self, row: Payment) -> str:
        return row.provider_id or reference_in_words(row.reference)

    def get_queryset(self, request: HttpRequest) -> Rows:
        refunds = Refund.objects.filter(payment=OuterRef("id"), reserved=True).values("payment")
        total = Subquery(refunds.annotate(total=Sum("amount")).values("total"))
        payments: Rows = super().get_queryset(request).annotate(going_back=total)
        return payments

    def matches(self, terms: Terms) -> Q:
        return Q(id__in=terms.ids) | terms.at_provider | _also_called(terms)

    def related(self, request: HttpRequest, row: Payment) -> list[Table]:
        return [
            self.admin_of(Case).latest(request, Q(subject_id=row.id)),
            self.admin_of(Refund).latest(request, Q(payment=row)),
        ]
