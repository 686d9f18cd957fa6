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
from backoffice.base.display import money, provider_title
from backoffice.base.wording import words
from backoffice.pages.holds import accepted, holds
from payments.models import Payment, Seller
from payments.providers.registry import rules_of
from payments.services.actions.orders import Part
from payments.services.actions.refunds import refund_payment
from payments.services.splits import refundable, remainders, what_is_left
from payments.states import PaymentStatus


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
        payment, rules = self.row, rules_of(self.row.provider)
        left = refundable(payment)
        limit = words(what_is_left(payment, left))
        if left <= 0:
            return [limit]
        names = {
            "provider": provider_title(payment.provider),
            "least": self._money(rules.minimum_refunds.get(payment.currency, 0)),
            "own": self._money(left - sum(max(share, 0) for share in self.sellers.values())),
        }
        first = gettext(
            "%(provider)s sends the amount back to the customer. This cannot be undone."
        )
        lines = []
        if payment.role != Payment.Role.KEPT:
            lines.append(gettext("This payment never counted for the order, which stays as it is."))
        elif Payment.objects.filter(order=payment.order).exclude(id=payment.id).exists():
            lines.append(
                gettext("This payment is the one that pays the order. It is not the extra one.")
            )
        if not rules.partial_refunds:
            lines.append(
                gettext("%(provider)s refunds only a whole payment. Repay a part by other means.")
            )
        if rules.minimum_refunds.get(payment.currency):
            lines.append(gettext("%(provider)s refunds no less than %(least)s."))
        if self.sellers:
            lines.append(
                gettext(
                    "A refund of all that is left takes back every seller's share. For less, say "
                    "how much comes from each seller: the rest comes from the merchant's own part, "
                    "of which %(own)s is left."
                )
            )
        notes = [line % names for line in lines]
        return [first % names, limit, *notes, *holds(refunds_at=payment.provider)]

    def fields(self) -> dict[str, forms.Field]:
        currency = self.row.currency
        label = gettext("Amount (%(currency)s)") % {"currency": currency}
        fields: dict[str, forms.Field] = {"amount": AmountField(currency, label=label)}
        for seller, left in self.sellers.items():
            names = {"seller": seller.name, "left": self._money(left)}
            label = gettext("Of which from %(seller)s (up to %(left)s)") % names
            fields[seller.id] = AmountField(currency, label=label, required=False)
        fields["external"] = forms.BooleanField(
            label=_("Already repaid by other means: book it, and send nothing"), required=False
        )
        return fields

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
            external=values["external"],
        )
        names = {"amount": self._money(amount)}
        if values["external"]:
            return gettext("%(amount)s is booked as repaid. Nothing was sent.") % names
        return accepted(self, refund, gettext("A refund of %(amount)s is under way.") % names)

    def _money(self, amount: int) -> str:
        return money(max(amount, 0), self.row.currency)
