"""Erasing a customer, from the page of one of their orders."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.records import PAGE_SIZE
from backoffice.base.secrecy import safe_text
from backoffice.base.wording import words
from backoffice.erasure.customers import Customer, customer_of
from backoffice.erasure.erasing import Plan, erase_customer, plan_erasure
from payments.models import Order
from payments.models.erasure import AUDIT_LINE


class EraseCustomer(Action[Order]):
    name = "erase_customer"
    title = _("Erase the customer")
    right = Right.ADMINISTER
    is_grave = True
    own_page_only = True
    noted_as = AUDIT_LINE

    @cached_property
    def customer(self) -> Customer:
        return customer_of(self.row)

    @cached_property
    def plan(self) -> Plan:
        return plan_erasure(self.customer)

    def is_offered(self) -> bool:
        return bool(self.row.customer_name or self.row.customer_email or self.row.customer_phone)

    def state(self) -> object:
        return sorted(self.customer.order_ids)

    def consequences(self) -> list[str]:
        counts = ", ".join(f"{title} ({count})" for title, count in self.plan.counts())
        lines = [
            gettext(
                "The customer's name, email and phone are erased for good from these orders, "
                "whose money and references stay: %(orders)s."
            )
            % {"orders": _references(self.customer.orders)},
            gettext("Records that change: %(counts)s.") % {"counts": counts},
        ]
        if others := self.customer.other_orders()[:PAGE_SIZE]:
            left = gettext("Left alone, though they share an email or a phone: %(orders)s.")
            lines.append(left % {"orders": _references(others)})
        lines.append(gettext("Backups, logs, the providers and the shop keep their own copies."))
        lines.append(
            gettext(
                "Reasons typed on adjustments, entries by finance and assignments stay, because "
                "the books never change."
            )
        )
        if obstacles := self.plan.obstacles():
            lines.append(gettext("It cannot be done yet, because work is in flight."))
        return [*lines, *map(words, obstacles)]

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        erase_customer(self.plan, by=self.by, reason=reason)
        return gettext("The customer's details are erased.")


def _references(orders: Iterable[Order]) -> str:
    return ", ".join(safe_text(order.reference) for order in orders)
