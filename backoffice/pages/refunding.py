"""A person's refund of a payment: the one that the order keeps, a surplus or a wrong amount."""

from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.amounts import AmountField
from backoffice.base.destinations import destination_fields
from backoffice.base.display import money, provider_title
from backoffice.base.wording import words
from backoffice.pages.holds import accepted, holds
from payments.models import Payment, Seller, Transfer
from payments.providers.registry import rules_of
from payments.services.actions.orders import Part
from payments.services.actions.refunds import refund_payment
from payments.services.intents.refund_limits import may_need_a_payout
from payments.services.splits import refundable, remainders, what_is_left
from payments.states import PaymentStatus

_BUSINESS = "business"
# Before the name of each field of a destination, which an adapter chooses.
_TO = "to_"


class RefundPayment(Action[Payment]):
    name = "refund"
    title = _("Refund the customer")
    right = Right.MOVE_MONEY
    is_grave = True

    def is_offered(self) -> bool:
        payment = self.row
        left = payment.amount - (getattr(payment, "going_back", 0) or 0)
        return payment.status == PaymentStatus.SUCCEEDED and bool(payment.order_id) and left > 0

    @cached_property
    def refunds_seen(self) -> int:
        """Read once: the count that matched the page is the one that the use-case checks."""
        return self.row.refunds.count()

    def state(self) -> object:
        return self.refunds_seen

    @cached_property
    def sellers(self) -> dict[Seller, int]:
        """What is left of each seller's share."""
        if self.row.role != Payment.Role.KEPT or self.row.order is None:
            return {}
        left = {r.split.seller_id: r.amount for r in remainders(self.row.order)}
        return {s: left[s.id] for s in Seller.objects.filter(id__in=left).order_by("reference")}

    def consequences(self) -> list[str]:
        payment = self.row
        left = refundable(payment)
        limit = words(what_is_left(payment, left))
        if left <= 0:
            return [limit]
        first, *limits = self.how_it_goes()
        lines = []
        if payment.role != Payment.Role.KEPT:
            lines.append(gettext("This payment never counted for the order, which stays as it is."))
        elif Payment.objects.filter(order=payment.order).exclude(id=payment.id).exists():
            lines.append(
                gettext("This payment is the one that pays the order. It is not the extra one.")
            )
        lines += limits
        if self.sellers:
            line = gettext(
                "A refund of all that is left takes back every seller's share. For less, say "
                "how much comes from each seller: the rest comes from the merchant's own part, "
                "of which %(own)s is left."
            )
            own = left - sum(max(share, 0) for share in self.sellers.values())
            lines.append(line % {"own": self._money(own)})
        held = [] if payment.is_external else holds(refunds_at=payment.provider)
        return [first, limit, *lines, *held]

    def how_it_goes(self) -> list[str]:
        """What will happen, and then its limits."""
        payment = self.row
        if payment.is_external:
            return [
                gettext(
                    "This was paid outside any provider, so nothing is sent. Repay the customer "
                    "first, then book it here. This cannot be undone."
                )
            ]
        rules = rules_of(payment.provider)
        least = rules.minimum_refunds.get(payment.currency, 0)
        lines = [
            gettext("%(provider)s sends the amount back to the customer. This cannot be undone.")
        ]
        if not rules.partial_refunds:
            lines.append(gettext("%(provider)s refunds only a whole payment."))
        if least:
            lines.append(gettext("%(provider)s refunds no less than %(least)s."))
        if may_need_a_payout(payment):
            lines.append(
                gettext(
                    "For less, use “Repay by a payout”. A payout made in the provider's dashboard "
                    "and booked here as repaid would be in the books twice."
                )
            )
        names = {"provider": provider_title(payment.provider), "least": self._money(least)}
        return [line % names for line in lines]

    def fields(self) -> dict[str, forms.Field]:
        currency = self.row.currency
        label = gettext("Amount (%(currency)s)") % {"currency": currency}
        fields: dict[str, forms.Field] = {"amount": AmountField(currency, label=label)}
        for seller, left in self.sellers.items():
            names = {"seller": seller.name, "left": self._money(left)}
            label = gettext("Of which from %(seller)s (up to %(left)s)") % names
            fields[seller.id] = AmountField(currency, label=label, required=False)
        return fields | self.way_fields()

    def way_fields(self) -> dict[str, forms.Field]:
        if seller := self.row.collected_by:
            choices = {_BUSINESS: gettext("The business"), seller.id: seller.name}
            label = _("Who repaid the customer?")
            return {
                "repaid_by": forms.ChoiceField(
                    label=label, choices=choices, widget=forms.RadioSelect
                )
            }
        if self.row.is_external:
            return {}
        label = _("Already repaid by other means: book it, and send nothing")
        return {"external": forms.BooleanField(label=label, required=False)}

    def way(self, values: dict[str, Any]) -> dict[str, Any]:
        """What `way_fields` say, as the use-case takes it."""
        repaid_by = values.get("repaid_by", _BUSINESS)
        return {
            "external": self.row.is_external or values["external"],
            "repaid_by": "" if repaid_by == _BUSINESS else repaid_by,
        }

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        amount = values["amount"]
        parts = [Part(seller=s.id, amount=values[s.id]) for s in self.sellers if values[s.id]]
        is_whole = amount == refundable(self.row)
        refund = refund_payment(
            self.row,
            by=self.by,
            reason=reason,
            refunds_seen=self.refunds_seen,
            amount=amount,
            splits=parts if parts or (self.sellers and not is_whole) else None,
            **self.way(values),
        )
        names = {"amount": self._money(amount)}
        if refund.origin == Transfer.Origin.EXTERNAL:
            return gettext("%(amount)s is booked as repaid. Nothing was sent.") % names
        return accepted(self, refund, gettext("A refund of %(amount)s is under way.") % names)

    def _money(self, amount: int) -> str:
        return money(max(amount, 0), self.row.currency)


class RepayByPayout(RefundPayment):
    name = "repay"
    title = _("Repay by a payout")

    def is_offered(self) -> bool:
        return super().is_offered() and may_need_a_payout(self.row)

    def how_it_goes(self) -> list[str]:
        first = gettext(
            "This is for an amount that %(provider)s cannot refund. It pays it out to the "
            "destination that you give, and it counts as a refund. This cannot be undone."
        )
        lines = [
            first % {"provider": provider_title(self.row.provider)},
            gettext("PayOnce cannot check that the destination is the customer's."),
        ]
        if phone := self.row.order and self.row.order.customer_phone:
            lines.append(gettext("The order's phone number is %(phone)s.") % {"phone": phone})
        return lines

    def way_fields(self) -> dict[str, forms.Field]:
        fields = destination_fields(self.row.provider, {})
        return {f"{_TO}{name}": field for name, field in fields.items()}

    def way(self, values: dict[str, Any]) -> dict[str, Any]:
        given = ((name, text) for name, text in values.items() if name.startswith(_TO) and text)
        return {"destination": {name.removeprefix(_TO): text for name, text in given}}
